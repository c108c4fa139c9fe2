#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/order.h"
#include "coordinator/model/request.h"
#include "coordinator/report/format.h"
#include "coordinator/web/pages.h"

static void send_answer(struct visit *visit)
{
    visit_send_json(visit, 200, visit->answer);
}

static void send_job(struct visit *visit)
{
    visit_ask(visit, "job", visit->question, send_answer);
}

static void send_started(struct visit *visit)
{
    visit_send_json(visit, 201, visit->answer);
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

static bool check_order(const struct doc *order, struct error *error)
{
    const char **option_keys = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (const struct request_field *option = JOB_OPTIONS; option->name; option++) {
        *MEMORY_APPEND(option_keys, count, capacity) = option->name;
    }
    *MEMORY_APPEND(option_keys, count, capacity) = NULL;
    const struct doc *options = doc_get(order, "options");
    bool ok = check_keys(order, "the body", JOB_KEYS, error) &&
              (!options || check_keys(options, "`options`", option_keys, error));
    free((void *)option_keys);
    return ok;
}

static void submit(struct visit *visit)
{
    const struct buffer *body = http_body(visit->request);
    struct doc *order = doc_parse_json(buffer_text(body), body->size, false, &visit->error);
    if (order && check_order(order, &visit->error)) {
        if (!doc_get(order, "kind")) {
            doc_set_text(order, "kind", "bisect");
        }
        /* A question may be sent again after a broken connection. */
        if (!doc_get(order, "id")) {
            doc_set_text(order, "id", hash_random().hex);
        }
        order_set_command(order);
        visit_ask(visit, "submit", order, send_started);
    } else {
        visit_fail(visit);
    }
    doc_free(order);
}

const struct page API_PAGES[] = {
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
    {"POST", "/api/v1/jobs/#/cancel", PAGE_MEMBERS, "cancel", .finish = send_job},
    {"POST", "/api/v1/jobs/#/resume", PAGE_MEMBERS, "resume", .finish = send_job},
    {0},
};
