/* Calls to a forge's REST API, as GitHub asks for them: one at a time, with a pause after each
 * write, and none while a rate limit lasts, restart or not. */
#ifndef COORDINATOR_SERVER_FORGE_API_H
#define COORDINATOR_SERVER_FORGE_API_H

#include "coordinator/server/forge/kind.h"
#include "coordinator/store/store.h"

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

struct api *api_new(struct uv_loop_s *loop, struct store *store, const struct forge_kind *kind);
void api_free(struct api *api);

const struct forge_kind *api_kind(const struct api *api);

/* `settings` are the forge's. Without them, or without a token or an App, the API is never ready.
 */
void api_configure(struct api *api, const struct doc *settings, const char *lab_folder);

/* Gets an App a new token, if one is due. */
void api_tend(struct api *api);

bool api_is_ready(const struct api *api);

/* A duration of the settings that calls are made under. */
int64_t api_setting_ms(const struct api *api, const char *key);

/* Takes the next turn for a call that is made later. */
void api_reserve(struct api *api);

/* Once ready or reserved. `path` begins with a slash; `body` may be NULL. */
void api_call(struct api *api, const char *method, const char *path, const struct doc *body,
              api_answered *answered, void *context);

#endif
