/* From an alert on GitHub to an answer there:
 *
 *     webhook or poller -> stored post -> reception -> thread and jobs -> publisher -> comment
 *
 * Each step reads what the one before it stored, so a restart goes on where it left off. */
#ifndef COORDINATOR_SERVER_FORGE_GITHUB_H
#define COORDINATOR_SERVER_FORGE_GITHUB_H

#include "coordinator/engine/engine.h"
#include "coordinator/http/server.h"

struct github;

/* Idle while lab.yaml has no `github`. `server` may be NULL. */
struct github *github_new(struct engine *engine, struct http_server *server);
void github_free(struct github *github); /* After engine_stop and http_server_free. */

#endif
