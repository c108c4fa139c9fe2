#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/format.h"
#include "coordinator/report/html.h"
#include "coordinator/report/report.h"
#include "coordinator/report/template.h"
#include "coordinator/report/wording.h"
#include "coordinator/server/web/address.h"
#include "coordinator/server/web/form.h"
#include "coordinator/server/web/pages.h"

enum {
    LAUNCHES_CSV_MAX_BYTES = 128 << 20
};

static int64_t job_of(const struct request_context *context)
{
    return doc_integer(context->question, "job", 0);
}

static void show_jobs(struct request_context *context)
{
    struct doc *data = context->data;
    struct doc *jobs = doc_set_list(data, "jobs");
    DOC_EACH (head, doc_get(context->answer, "jobs")) {
        parts_add_job(jobs, head);
    }
    struct doc *statuses = address_statuses();
    parts_set_choices(data, "statuses", statuses, doc_text(context->question, "status"));
    doc_free(statuses);
    parts_set_choices(data, "projects", doc_get(doc_get(data, "me"), "projects"),
                      doc_text(context->question, "project"));
    parts_set_pager(context, "before");
    context_show(context, 200, "page_jobs.html");
}

/* Only for showing the buttons; the coordinator decides. */
static bool may_steer(const struct request_context *context, const struct doc *job)
{
    const struct doc *me = doc_get(context->data, "me");
    return *context->key.hex &&
           (doc_flag(me, "admin") || text_equal(doc_text(me, "team"), doc_text(job, "team")));
}

/* `make_view` is one of html.h. */
static void set_job(struct request_context *context,
                    struct doc *(*make_view)(const struct doc *job))
{
    struct doc *data = context->data;
    struct doc *job = reword_job(context->answer);
    struct doc *view = make_view(job);
    bool steers = may_steer(context, job);
    bool live = doc_flag(view, "live");
    bool inconclusive = doc_text_is(job, "status", "inconclusive");
    doc_set_flag(data, "may_cancel", steers && live);
    doc_set_flag(data, "may_resume",
                 steers && (doc_flag(job, "paused") || doc_text_is(job, "status", "cancelled") ||
                            doc_text_is(job, "status", "failed") || inconclusive));
    doc_set_flag(data, "may_explain",
                 steers && doc_text_is(job, "status", "compared") &&
                     !doc_get(doc_get(job, "why"), "profiler"));
    doc_set_flag(data, "needs_budget", inconclusive);
    doc_set_flag(data, "may_edit", *context->key.hex && !live);

    /* An ended job's page may be large and seldom changes, so the script watches its head. */
    if (!live) {
        doc_set_format(data, "head_path", "api/v1/jobs?limit=1&before=%" PRId64,
                       job_of(context) + 1);
        doc_set_integer(data, "revision", doc_integer(job, "revision", 0));
    }
    doc_set_format(data, "title", "%s · job %" PRId64, doc_text(view, "label"), job_of(context));
    doc_set_take(data, "job", view);
    doc_free(job);
}

static void write_job(struct request_context *context)
{
    set_job(context, html_view);
    template_render("page_job.html", context->data, &context->text);
}

static void show_job(struct request_context *context)
{
    context_compose(context, CONTEXT_HTML, write_job);
}

static void show_logs(struct request_context *context)
{
    const struct doc *page = doc_get(context->data, "page");
    struct doc *logs = doc_set_list(context->data, "logs");
    DOC_EACH (log, doc_get(page, "logs")) {
        struct doc *entry = doc_add_map(logs);
        doc_update_only(entry, log, (const char *[]){"entry", "kind", "agent", "outcome", NULL});
        doc_set_take(
            entry, "commit",
            wording_commit(doc_text(log, "commit"), doc_text(context->answer, "commit_url")));
        doc_set_text(entry, "time", format_time(doc_number(log, "time", NAN)).text);
        doc_set_flag(entry, "fine",
                     doc_text_is(log, "outcome", "built") || doc_text_is(log, "outcome", "ok"));
        char *text = excerpt_log(doc_text(log, "text"), SIZE_MAX);
        doc_set_text(entry, "text", text);
        free(text);
    }
    set_job(context, html_verdict);
    doc_set_flag(context->data, "on_logs", true);
    context_show(context, 200, "page_logs.html");
}

/* Without the page's `after`, which here would mean a revision to wait past. */
static void ask_for_verdict(struct request_context *context)
{
    doc_set(context->data, "page", context->answer);
    parts_set_pager(context, "after");
    struct doc *body = doc_new_map();
    doc_set_integer(body, "job", job_of(context));
    context_ask(context, "job", body, show_logs);
    doc_free(body);
}

