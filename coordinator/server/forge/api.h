/* Calls to GitHub's REST API, as it asks for them: one at a time, with a pause after each write,
 * and none while a rate limit lasts, restart or not. */
#ifndef COORDINATOR_SERVER_FORGE_API_H
#define COORDINATOR_SERVER_FORGE_API_H

#include "coordinator/store/store.h"

enum {
    API_PAGE_ITEMS = 100
};

enum api_outcome {
    API_DONE,
    API_LIMITED, /* Had no effect. Ask again as soon as the API is ready. */
    API_REFUSED, /* Had no effect. */
    API_UNKNOWN, /* A timeout or a server's error: it may have had effect, or may yet. */
};

struct api_answer {
    enum api_outcome outcome;
    int status;
    const struct doc *body;
    bool has_next_page;
    const char *failure; /* For the log. */
};

typedef void api_answered(const struct api_answer *answer, void *context);

struct api;
struct uv_loop_s;

struct api *api_new(struct uv_loop_s *loop, struct store *store);
void api_free(struct api *api);

/* `settings` are the `github` ones. Without them or a token, the API is never ready. */
void api_configure(struct api *api, const struct doc *settings, const char *token);

bool api_is_ready(const struct api *api);

/* A duration of the settings that calls are made under. */
int64_t api_setting_ms(const struct api *api, const char *key);

/* Takes the next turn for a call that is made later. */
void api_reserve(struct api *api);

/* Once ready or reserved. `path` begins with a slash; `body` may be NULL. */
void api_call(struct api *api, const char *method, const char *path, const struct doc *body,
              api_answered *answered, void *context);

#endif
