/* The context of one HTTP request. Its page asks the host for what it needs, and then sends exactly
 * one of the replies below, which frees the context. */
#ifndef COORDINATOR_SERVER_WEB_CONTEXT_H
#define COORDINATOR_SERVER_WEB_CONTEXT_H

#include "common/key.h"
#include "coordinator/http/server.h"
#include "coordinator/server/web/web.h"

#define CONTEXT_HTML "text/html; charset=utf-8"

struct request_context;
struct page;

typedef void context_step(struct request_context *context);

struct request_context {
    struct site *site;
    struct http_request *request;
    const struct page *page;
    struct key key;       /* Empty until the visitor is known. */
    struct doc *question; /* What the address says, as the body of a request. */
    struct doc *data;     /* For the template. */
    struct doc *answer;   /* To the latest request; NULL if that failed. */
    struct error error;
    context_step *next;
    size_t step; /* For a page that asks once for each item of a list. */
    bool handles_failure;
    const char *content_type; /* These two are for context_compose. */
    struct buffer text;
};

struct request_context *context_new(struct site *site, struct http_request *request);

/* Goes on with `next` once `answer` is in. A failure ends the request, but for context_try. */
void context_ask(struct request_context *context, const char *type, const struct doc *body,
                 context_step *next);
void context_try(struct request_context *context, const char *type, const struct doc *body,
                 context_step *next);

/* Renders `data` with a template. */
void context_show(struct request_context *context, int status, const char *template);
void context_send_json(struct request_context *context, int status, const struct doc *body);
void context_send(struct request_context *context, int status, const char *content_type,
                  const char *text);

/* For a reply that may take long to write: `write` fills `text`, perhaps on another thread. */
void context_compose(struct request_context *context, const char *content_type,
                     context_step *write);

/* `path` starts from the site's root, without a slash. */
PRINTF_LIKE(2) void context_redirect(struct request_context *context, const char *format, ...);

/* Puts `error` into the data, as `problem`. */
void context_set_problem(struct request_context *context);

/* Tells of `error`: as JSON in the API, else as a page. */
void context_fail(struct request_context *context);
#define CONTEXT_REFUSE(context, ...) \
    (error_fill(&(context)->error, __VA_ARGS__), context_fail(context))

#endif
