#include "common/memory.h"
#include "common/text.h"
#include "coordinator/web/form.h"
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
static bool check_keys(const struct doc *order, struct error *error)
{
    static const char *const KEYS[] = {"id",         "kind",    "baseline", "compare",
                                       "merge_base", "project", "pools",    "options"};
    if (doc_kind(order) != DOC_MAP) {
        return error_set(error, ERROR_INPUT, "the body must be a JSON object");
    }
    if (doc_get(order, "options") && doc_kind(doc_get(order, "options")) != DOC_MAP) {
        return error_set(error, ERROR_INPUT, "`options` must be a JSON object");
    }
    DOC_EACH_MEMBER (member, order) {
        bool known = false;
        for (size_t at = 0; at < COUNT_OF(KEYS); at++) {
            known |= text_equal(member.key, KEYS[at]);
        }
        if (!known) {
            return error_set(error, ERROR_INPUT,
                             "'%.60s' cannot be sent over HTTP; a job takes id, kind, baseline, "
                             "compare, merge_base, project, pools and options",
                             member.key);
        }
    }
    return true;
}

static void submit(struct visit *visit)
{
    const struct buffer *body = http_body(visit->request);
    struct doc *order = doc_parse_json(buffer_text(body), body->size, false, &visit->error);
    if (order && check_keys(order, &visit->error)) {
        doc_set_text(order, "kind", doc_text_or(order, "kind", "bisect"));
        /* A question may be sent again after a broken connection. */
        doc_set_text(order, "id", doc_text_or(order, "id", hash_random().hex));
        form_add_command(order);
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
    {"GET", "/api/v1/culprits", PAGE_READERS, "culprits", .finish = send_answer},
    {"GET", "/api/v1/agents", PAGE_READERS, "agents", .finish = send_answer},
    {"GET", "/api/v1/queue", PAGE_READERS, "queue", .finish = send_answer},
    {"GET", "/api/v1/usage", PAGE_READERS, "usage", .finish = send_answer},
    {"POST", "/api/v1/jobs", PAGE_MEMBERS, .finish = submit},
    {"POST", "/api/v1/jobs/#/cancel", PAGE_MEMBERS, "cancel", .finish = send_job},
    {"POST", "/api/v1/jobs/#/resume", PAGE_MEMBERS, "resume", .finish = send_job},
    {0},
};
