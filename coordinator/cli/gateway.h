/* Passes the questions of `culprit web`'s pages to the command's coordinator. */
#ifndef COORDINATOR_CLI_GATEWAY_H
#define COORDINATOR_CLI_GATEWAY_H

#include "coordinator/cli/session.h"
#include "coordinator/web/host.h"

struct uv_loop_s;

struct gateway {
    struct session *session; /* One that has had an answer. */
    const struct invocation *invocation;
    struct uv_loop_s *loop;
};

/* A host's `ask`, whose context is the gateway. Run the loop to its end before that goes. */
void gateway_ask(void *context, const struct web_question *question);

#endif
