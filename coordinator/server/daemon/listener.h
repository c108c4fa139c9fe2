/* The lab's ZeroMQ port: admits enrolled keys, and carries their requests to the service. */
#ifndef COORDINATOR_SERVER_DAEMON_LISTENER_H
#define COORDINATOR_SERVER_DAEMON_LISTENER_H

#include "coordinator/server/rpc/service.h"

enum {
    LISTENER_MAX_VALUES = 1000000, /* In one request. */
    LISTENER_MAX_OPEN_CALLS = 4096 /* Of one key. */
};

struct listener;

/* `address` is tcp://HOST:PORT; the port `*` takes a free one. NULL on failure. */
struct listener *listener_new(struct service *service, const char *address,
                              const struct key *secret, struct error *error);

/* No call may still be open. */
void listener_free(struct listener *listener);

/* As bound, with the port. */
const char *listener_address(const struct listener *listener);

#endif