static void write_html(struct request_context *context)
{
    report_html(context->answer, &context->text);
}

static void write_markdown(struct request_context *context)
{
    report_markdown(context->answer, 0, &context->text);
}

static void write_csv(struct request_context *context)
{
    report_csv(context->answer, &context->text);
}

static void write_json(struct request_context *context)
{
    doc_write_json(context->answer, DOC_PRETTY, &context->text);
    buffer_add_char(&context->text, '\n');
}

static void name_download(struct request_context *context, const char *ending)
{
    char *file = text_format("attachment; filename=\"job-%" PRId64 "%s\"", job_of(context), ending);
    http_add_header(context->request, "Content-Disposition", file);
    free(file);
}

static void send_report(struct request_context *context)
{
    const char *ending = strrchr(http_path(context->request), '.');
    name_download(context, ending);
    if (text_equal(ending, ".md")) {
        context_compose(context, "text/markdown; charset=utf-8", write_markdown);
    } else if (text_equal(ending, ".csv")) {
        context_compose(context, "text/csv; charset=utf-8", write_csv);
    } else if (text_equal(ending, ".json")) {
        context_compose(context, "application/json", write_json);
    } else {
        context_compose(context, CONTEXT_HTML, write_html);
    }
}

static void collect_launches(struct request_context *context)
{
    report_launches_csv(doc_get(context->answer, "blocks"), &context->text);
    if (context->text.size > LAUNCHES_CSV_MAX_BYTES) {
        CONTEXT_REFUSE(context, ERROR_INPUT,
                       "these launches would make a file of over %s; read them page by page from "
                       "`api/v1/jobs/%" PRId64 "/launches`",
                       quantity_size(LAUNCHES_CSV_MAX_BYTES).text, job_of(context));
    } else if (doc_get(context->answer, "next")) {
        doc_set(context->question, "after", doc_get(context->answer, "next"));
        context_ask(context, "launches", context->question, collect_launches);
    } else {
        name_download(context, "-launches.csv");
        context_send(context, 200, "text/csv; charset=utf-8", buffer_text(&context->text));
    }
}

/* Each stack begins with its commit, so that one file holds them all. */
static void send_profiles(struct request_context *context)
{
    DOC_EACH (profile, doc_get(context->answer, "profiles")) {
        for (const char *line = doc_text_or(profile, "folded", ""); *line;) {
            int size = (int)strcspn(line, "\n");
            buffer_format(&context->text, "%s;%.*s\n", doc_text_or(profile, "commit", ""), size,
                          line);
            line += size + (line[size] == '\n');
        }
    }
    name_download(context, "-profiles.folded");
    context_send(context, 200, "text/plain; charset=utf-8", buffer_text(&context->text));
}

static void go_to_job(struct request_context *context)
{
    context_redirect(context, "jobs/%" PRId64, job_of(context));
}

static void resume(struct request_context *context)
{
    const char *budget = doc_text_or(http_form(context->request), "budget_seconds", "");
    double seconds = 0;
    if (*budget && !quantity_parse_duration(budget, &seconds, &context->error)) {
        error_prefix(&context->error, "Budget");
        context_fail(context);
        return;
    }
    if (seconds > 0) {
        doc_set_number(context->question, "budget_seconds", seconds);
    }
    context_ask(context, "resume", context->question, go_to_job);
}

const struct page JOB_PAGES[] = {
    {"GET", "/jobs", PAGE_READERS, "jobs", show_jobs, "jobs", "Jobs"},
    {"GET", "/jobs/#", PAGE_READERS, "job", show_job, .section = "jobs"},
    {"GET", "/jobs/#/logs", PAGE_READERS, "logs", ask_for_verdict, .section = "jobs"},
    {"GET", "/jobs/#/report.html", PAGE_READERS, "job", .finish = send_report},
    {"GET", "/jobs/#/report.md", PAGE_READERS, "job", .finish = send_report},
    {"GET", "/jobs/#/report.csv", PAGE_READERS, "job", .finish = send_report},
    {"GET", "/jobs/#/report.json", PAGE_READERS, "job", .finish = send_report},
    {"GET", "/jobs/#/launches.csv", PAGE_READERS, "launches", .finish = collect_launches},
    {"GET", "/jobs/#/profiles.folded", PAGE_READERS, "profiles", .finish = send_profiles},
    {"POST", "/jobs/#/explain", PAGE_MEMBERS, "explain", .finish = go_to_job},
    {"POST", "/jobs/#/cancel", PAGE_MEMBERS, "cancel", .finish = go_to_job},
    {"POST", "/jobs/#/resume", PAGE_MEMBERS, .finish = resume},
    {0},
};
