/* A reply that promises that something is stored. */
#ifndef COORDINATOR_SERVER_HOOKS_RECEIPT_H
#define COORDINATOR_SERVER_HOOKS_RECEIPT_H

#include "coordinator/engine/engine.h"
#include "coordinator/http/server.h"

/* Replies once all that was written is on disk, and with 503 if it never will be. */
void receipt_send_take(struct engine *engine, struct http_request *request, int status,
                       struct doc *body);

#endif
