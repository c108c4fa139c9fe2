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
#include "coordinator/web/address.h"
#include "coordinator/web/pages.h"
#include "coordinator/web/parts.h"
#include "coordinator/web/reword.h"

enum {
    LAUNCHES_CSV_MAX_BYTES = 128 << 20
};

static int64_t job_of(const struct visit *visit)
{
    return doc_integer(visit->question, "job", 0);
}

static void show_jobs(struct visit *visit)
{
    struct doc *data = visit->data;
    struct doc *jobs = doc_set_list(data, "jobs");
    DOC_EACH (head, doc_get(visit->answer, "jobs")) {
        parts_add_job(jobs, head);
    }
    struct doc *statuses = address_statuses();
    parts_set_choices(data, "statuses", statuses, doc_text(visit->question, "status"));
    doc_free(statuses);
    parts_set_choices(data, "projects", doc_get(doc_get(data, "me"), "projects"),
                      doc_text(visit->question, "project"));
    parts_set_pager(visit, "before");
    visit_show(visit, 200, "page_jobs.html");
}

/* Only for showing the buttons; the coordinator decides. */
static bool may_steer(const struct visit *visit, const struct doc *job)
{
    const struct doc *me = doc_get(visit->data, "me");
    return *visit->key.hex &&
           (doc_flag(me, "admin") || text_equal(doc_text(me, "team"), doc_text(job, "team")));
}

/* `make_view` is one of html.h. */
static void set_job(struct visit *visit, struct doc *(*make_view)(const struct doc *job))
{
    struct doc *data = visit->data;
    struct doc *job = reword_job(visit->answer);
    struct doc *view = make_view(job);
    bool steers = may_steer(visit, job);
    bool live = doc_flag(view, "live");
    bool inconclusive = doc_text_is(job, "status", "inconclusive");
    doc_set_flag(data, "may_cancel", steers && live);
    doc_set_flag(data, "may_resume",
                 steers && (doc_flag(job, "paused") || doc_text_is(job, "status", "cancelled") ||
                            doc_text_is(job, "status", "failed") || inconclusive));
    doc_set_flag(data, "needs_budget", inconclusive);
    doc_set_flag(data, "may_edit", *visit->key.hex && !live);

    /* An ended job's page may be large and seldom changes, so the script watches its head. */
    if (!live) {
        doc_set_format(data, "head_path", "api/v1/jobs?limit=1&before=%" PRId64, job_of(visit) + 1);
        doc_set_integer(data, "revision", doc_integer(job, "revision", 0));
    }
    doc_set_format(data, "title", "%s · job %" PRId64, doc_text(view, "label"), job_of(visit));
    doc_set_take(data, "job", view);
    doc_free(job);
}

static void write_job(struct visit *visit)
{
    set_job(visit, html_view);
    template_render("page_job.html", visit->data, &visit->text);
}

static void show_job(struct visit *visit)
{
    visit_compose(visit, VISIT_HTML, write_job);
}

static void add_log(struct doc *logs, const struct doc *log, const char *commit_url)
{
    struct doc *entry = doc_add_map(logs);
    doc_update_only(entry, log, (const char *[]){"entry", "kind", "agent", "outcome", NULL});
    doc_set_take(entry, "commit", wording_commit(doc_text(log, "commit"), commit_url));
    doc_set_text(entry, "time", format_time(doc_number(log, "time", NAN)).text);
    doc_set_flag(entry, "fine",
                 doc_text_is(log, "outcome", "built") || doc_text_is(log, "outcome", "ok"));
    char *text = excerpt_log(doc_text(log, "text"), SIZE_MAX);
    doc_set_text(entry, "text", text);
    free(text);
}

static void show_logs(struct visit *visit)
{
    const struct doc *page = doc_get(visit->data, "page");
    struct doc *logs = doc_set_list(visit->data, "logs");
    DOC_EACH (log, doc_get(page, "logs")) {
        add_log(logs, log, doc_text(visit->answer, "commit_url"));
    }
    set_job(visit, html_verdict);
    doc_set_flag(visit->data, "on_logs", true);
    visit_show(visit, 200, "page_logs.html");
}

/* Without the page's `after`, which here would mean a revision to wait past. */
static void ask_for_verdict(struct visit *visit)
{
    doc_set(visit->data, "page", visit->answer);
    parts_set_pager(visit, "after");
    struct doc *body = doc_new_map();
    doc_set_integer(body, "job", job_of(visit));
    visit_ask(visit, "job", body, show_logs);
    doc_free(body);
}

static void write_html(struct visit *visit)
{
    report_html(visit->answer, &visit->text);
}

static void write_markdown(struct visit *visit)
{
    report_markdown(visit->answer, 0, &visit->text);
}

static void write_csv(struct visit *visit)
{
    report_csv(visit->answer, &visit->text);
}

static void write_json(struct visit *visit)
{
    doc_write_json(visit->answer, DOC_PRETTY, &visit->text);
    buffer_add_char(&visit->text, '\n');
}

static void name_download(struct visit *visit, const char *ending)
{
    char *file = text_format("attachment; filename=\"job-%" PRId64 "%s\"", job_of(visit), ending);
    http_add_header(visit->request, "Content-Disposition", file);
    free(file);
}

static void send_report(struct visit *visit)
{
    const char *ending = strrchr(http_path(visit->request), '.');
    name_download(visit, ending);
    if (text_equal(ending, ".md")) {
        visit_compose(visit, "text/markdown; charset=utf-8", write_markdown);
    } else if (text_equal(ending, ".csv")) {
        visit_compose(visit, "text/csv; charset=utf-8", write_csv);
    } else if (text_equal(ending, ".json")) {
        visit_compose(visit, "application/json", write_json);
    } else {
        visit_compose(visit, VISIT_HTML, write_html);
    }
}

static void collect_launches(struct visit *visit)
{
    report_launches_csv(doc_get(visit->answer, "blocks"), &visit->text);
    if (visit->text.size > LAUNCHES_CSV_MAX_BYTES) {
        VISIT_REFUSE(visit, ERROR_INPUT,
                     "these launches would make a file of over %s; read them page by page from "
                     "`api/v1/jobs/%" PRId64 "/launches`",
                     quantity_size(LAUNCHES_CSV_MAX_BYTES).text, job_of(visit));
    } else if (doc_get(visit->answer, "next")) {
        doc_set(visit->question, "after", doc_get(visit->answer, "next"));
        visit_ask(visit, "launches", visit->question, collect_launches);
    } else {
        name_download(visit, "-launches.csv");
        visit_send(visit, 200, "text/csv; charset=utf-8", buffer_text(&visit->text));
    }
}

static void go_to_job(struct visit *visit)
{
    visit_redirect(visit, "jobs/%" PRId64, job_of(visit));
}

static void resume(struct visit *visit)
{
    const char *budget = doc_text_or(http_form(visit->request), "budget_seconds", "");
    double seconds = 0;
    if (*budget && !quantity_parse_duration(budget, &seconds, &visit->error)) {
        error_prefix(&visit->error, "Budget");
        visit_fail(visit);
        return;
    }
    if (seconds > 0) {
        doc_set_number(visit->question, "budget_seconds", seconds);
    }
    visit_ask(visit, "resume", visit->question, go_to_job);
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
    {"POST", "/jobs/#/cancel", PAGE_MEMBERS, "cancel", .finish = go_to_job},
    {"POST", "/jobs/#/resume", PAGE_MEMBERS, .finish = resume},
    {0},
};
