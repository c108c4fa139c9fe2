/* HTTP calls that never block the loop. Only the loop's thread may call anything here. */
#ifndef COORDINATOR_HTTP_CLIENT_H
#define COORDINATOR_HTTP_CLIENT_H

#include "common/doc.h"

enum {
    HTTP_MAX_ANSWER_BYTES = 32 << 20
};

struct uv_loop_s;
struct http_client;

/* Everything is copied. Redirects are followed with the same method and body; credentials stay
 * with the first host. */
struct http_call {
    const char *method;
    const char *url;           /* http or https. */
    const struct doc *headers; /* A map of texts, or NULL. */
    const struct buffer *body; /* Or NULL. */
    int64_t timeout_ms;
};

struct http_answer {
    int status;                /* 0 if no whole answer came; the call may still have had effect. */
    const char *failure;       /* Why, for status 0. */
    const struct doc *headers; /* By lower-case name. */
    const struct buffer *body;
};

/* Called once, on a later turn of the loop. The answer is gone when it returns. */
typedef void http_answered(const struct http_answer *answer, void *context);

struct http_client *http_client_new(struct uv_loop_s *loop);
void http_client_send(struct http_client *client, struct http_call call, http_answered *answered,
                      void *context);

/* Abandons the calls under way, without their callbacks. Not from within a callback. */
void http_client_free(struct http_client *client);

#endif
