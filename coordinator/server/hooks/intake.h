/* The route by which any monitor sends alerts: POST /hooks/alert, behind a token. */
#ifndef COORDINATOR_SERVER_HOOKS_INTAKE_H
#define COORDINATOR_SERVER_HOOKS_INTAKE_H

#include "coordinator/engine/engine.h"
#include "coordinator/http/server.h"

struct intake;

struct intake *intake_new(struct engine *engine, struct http_server *server);
void intake_free(struct intake *intake); /* After engine_stop and http_server_free. */

#endif
