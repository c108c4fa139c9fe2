/* GET /metrics, in Prometheus's text format. */
#ifndef COORDINATOR_SERVICE_METRICS_H
#define COORDINATOR_SERVICE_METRICS_H

#include "coordinator/engine/engine.h"
#include "coordinator/http/server.h"

/* The engine must outlive the server. */
void metrics_serve(struct http_server *server, struct engine *engine);

#endif
