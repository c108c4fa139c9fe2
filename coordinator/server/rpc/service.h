/* The requests of docs/protocol.md, whoever carries them: checks the caller's role, and hands each
 * to its handler. To add a request, add a line to the table in service.c. */
#ifndef COORDINATOR_SERVER_RPC_SERVICE_H
#define COORDINATOR_SERVER_RPC_SERVICE_H

#include "coordinator/server/rpc/call.h"

struct service {
    struct engine *engine;
    struct watches *watches;
    struct table flights;    /* See single_flight.h. */
    struct tracker *tracker; /* NULL without a lab. */
    struct site *site;       /* NULL unless pages are served. */

    /* Set by a local coordinator: a command has ended. Gives whether it leaves for that reason. */
    bool (*release)(void *context);
    void *release_context;
};

struct service *service_new(struct engine *engine);
/* After engine_stop: ends the calls that still wait, while their reply sinks exist. */
void service_hang_up(struct service *service);
void service_free(struct service *service);

/* Shares `body`, and empties `data`; both may be NULL. The sink is called once, on a later step
 * of the loop. A caller with a key must still be enrolled then; one without is taken on trust. */
void service_call(struct service *service, const struct member *caller, const char *type,
                  const struct doc *body, struct buffer *data, struct reply_sink sink);

/* Add the web pages, and GET /metrics, to a server, which must be freed before the service. */
struct http_server;
void service_serve_pages(struct service *service, struct http_server *server);
void service_serve_metrics(struct service *service, struct http_server *server);

#endif
