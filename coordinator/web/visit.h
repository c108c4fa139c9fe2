/* One HTTP request on its way: it asks the host what it needs, and ends in exactly one of the
 * replies below, which frees it. */
#ifndef COORDINATOR_WEB_VISIT_H
#define COORDINATOR_WEB_VISIT_H

#include "common/key.h"
#include "coordinator/http/server.h"
#include "coordinator/web/site.h"

#define VISIT_HTML "text/html; charset=utf-8"

struct visit;
struct page;

typedef void visit_step(struct visit *visit);

struct visit {
    struct site *site;
    struct http_request *request;
    const struct page *page;
    struct key key;       /* Empty until the visitor is known. */
    struct doc *question; /* What the address says, as the body of a request. */
    struct doc *data;     /* For the template. */
    struct doc *answer;   /* To the latest request; NULL if that failed. */
    struct error error;
    visit_step *next;
    size_t step; /* For a page that asks once for each item of a list. */
    bool handles_failure;
    const char *content_type; /* These two are for visit_compose. */
    struct buffer text;
};

struct visit *visit_new(struct site *site, struct http_request *request);

/* Goes on with `next` once `answer` is in. A failure ends the visit, but for visit_try. */
void visit_ask(struct visit *visit, const char *type, const struct doc *body, visit_step *next);
void visit_try(struct visit *visit, const char *type, const struct doc *body, visit_step *next);

/* Renders `data` with a template. */
void visit_show(struct visit *visit, int status, const char *template);
void visit_send_json(struct visit *visit, int status, const struct doc *body);
void visit_send(struct visit *visit, int status, const char *content_type, const char *text);

/* For a reply that may take long to write: `write` fills `text`, perhaps on another thread. */
void visit_compose(struct visit *visit, const char *content_type, visit_step *write);

/* `path` starts from the site's root, without a slash. */
PRINTF_LIKE(2) void visit_redirect(struct visit *visit, const char *format, ...);

/* Puts `error` into the data, as `problem`. */
void visit_set_problem(struct visit *visit);

/* Tells of `error`: as JSON in the API, else as a page. */
void visit_fail(struct visit *visit);
#define VISIT_REFUSE(visit, ...) (error_fill(&(visit)->error, __VA_ARGS__), visit_fail(visit))

#endif
