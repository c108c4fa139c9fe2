#include "coordinator/server/forge/api.h"

#include <inttypes.h>
#include <string.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/http/pace.h"
#include "coordinator/server/forge/app.h"
#include "coordinator/server/hooks/secret.h"

enum {
    TOKEN_RETRY_PAUSES = 5
};

struct api {
    struct store *store;
    const struct forge_kind *kind;
    char *limit_name; /* Of the stored time at which a rate limit ends. */
    struct http_client *client;
    struct doc *settings;
    struct doc *headers;
    char *app_key_path;    /* NULL with a token of a user. */
    int64_t token_ends_ms; /* When an App is to renew its token, on the steady clock. */
    int64_t token_failures;
    bool enabled;

    bool busy;
    bool writing;
    api_answered *answered;
    void *context;

    int64_t ready_ms; /* On the steady clock. */
    int64_t limits;   /* In a row. */
};

struct api *api_new(struct uv_loop_s *loop, struct store *store, const struct forge_kind *kind)
{
    struct api *api = memory_new(sizeof *api);
    api->store = store;
    api->kind = kind;
    api->limit_name = text_format("%s-limit-ends-ms", kind->name);
    api->client = http_client_new(loop);
    api->headers = doc_new_map();
    doc_set_text(api->headers, "Accept", "application/vnd.github+json");
    doc_set_text(api->headers, "Content-Type", "application/json");
    doc_set_text(api->headers, "X-GitHub-Api-Version", "2022-11-28");

    struct doc *limit = store_value(store, api->limit_name);
    int64_t wait_ms = doc_as_integer(limit, 0) - clock_unix_ms();
    api->ready_ms =
        clock_steady_ms() + (wait_ms < PACE_LONGEST_WAIT_MS ? wait_ms : PACE_LONGEST_WAIT_MS);
    doc_free(limit);
    return api;
}

void api_free(struct api *api)
{
    if (api) {
        http_client_free(api->client);
        doc_free(api->settings);
        doc_free(api->headers);
        free(api->app_key_path);
        free(api->limit_name);
        free(api);
    }
}

const struct forge_kind *api_kind(const struct api *api)
{
    return api->kind;
}

void api_configure(struct api *api, const struct doc *settings, const char *lab_folder)
{
    const char *key = doc_text(doc_get(settings, "app"), "key_file");
    char *token = key ? NULL : secret_read(lab_folder, settings, "token_file");
    /* A call that was reserved is still made, with what it was reserved under. */
    api->enabled = key || token;
    if (api->enabled) {
        doc_free(api->settings);
        api->settings = doc_share(settings);
        free(api->app_key_path);
        api->app_key_path = key ? files_path_from(lab_folder, key) : NULL;
        api->token_ends_ms = key ? 0 : INT64_MAX;
    }
    if (token) {
        doc_set_format(api->headers, "Authorization", "Bearer %s", token);
    }
    free(token);
}

static bool may_call(const struct api *api)
{
    return api->enabled && !api->busy && clock_steady_ms() >= api->ready_ms;
}

bool api_is_ready(const struct api *api)
{
    return may_call(api) && clock_steady_ms() < api->token_ends_ms;
}

void api_reserve(struct api *api)
{
    api->busy = true;
}

int64_t api_setting_ms(const struct api *api, const char *key)
{
    return (int64_t)(1000 * doc_number(api->settings, key, 0));
}

static void obey_limit(struct api *api, int status, int64_t wait_ms)
{
    struct doc *ends = doc_new_integer(clock_unix_ms() + wait_ms);
    store_set_value(api->store, api->limit_name, ends);
    doc_free(ends);
    api->ready_ms = clock_steady_ms() + wait_ms;
    api->limits++;
    log_warning("github-limited", "forge=%s status=%d wait_ms=%" PRId64, api->kind->name, status,
                wait_ms);
}

static enum api_outcome judge(struct api *api, const struct http_answer *answer, bool is_json)
{
    int status = answer->status;
    int64_t wait_ms = pace_limit_ms(answer, api->limits, clock_unix_ms());
    if (wait_ms >= 0) {
        obey_limit(api, status, wait_ms);
        return status < 500 ? API_LIMITED : API_UNKNOWN;
    }
    api->limits = 0;
    if (status == 401 && api->app_key_path) {
        api->token_ends_ms = 0;
    }
    bool done = status == 204 || (status / 100 == 2 && is_json);
    api->ready_ms = clock_steady_ms() + (api->writing || !done ? api_setting_ms(api, "pause") : 0);
    if (done) {
        return API_DONE;
    }
    return status / 100 == 4 && status != 408 ? API_REFUSED : API_UNKNOWN;
}

