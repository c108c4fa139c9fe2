/* A running coordinator: its loop, engine, service and port. */
#ifndef COORDINATOR_SERVER_DAEMON_DAEMON_H
#define COORDINATOR_SERVER_DAEMON_DAEMON_H

#include "coordinator/server/rpc/service.h"

struct daemon_options {
    const char *folder;
    const struct doc *settings;
    const char *address;
    struct key secret;
    bool local;
};

struct daemon {
    struct engine *engine;
    struct service *service;
    struct listener *listener;
    struct error failure; /* Why the engine halted, if it has. */

    void (*on_hangup)(struct daemon *daemon); /* SIGHUP; may be NULL. */
    struct daemon_loop *loop;
};

/* Holds the folder's lock while it lives. NULL on failure. */
struct daemon *daemon_new(const struct daemon_options *options, struct error *error);

/* Until SIGTERM, SIGINT or daemon_stop; or gives false, when the store has failed. The engine is
 * stopped afterwards, so that whatever observes it can be freed. */
bool daemon_run(struct daemon *daemon);
void daemon_stop(struct daemon *daemon);

void daemon_free(struct daemon *daemon);

/* Runs a lab's coordinator until SIGTERM or SIGINT; SIGHUP rereads the settings. False if it cannot
 * start. */
bool daemon_serve_lab(const char *folder, struct error *error);

#endif
