/* The form that takes a pasted alert. The visit's `question` holds the alert as it was read, and
 * each of its requests gains a `job` or a `refusal`. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/alerts/order.h"
#include "coordinator/report/format.h"
#include "coordinator/report/wording.h"
#include "coordinator/web/pages.h"
#include "coordinator/web/parts.h"
#include "coordinator/web/reword.h"

static const char *field(const struct visit *visit, const char *name)
{
    const char *text = doc_text_or(http_form(visit->request), name, "");
    return *text ? text : NULL;
}

static void add_request(struct doc *lines, const struct doc *request)
{
    struct doc *line = doc_add_map(lines);
    doc_update(line, request);
    doc_set_text(line, "baseline", format_commit(doc_text(request, "baseline")).text);
    doc_set_text(line, "compare", format_commit(doc_text(request, "compare")).text);
    struct doc *order = order_new(request, NULL);
    if (doc_text(request, "refusal")) {
        char *refusal = reword_text(doc_text(request, "refusal"));
        doc_set_take(line, "refusal", wording_prose(refusal));
        free(refusal);
    }
    doc_set_flag(line, "harmless", !order);
    doc_free(order);
    struct doc *rows = doc_set_list(line, "benchmarks");
    DOC_EACH (benchmark, doc_get(request, "benchmarks")) {
        struct doc *row = doc_add_map(rows);
        doc_set(row, "benchmark", doc_get(benchmark, "benchmark"));
        doc_set_text(row, "change", format_change(doc_number(benchmark, "ratio", NAN)).text);
    }
    doc_set_text(line, "count", format_count((int64_t)doc_count(rows), "benchmark").text);
}

static void show_form(struct visit *visit)
{
    struct doc *data = visit->data;
    const struct doc *alert = visit->question;
    doc_set_flag(data, "from_alert", true);
    doc_update_only(data, alert, (const char *[]){"unread", "unread_count", NULL});
    struct doc *lines = doc_set_list(data, "requests");
    DOC_EACH (request, doc_get(alert, "requests")) {
        add_request(lines, request);
    }
    parts_show_form(visit, http_form(visit->request), "page_alert.html");
}

static void conclude(struct visit *visit)
{
    const struct doc *requests = doc_get(visit->question, "requests");
    int64_t job = doc_integer(doc_at(requests, 0), "job", 0);
    if (job && doc_count(requests) == 1 && doc_count(doc_get(visit->question, "unread")) == 0) {
        visit_redirect(visit, "jobs/%" PRId64, job);
    } else {
        show_form(visit);
    }
}

static void conclude_routed(struct visit *visit)
{
    if (visit->answer) {
        doc_free(visit->question);
        visit->question = doc_share(visit->answer);
    }
    conclude(visit);
}

static void send_by_routes(struct visit *visit)
{
    struct doc *body = doc_new_map();
    doc_set_text(body, "text", field(visit, "text"));
    doc_set_flag(body, "dry_run", field(visit, "preview"));
    visit_try(visit, "alert", body, conclude_routed);
    doc_free(body);
}

static void submit_next(struct visit *visit);

static void note_outcome(struct visit *visit)
{
    struct doc *request = doc_at(doc_get(visit->question, "requests"), visit->step++);
    if (visit->answer) {
        doc_set(request, "job", doc_get(visit->answer, "job"));
    } else {
        doc_set_text(request, "refusal", visit->error.message);
        visit->error.kind = ERROR_NONE;
    }
    submit_next(visit);
}

static void submit_next(struct visit *visit)
{
    const struct doc *requests = doc_get(visit->question, "requests");
    for (const struct doc *request; (request = doc_at(requests, visit->step)); visit->step++) {
        struct doc *order = order_new(request, NULL);
        if (order) {
            order_route(order, http_form(visit->request));
            /* Without a project, the recipe may have been edited since the alert was last sent. */
            order_identify(order, request, field(visit, "project") ? NULL : field(visit, "id"));
            order_set_command(order);
            visit_try(visit, "submit", order, note_outcome);
            doc_free(order);
            return;
        }
    }
    conclude(visit);
}

static void take_alert(struct visit *visit)
{
    bool in_lab = doc_count(doc_get(doc_get(visit->data, "me"), "projects")) > 0;
    if (in_lab && !field(visit, "project")) {
        send_by_routes(visit);
        return;
    }
    const char *text = doc_text_or(http_form(visit->request), "text", "");
    struct doc *alert = alert_parse(text, strlen(text), &visit->error);
    if (!alert) {
        visit->error.kind = ERROR_INPUT;
        show_form(visit);
        return;
    }
    doc_update(visit->question, alert);
    doc_free(alert);
    (field(visit, "preview") ? show_form : submit_next)(visit);
}

const struct page ALERT_PAGES[] = {
    {"GET", "/new/alert", PAGE_MEMBERS, .finish = show_form, .title = "New job"},
    {"POST", "/new/alert", PAGE_MEMBERS, .finish = take_alert, .title = "New job"},
    {0},
};
