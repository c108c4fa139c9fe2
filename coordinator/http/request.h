/* A request as the server's own files see it. */
#ifndef COORDINATOR_HTTP_REQUEST_H
#define COORDINATOR_HTTP_REQUEST_H

#include <netinet/in.h>

#include "coordinator/http/server.h"

struct http_request {
    /* The connection holds one reference, and the handler one until it replies. */
    int references;
    struct http_server *server; /* NULL once the connection is gone. */
    void *connection;
    struct http_route route;
    int64_t started_ms;
    size_t held_bytes;
    size_t discarded_bytes;
    bool handed_over;
    bool suspended;

    char peer[INET6_ADDRSTRLEN];
    char *method;
    char *path;
    struct doc *headers;
    struct doc *cookies;
    struct doc *query;
    struct doc *form;
    struct buffer body;

    int status; /* 0 until there is a reply. */
    struct doc *reply_headers;
    struct buffer reply;
};

void http_request_release(struct http_request *request);

/* Has the reply to a suspended request sent. */
void http_server_resume(struct http_request *request);

#endif
