/* From a post on a forge to an answer there:
 *
 *     webhook or poller -> stored post -> reception -> thread and jobs -> publisher -> comment
 *
 * Each step reads what the one before it stored, so a restart goes on where it left off. */
#ifndef COORDINATOR_SERVER_FORGE_FORGES_H
#define COORDINATOR_SERVER_FORGE_FORGES_H

#include "coordinator/engine/engine.h"
#include "coordinator/http/server.h"

struct forges;

/* A forge is idle while lab.yaml lacks its settings. `server` may be NULL. */
struct forges *forges_new(struct engine *engine, struct http_server *server);
void forges_free(struct forges *forges); /* After engine_stop and http_server_free. */

#endif
