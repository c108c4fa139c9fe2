/* The form that takes a pasted alert. The request's `question` holds the alert as it was read, and
 * each of its requests gains a `job` or a `refusal`. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/alerts/submission.h"
#include "coordinator/report/format.h"
#include "coordinator/report/wording.h"
#include "coordinator/server/web/form.h"
#include "coordinator/server/web/pages.h"

static const char *field(const struct request_context *context, const char *name)
{
    const char *text = doc_text_or(http_form(context->request), name, "");
    return *text ? text : NULL;
}

static void add_request(struct doc *lines, const struct doc *request)
{
    struct doc *line = doc_add_map(lines);
    doc_update(line, request);
    doc_set_text(line, "baseline", format_commit(doc_text(request, "baseline")).text);
    doc_set_text(line, "compare", format_commit(doc_text(request, "compare")).text);
    struct doc *submission = submission_new(request, NULL);
    if (doc_text(request, "refusal")) {
        char *refusal = reword_text(doc_text(request, "refusal"));
        doc_set_take(line, "refusal", wording_prose(refusal));
        free(refusal);
    }
    doc_set_flag(line, "harmless", !submission);
    doc_free(submission);
    struct doc *rows = doc_set_list(line, "benchmarks");
    DOC_EACH (benchmark, doc_get(request, "benchmarks")) {
        struct doc *row = doc_add_map(rows);
        doc_set(row, "benchmark", doc_get(benchmark, "benchmark"));
        doc_set_text(row, "change", format_change(doc_number(benchmark, "ratio", NAN)).text);
    }
    doc_set_text(line, "count", format_count((int64_t)doc_count(rows), "benchmark").text);
}

static void show_form(struct request_context *context)
{
    struct doc *data = context->data;
    const struct doc *alert = context->question;
    doc_set_flag(data, "from_alert", true);
    doc_update_only(data, alert, (const char *[]){"unread", "unread_count", NULL});
    struct doc *lines = doc_set_list(data, "requests");
    DOC_EACH (request, doc_get(alert, "requests")) {
        add_request(lines, request);
    }
    parts_show_form(context, http_form(context->request), "page_alert.html");
}

static void conclude(struct request_context *context)
{
    const struct doc *requests = doc_get(context->question, "requests");
    int64_t job = doc_integer(doc_at(requests, 0), "job", 0);
    if (job && doc_count(requests) == 1 && doc_count(doc_get(context->question, "unread")) == 0) {
        context_redirect(context, "jobs/%" PRId64, job);
    } else {
        show_form(context);
    }
}

static void conclude_routed(struct request_context *context)
{
    if (context->answer) {
        doc_free(context->question);
        context->question = doc_share(context->answer);
    }
    conclude(context);
}

static void submit_next(struct request_context *context);

static void note_outcome(struct request_context *context)
{
    struct doc *request = doc_at(doc_get(context->question, "requests"), context->step++);
    if (context->answer) {
        doc_set(request, "job", doc_get(context->answer, "job"));
    } else {
        doc_set_text(request, "refusal", context->error.message);
        context->error.kind = ERROR_NONE;
    }
    submit_next(context);
}

static void submit_next(struct request_context *context)
{
    const struct doc *requests = doc_get(context->question, "requests");
    for (const struct doc *request; (request = doc_at(requests, context->step)); context->step++) {
        struct doc *submission = submission_new(request, NULL);
        if (submission) {
            submission_route(submission, http_form(context->request));
            /* Without a project, the recipe may have been edited since the alert was last sent. */
            submission_identify(submission, request,
                                field(context, "project") ? NULL : field(context, "id"));
            submission_set_command(submission);
            context_try(context, "submit", submission, note_outcome);
            doc_free(submission);
            return;
        }
    }
    conclude(context);
}

static void take_alert(struct request_context *context)
{
    bool in_lab = doc_count(doc_get(doc_get(context->data, "me"), "projects")) > 0;
    if (in_lab && !field(context, "project")) {
        struct doc *body = doc_new_map();
        doc_set_text(body, "text", field(context, "text"));
        doc_set_flag(body, "dry_run", field(context, "preview"));
        context_try(context, "alert", body, conclude_routed);
        doc_free(body);
        return;
    }
    const char *text = doc_text_or(http_form(context->request), "text", "");
    struct doc *alert = alert_parse(text, strlen(text), &context->error);
    if (!alert) {
        context->error.kind = ERROR_INPUT;
        show_form(context);
        return;
    }
    doc_update(context->question, alert);
    doc_free(alert);
    (field(context, "preview") ? show_form : submit_next)(context);
}

const struct page ALERT_PAGES[] = {
    {"GET", "/new/alert", PAGE_MEMBERS, .finish = show_form, .title = "New job"},
    {"POST", "/new/alert", PAGE_MEMBERS, .finish = take_alert, .title = "New job"},
    {0},
};
