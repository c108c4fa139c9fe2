/* An HTTP server on the coordinator's loop. Only the loop's thread may call anything here. */
#ifndef COORDINATOR_HTTP_SERVER_H
#define COORDINATOR_HTTP_SERVER_H

#include "common/doc.h"

enum {
    HTTP_MAX_CONNECTIONS = 2048,
    HTTP_MAX_CONNECTIONS_PER_CLIENT = 1024,
    HTTP_MAX_HEAD_BYTES = 32 << 10, /* The address and headers, and the library's index of them. */
    HTTP_IDLE_SECONDS = 20,
    HTTP_UPLOAD_SECONDS = 60,            /* For a whole body to arrive. */
    HTTP_MAX_HELD_BYTES = 256 << 20,     /* The bodies of all unanswered requests together. */
    HTTP_MAX_DISCARDED_BYTES = 16 << 20, /* Of a refused body; then the connection is closed. */
    HTTP_DEFAULT_REQUESTS_PER_MINUTE = 3000,
};

struct uv_loop_s;
struct http_server;
struct http_request;

/* Must lead to exactly one http_reply, at once or on a later turn of the loop. The request lives
 * until then, even if the client leaves or the server closes. */
typedef void http_handler(struct http_request *request, void *context);

struct http_route {
    const char *method;      /* "GET" serves HEAD too. */
    const char *path;        /* Both strings must outlive the server. */
    bool prefix;             /* Also serves what starts with `path`. The longest match wins. */
    int requests_per_minute; /* For each client address; 0 for the default. All may come at once. */
    size_t max_body_bytes;
    /* Optional; sees the headers before any of the body is read. It may refuse the request with
     * http_reply, and must not keep it. */
    http_handler *screen;
    http_handler *handle;
    void *context;
};

/* `address` is HOST:PORT or [IPV6]:PORT; port 0 takes a free one. NULL on failure. */
struct http_server *http_server_new(struct uv_loop_s *loop, const char *address,
                                    struct error *error);
void http_server_add(struct http_server *server, struct http_route route);
int http_server_port(const struct http_server *server);

/* Drops every connection. The memory goes on the loop's next turn. */
void http_server_free(struct http_server *server);

/* What is read from a request is borrowed from it, percent-decoded and valid UTF-8 (but the body),
 * or NULL if absent. Of a repeated name, the last counts. */
const char *http_method(const struct http_request *request);
const char *http_path(const struct http_request *request);
const char *http_peer(const struct http_request *request); /* The client's address. */
const char *http_header(const struct http_request *request, const char *lower_case_name);
const char *http_cookie(const struct http_request *request, const char *name);
const struct doc *http_query(const struct http_request *request); /* A map of texts. */
const struct doc *http_form(struct http_request *request);        /* Likewise, from the body. */
const struct buffer *http_body(const struct http_request *request);

/* What `Authorization: Bearer` carries. NULL for another scheme, such as a proxy's own. */
const char *http_bearer_token(const struct http_request *request);

/* Whether that is this token, compared in constant time. An empty or NULL one matches nothing. */
bool http_has_token(const struct http_request *request, const char *token);

/* Adds a header to the reply. One with a line break in it is left out. */
void http_add_header(struct http_request *request, const char *name, const char *value);

/* Each of these ends the request. The bytes are copied. */
void http_reply(struct http_request *request, int status, const char *content_type,
                const void *bytes, size_t size);
void http_reply_json(struct http_request *request, int status, const struct doc *body);
PRINTF_LIKE(3)
void http_reply_text(struct http_request *request, int status, const char *format, ...);
/* {error: {kind, message}} */
PRINTF_LIKE(4)
void http_reply_error(struct http_request *request, int status, enum error_kind kind,
                      const char *format, ...);
void http_redirect(struct http_request *request, const char *location); /* 303 */

/* The status that tells a client of this failure. */
int http_status_of(const struct error *error);

#endif