static char *describe(const struct http_answer *answer, const struct doc *body)
{
    int status = answer->status;
    if (status == 0) {
        return text_copy(answer->failure);
    }
    const char *hint = "";
    if (status == 401) {
        hint = "; check `token_file`, or `app`";
    } else if (status == 403 || status == 404) {
        hint = "; the token may lack access to this repository's issues, pull requests or commit "
               "statuses";
    }
    return text_format("%d %.200s%s", status, doc_text_or(body, "message", "without a message"),
                       hint);
}

static void on_answer(const struct http_answer *raw, void *context)
{
    struct api *api = context;
    struct doc *body =
        doc_parse_json(buffer_text(raw->body), raw->body->size, false, &(struct error){0});
    char *failure = describe(raw, body);
    struct api_answer answer = {
        .outcome = judge(api, raw, body != NULL),
        .status = raw->status,
        .body = body,
        /* Only whether there is one: a link could lead the token to another host. */
        .has_next_page = strstr(doc_text_or(raw->headers, "link", ""), "rel=\"next\"") != NULL,
        .failure = failure,
    };
    api->busy = false;
    api->answered(&answer, api->context);
    free(failure);
    doc_free(body);
}

void api_call(struct api *api, const char *method, const char *path, const struct doc *body,
              api_answered *answered, void *context)
{
    const char *base = doc_text(api->settings, "api");
    char *url = text_format("%s%s", base, path + text_ends(base, "/"));
    struct buffer json = {0};
    if (body) {
        doc_write_json(body, DOC_COMPACT, &json);
    }
    api->busy = true;
    api->writing = !text_equal(method, "GET");
    api->answered = answered;
    api->context = context;
    struct http_call call = {method, url, api->headers, body ? &json : NULL,
                             api_setting_ms(api, "timeout")};
    http_client_send(api->client, call, on_answer, api);
    buffer_clear(&json);
    free(url);
}

static void postpone_token(struct api *api, const char *failure)
{
    int64_t retry_ms =
        clock_steady_ms() +
        pace_backoff_ms(TOKEN_RETRY_PAUSES * api_setting_ms(api, "pause"), ++api->token_failures);
    api->ready_ms = retry_ms > api->ready_ms ? retry_ms : api->ready_ms;
    log_warning("github-app-failed", "%s", failure);
}

/* Renewed at half its life, a token outlasts any call and any likely error of our clock. */
static void take_token(const struct api_answer *answer, void *context)
{
    struct api *api = context;
    if (answer->outcome != API_DONE || !doc_text(answer->body, "token")) {
        postpone_token(api, answer->failure);
    } else if (api->app_key_path) {
        int64_t life_ms =
            1000 * forge_parse_time(doc_text(answer->body, "expires_at")) - clock_unix_ms();
        api->token_ends_ms = clock_steady_ms() + (life_ms > 2000 ? life_ms / 2 : 1000) +
                             api_setting_ms(api, "pause");
        api->token_failures = 0;
        doc_set_format(api->headers, "Authorization", "Bearer %s", doc_text(answer->body, "token"));
    }
}

void api_tend(struct api *api)
{
    if (!may_call(api) || clock_steady_ms() < api->token_ends_ms) {
        return;
    }
    const struct doc *app = doc_get(api->settings, "app");
    struct error error;
    char *proof =
        app_make_proof(doc_text(app, "id"), api->app_key_path, clock_unix_ms() / 1000, &error);
    if (!proof) {
        postpone_token(api, error.message);
        return;
    }
    char *path = text_format("/app/installations/%" PRId64 "/access_tokens",
                             doc_integer(app, "installation", 0));
    doc_set_format(api->headers, "Authorization", "Bearer %s", proof);
    struct doc *empty = doc_new_map();
    api_call(api, "POST", path, empty, take_token, api);
    doc_free(empty);
    free(path);
    free(proof);
}
