/* What the pages stand on: a lab's coordinator, or a command that is connected to one. The pages
 * only ask the requests of docs/protocol.md, so they can show and do nothing that the visitor's own
 * key could not. */
#ifndef COORDINATOR_WEB_HOST_H
#define COORDINATOR_WEB_HOST_H

#include "common/doc.h"

/* `answer` is borrowed; without one there is an `error`. */
typedef void web_answered(void *asker, const struct doc *answer, const struct error *error);

struct web_question {
    const char *key;  /* The member's public key; NULL for a visitor of a public lab. */
    const char *type; /* Lives as long as the program. */
    const struct doc *body;
    web_answered *answered; /* Called exactly once, at once or later. */
    void *asker;
};

struct web_chore {
    void (*run)(void *context); /* On any thread. */
    void (*done)(void *context,
                 bool live); /* On the loop. Unless `live`, `run` may not have run. */
    void *context;
};

struct web_host {
    void (*ask)(void *context, const struct web_question *question);
    /* Optional. The `web` part of lab.yaml as it is now, borrowed. */
    const struct doc *(*settings)(void *context);
    /* Optional. Keeps the passes over a restart. */
    void (*save)(void *context, const struct doc *passes);
    /* Optional. Keeps slow work off the loop. */
    void (*set_aside)(void *context, struct web_chore chore);
    void *context;
    const char *sign_in_command; /* What a visitor is told to run. */
};

#endif
