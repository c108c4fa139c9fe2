#include <inttypes.h>
#include <stdlib.h>

#include "common/clock.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/session.h"
#include "coordinator/report/format.h"

enum {
    USUAL_LIMIT = 30,
    MAX_LIMIT = 100000
};

/* The coordinator answers a page at a time. */
static struct doc *fetch_jobs(struct session *session, const struct doc *flags, struct error *error)
{
    static const char *const FILTERS[] = {"team",      "user",   "project", "status",
                                          "benchmark", "commit", "before",  NULL};
    /* A script that asks for JSON wants them all. */
    int64_t limit = doc_integer(flags, "limit", doc_flag(flags, "json") ? MAX_LIMIT : USUAL_LIMIT);
    struct doc *query = doc_new_map();
    doc_update_only(query, flags, FILTERS);
    struct doc *all = doc_new_map();
    struct doc *jobs = doc_set_list(all, "jobs");
    for (bool more = true; more && (int64_t)doc_count(jobs) < limit;) {
        doc_set_integer(query, "limit", limit - (int64_t)doc_count(jobs));
        struct doc *page = session_call(session, "jobs", query, error);
        if (!page) {
            doc_free(all);
            all = NULL;
            break;
        }
        DOC_EACH (job, doc_get(page, "jobs")) {
            doc_add(jobs, job);
        }
        more = doc_get(page, "next") && doc_count(doc_get(page, "jobs")) > 0;
        doc_set(query, "before", doc_get(page, "next"));
        doc_set(all, "next", doc_get(page, "next"));
        doc_free(page);
    }
    doc_free(query);
    return all;
}

static void add_row(struct grid *grid, const struct doc *job, bool in_lab)
{
    double age_seconds = (double)clock_unix_ms() / 1000 - doc_number(job, "submitted", 0);
    char *pools = format_list(doc_get(job, "pools"), ",");
    grid_format(grid, "%" PRId64, doc_integer(job, "job", 0));
    grid_cell(grid, doc_text(job, "kind"));
    grid_cell(grid, doc_flag(job, "paused") ? "paused" : doc_text(job, "status"));
    grid_tint(grid, doc_text_is(job, "status", "failed")  ? TINT_BAD
                    : doc_text_is(job, "status", "found") ? TINT_STRONG
                                                          : TINT_NONE);
    grid_format(grid, "%s..%s", format_commit(doc_text_or(job, "baseline", "")).text,
                format_commit(doc_text_or(job, "compare", "")).text);
    grid_cell(grid, in_lab ? doc_text(job, "project") : NULL);
    grid_cell(grid, in_lab ? pools : NULL);
    grid_cell(grid, in_lab ? doc_text(job, "user") : NULL);
    grid_format(grid, "%s", format_age(age_seconds).text);
    const char *stage = doc_text(doc_get(job, "progress"), "stage");
    grid_cell(grid, doc_text_or(job, "verdict", doc_text_or(job, "waiting", stage)));
    free(pools);
}

static void print_jobs(const struct doc *answer, bool in_lab)
{
    const struct doc *jobs = doc_get(answer, "jobs");
    if (doc_count(jobs) == 0) {
        console_note("No jobs.");
        return;
    }
    struct grid *grid = grid_new();
    grid_column(grid, "job", GRID_RIGHT);
    static const char *const HEADINGS[] = {"kind", "status", "range",     "project",
                                           "pool", "user",   "submitted", NULL};
    for (const char *const *heading = HEADINGS; *heading; heading++) {
        grid_column(grid, *heading, GRID_LEFT);
    }
    grid_column(grid, "result", GRID_PROSE);
    DOC_EACH (job, jobs) {
        add_row(grid, job, in_lab);
    }
    console_print_grid_take(grid);
    if (doc_get(answer, "next")) {
        console_note("For older jobs, add --before %" PRId64 ".", doc_integer(answer, "next", 0));
    }
}

static int run_jobs(const struct invocation *invocation, struct error *error)
{
    struct session *session = session_new(invocation, error);
    struct doc *answer = session ? fetch_jobs(session, invocation->flags, error) : NULL;
    if (answer && doc_flag(invocation->flags, "json")) {
        console_print_json(answer);
    } else if (answer) {
        print_jobs(answer, !session_is_local(session));
    }
    int code = answer ? EXIT_DONE : EXIT_WITH_ERROR;
    doc_free(answer);
    session_free(session);
    return code;
}

static const char *const STATUSES[] = {"queued",         "running",      "paused",    "found",
                                       "not-reproduced", "inconclusive", "compared",  "checked",
                                       "measured",       "failed",       "cancelled", NULL};

static const struct flag_group FILTER_FLAGS = {
    .title = "Which jobs",
    .flags = (const struct flag[]){
        {"status", "STATUS", "those in this state", {.type = FIELD_CHOICE, .choices = STATUSES}},
        {"benchmark", "NAME", "those about this benchmark", {0}},
        {"commit", "ID", "those that blame the commit whose id begins so", {0}},
        {"project", "NAME", "those of this project", {0}},
        {"team", "TEAM", "those of this team", {0}},
        {"user", "NAME", "those of this user", {0}},
        {"before",
         "JOB",
         "those older than this job",
         {.type = FIELD_COUNT, .least = 1, .most = 1e15}},
        {"limit",
         "N",
         "at most so many (default: 30; all with --json)",
         {.type = FIELD_COUNT, .least = 1, .most = MAX_LIMIT}},
        {0},
    }};

const struct command JOBS_COMMAND = {
    .name = "jobs",
    .summary = "list jobs, newest first",
    .examples = {"culprit jobs", "culprit jobs --lab me.key --team jit --status running"},
    .groups = {&FILTER_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_jobs,
};
