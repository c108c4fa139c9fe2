#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/submission.h"
#include "coordinator/model/request.h"
#include "coordinator/report/format.h"
#include "coordinator/server/web/pages.h"

static void send_answer(struct request_context *context)
{
    context_send_json(context, 200, context->answer);
}

static void send_job(struct request_context *context)
{
    context_ask(context, "job", context->question, send_answer);
}

static void send_started(struct request_context *context)
{
    context_send_json(context, 201, context->answer);
}

/* No key that carries commands, files or environment: a stolen token cannot run code. */
static const char *const JOB_KEYS[] = {"id",      "kind",  "baseline", "compare", "merge_base",
                                       "project", "pools", "options",  NULL};

static bool check_keys(const struct doc *map, const char *what, const char *const *keys,
                       struct error *error)
{
    bool ok =
        doc_kind(map) == DOC_MAP || error_set(error, ERROR_INPUT, "%s must be a JSON object", what);
    struct doc *known = doc_new_list();
    for (const char *const *key = keys; *key; key++) {
        doc_add_text(known, *key);
    }
    DOC_EACH_MEMBER (member, map) {
        if (ok && !doc_has_text(known, member.key)) {
            char *all = format_list(known, ", ");
            const char *meant = text_suggest(member.key, keys, doc_count(known));
            ok = meant ? error_set(error, ERROR_INPUT, "%s has no key '%s'; did you mean `%s`?",
                                   what, member.key, meant)
                       : error_set(error, ERROR_INPUT,
                                   "'%.60s' cannot be sent over HTTP; %s takes %s", member.key,
                                   what, all);
            free(all);
        }
    }
    doc_free(known);
    return ok;
}

static bool check_request(const struct doc *request, struct error *error)
{
    const char **option_keys = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (const struct request_field *option = JOB_OPTIONS; option->name; option++) {
        *MEMORY_APPEND(option_keys, count, capacity) = option->name;
    }
    *MEMORY_APPEND(option_keys, count, capacity) = NULL;
    const struct doc *options = doc_get(request, "options");
    bool ok = check_keys(request, "the body", JOB_KEYS, error) &&
              (!options || check_keys(options, "`options`", option_keys, error));
    free((void *)option_keys);
    return ok;
}

static void submit(struct request_context *context)
{
    const struct buffer *body = http_body(context->request);
    struct doc *request = doc_parse_json(buffer_text(body), body->size, false, &context->error);
    if (request && check_request(request, &context->error)) {
        if (!doc_get(request, "kind")) {
            doc_set_text(request, "kind", "bisect");
        }
        /* A question may be sent again after a broken connection. An empty id comes from an unset
         * variable, and would make all of a script's jobs one. */
        if (!doc_get(request, "id") || doc_text_is(request, "id", "")) {
            doc_set_text(request, "id", hash_random().hex);
        }
        request_set_command(request);
        submission_extend_command(request, doc_get(request, "options"));
        context_ask(context, "submit", request, send_started);
    } else {
        context_fail(context);
    }
    doc_free(request);
}

static void resume(struct request_context *context)
{
    static const char *const KEYS[] = {"budget_seconds", NULL};
    const struct buffer *body = http_body(context->request);
    struct doc *given = strchr(buffer_text(body), '{')
                            ? doc_parse_json(buffer_text(body), body->size, false, &context->error)
                            : doc_new_map();
    if (given && check_keys(given, "the body", KEYS, &context->error)) {
        doc_update(context->question, given);
        context_ask(context, "resume", context->question, send_job);
    } else {
        context_fail(context);
    }
    doc_free(given);
}

static void record(struct request_context *context)
{
    const struct buffer *body = http_body(context->request);
    const char *bytes = buffer_text(body);
    size_t size = body->size;
    struct buffer converted = {0};
    doc_update_only(
        context->question, http_query(context->request),
        (const char *const[]){"project", "pool", "commit", "format", "machine", "better", NULL});
    if (!doc_get(context->question, "commit")) {
        CONTEXT_REFUSE(context, ERROR_INPUT,
                       "say in the query which commit was measured: ?commit=ID&format=FORMAT");
    } else if (text_decode(&bytes, &size, &converted, &context->error)) {
        doc_set_take(context->question, "text", doc_new_text_part(bytes, size));
        context_ask(context, "record", context->question, send_answer);
    } else {
        context_fail(context);
    }
    buffer_clear(&converted);
}

static void triage(struct request_context *context)
{
    static const char *const KEYS[] = {"state", "note", NULL};
    const struct buffer *body = http_body(context->request);
    struct doc *given = doc_parse_json(buffer_text(body), body->size, false, &context->error);
    if (given && check_keys(given, "the body", KEYS, &context->error)) {
        doc_set(given, "regression", doc_get(context->question, "job"));
        context_ask(context, "triage", given, send_answer);
    } else {
        context_fail(context);
    }
    doc_free(given);
}

const struct page API_PAGES[] = {
    {"GET", "/api/v1/history", PAGE_READERS, "history", .finish = send_answer},
    {"GET", "/api/v1/moved", PAGE_READERS, "moved", .finish = send_answer},
    {"GET", "/api/v1/regressions", PAGE_READERS, "regressions", .finish = send_answer},
    {"POST", "/api/v1/record", PAGE_MEMBERS, .finish = record},
    {"POST", "/api/v1/regressions/#/triage", PAGE_MEMBERS, .finish = triage},
    {"GET", "/api/v1/about", PAGE_READERS, .finish = send_answer},
    {"GET", "/api/v1/jobs", PAGE_READERS, "jobs", .finish = send_answer},
    {"GET", "/api/v1/jobs/#", PAGE_READERS, "job", .finish = send_answer},
    {"GET", "/api/v1/jobs/#/logs", PAGE_READERS, "logs", .finish = send_answer},
    {"GET", "/api/v1/jobs/#/launches", PAGE_READERS, "launches", .finish = send_answer},
    {"GET", "/api/v1/culprits", PAGE_READERS, "culprits", .finish = send_answer},
    {"GET", "/api/v1/agents", PAGE_READERS, "agents", .finish = send_answer},
    {"GET", "/api/v1/queue", PAGE_READERS, "queue", .finish = send_answer},
    {"GET", "/api/v1/usage", PAGE_READERS, "usage", .finish = send_answer},
    {"POST", "/api/v1/jobs", PAGE_MEMBERS, .finish = submit},
    {"GET", "/api/v1/jobs/#/profiles", PAGE_READERS, "profiles", .finish = send_answer},
    {"POST", "/api/v1/jobs/#/explain", PAGE_MEMBERS, "explain", .finish = send_job},
    {"POST", "/api/v1/jobs/#/cancel", PAGE_MEMBERS, "cancel", .finish = send_job},
    {"POST", "/api/v1/jobs/#/resume", PAGE_MEMBERS, .finish = resume},
    {0},
};
