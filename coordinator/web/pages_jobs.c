#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"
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

enum {
    LOG_LINES_SHOWN = 500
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
    struct doc *statuses = wording_statuses();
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

static void set_job_take(struct visit *visit, struct doc *view)
{
    const struct doc *job = visit->answer;
    bool steers = may_steer(visit, job);
    doc_set_flag(visit->data, "may_cancel", steers && doc_flag(view, "live"));
    doc_set_flag(visit->data, "may_resume",
                 steers && (doc_flag(job, "paused") || doc_text_is(job, "status", "cancelled") ||
                            doc_text_is(job, "status", "failed")));
    doc_set_format(visit->data, "title", "%s · job %" PRId64, doc_text(view, "label"),
                   job_of(visit));
    doc_set_take(visit->data, "job", view);
}

static void write_job(struct visit *visit)
{
    set_job_take(visit, html_view(visit->answer));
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
    char *text = excerpt_log(doc_text(log, "text"), LOG_LINES_SHOWN);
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
    set_job_take(visit, html_verdict(visit->answer));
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

static void send_report(struct visit *visit)
{
    const char *ending = strrchr(http_path(visit->request), '.');
    char *file = text_format("attachment; filename=\"job-%" PRId64 "%s\"", job_of(visit), ending);
    http_add_header(visit->request, "Content-Disposition", file);
    free(file);
    if (text_equal(ending, ".md")) {
        visit_compose(visit, "text/markdown; charset=utf-8", write_markdown);
    } else if (text_equal(ending, ".csv")) {
        visit_compose(visit, "text/csv; charset=utf-8", write_csv);
    } else {
        visit_compose(visit, VISIT_HTML, write_html);
    }
}

static void go_to_job(struct visit *visit)
{
    visit_redirect(visit, "jobs/%" PRId64, job_of(visit));
}

const struct page JOB_PAGES[] = {
    {"GET", "/jobs", PAGE_READERS, "jobs", show_jobs, "jobs", "Jobs"},
    {"GET", "/jobs/#", PAGE_READERS, "job", show_job, .section = "jobs"},
    {"GET", "/jobs/#/logs", PAGE_READERS, "logs", ask_for_verdict, .section = "jobs"},
    {"GET", "/jobs/#/report.html", PAGE_READERS, "job", .finish = send_report},
    {"GET", "/jobs/#/report.md", PAGE_READERS, "job", .finish = send_report},
    {"GET", "/jobs/#/report.csv", PAGE_READERS, "job", .finish = send_report},
    {"POST", "/jobs/#/cancel", PAGE_MEMBERS, "cancel", .finish = go_to_job},
    {"POST", "/jobs/#/resume", PAGE_MEMBERS, "resume", .finish = go_to_job},
    {0},
};
