/* The route that a forge calls. It checks, stores and replies, and does no more.
 */
#ifndef COORDINATOR_SERVER_FORGE_WEBHOOK_H
#define COORDINATOR_SERVER_FORGE_WEBHOOK_H

#include "coordinator/engine/engine.h"
#include "coordinator/http/server.h"
#include "coordinator/server/forge/kind.h"

enum {
    WEBHOOK_MAX_BYTES = 4 << 20, /* An event holds at most three texts of 65,536 characters. */
    WEBHOOK_MAX_NAME_BYTES = 100,
};

struct webhook {
    struct engine *engine;
    const struct forge_kind *kind;
    char *secret; /* Without one, every delivery is refused. */
};

/* The webhook must outlive the server. */
void webhook_serve(struct webhook *webhook, struct http_server *server);

#endif
