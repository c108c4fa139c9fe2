#include <math.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/report/wording.h"
#include "coordinator/server/web/pages.h"

enum {
    BENCHMARKS_SHOWN = 3,
    SOON_SECONDS = 10,
    DAY_SECONDS = 24 * 60 * 60,
};

static void add_blame(struct doc *lines, const struct doc *job)
{
    parts_add_job(lines, job);
    struct doc *line = doc_at(lines, doc_count(lines) - 1);
    const struct doc *all = doc_get(job, "benchmarks");
    struct doc *shown = doc_set_list(line, "benchmarks");
    for (size_t at = 0; at < doc_count(all) && at < BENCHMARKS_SHOWN; at++) {
        doc_add(shown, doc_at(all, at));
    }
    doc_set_integer(line, "more", (int64_t)(doc_count(all) - doc_count(shown)));
}

static void show_culprits(struct request_context *context)
{
    struct doc *culprits = doc_set_list(context->data, "culprits");
    DOC_EACH (given, doc_get(context->answer, "culprits")) {
        struct doc *culprit = doc_add_map(culprits);
        int64_t count = doc_integer(given, "job_count", 0);
        doc_update_only(culprit, given, (const char *[]){"title", "author", NULL});
        doc_set_take(culprit, "commit",
                     wording_commit(doc_text(given, "commit"), doc_text(given, "commit_url")));
        doc_set_format(culprit, "count", "blamed by %s", format_count(count, "job").text);
        struct doc *lines = doc_set_list(culprit, "jobs");
        DOC_EACH (job, doc_get(given, "jobs")) {
            add_blame(lines, job);
        }
        doc_set_flag(culprit, "cut", count > (int64_t)doc_count(lines));
    }
    parts_set_pager(context, "before");
    context_show(context, 200, "page_culprits.html");
}

/* The entry of a list whose `name` is this, added if there is none. */
static struct doc *group_named(struct doc *groups, const char *name)
{
    DOC_EACH (group, groups) {
        if (doc_text_is(group, "name", name)) {
            return group;
        }
    }
    struct doc *group = doc_add_map(groups);
    doc_set_text(group, "name", name);
    doc_set_list(group, "rows");
    doc_set_list(group, "tally");
    return group;
}

static struct doc *add_row(struct doc *group, const struct doc *given)
{
    struct doc *row = doc_add_map(doc_get(group, "rows"));
    doc_update(row, given);
    return row;
}

static void set_duration(struct doc *row, const char *key)
{
    doc_set_text(row, key, format_duration(doc_number(row, key, NAN)).text);
}

static const char *tone_of_agent(const char *state)
{
    if (text_equal(state, "busy") || text_equal(state, "idle")) {
        return text_equal(state, "busy") ? "status-running" : "good";
    }
    return text_starts(state, "drain") ? "warning" : "bad";
}

static void show_machines(struct request_context *context)
{
    struct doc *pools = doc_set_list(context->data, "pools");
    DOC_EACH (agent, doc_get(context->answer, "agents")) {
        struct doc *pool = group_named(pools, doc_text_or(agent, "pool", ""));
        struct doc *row = add_row(pool, agent);
        const char *state = doc_text_or(agent, "state", "");
        doc_set_text(row, "tone", tone_of_agent(state));
        set_duration(row, "seconds");
        double seen = doc_flag(agent, "online") ? NAN : doc_number(agent, "last_seen", NAN);
        doc_set_text(row, "last_seen", format_time(seen).text);
        doc_set_text(row, "age", format_age((double)clock_unix_ms() / 1000 - seen).text);
        struct doc *tally = group_named(doc_get(pool, "tally"), state);
        doc_set_integer(tally, "count", doc_integer(tally, "count", 0) + 1);
        doc_set_text(tally, "tone", tone_of_agent(state));
    }
    context_show(context, 200, "page_machines.html");
}

static void show_queue(struct request_context *context)
{
    struct doc *pools = doc_set_list(context->data, "pools");
    DOC_EACH (job, doc_get(context->answer, "jobs")) {
        struct doc *row = add_row(group_named(pools, doc_text_or(job, "pool", "")), job);
        doc_set_text(row, "tasks", format_count(doc_integer(job, "running", 0), "machine").text);
        set_duration(row, "waited_seconds");
        double start = doc_number(job, "start_seconds", NAN);
        if (start >= SOON_SECONDS) {
            doc_set_format(row, "start", "in ~%s", format_duration(start).text);
        } else if (start >= 0) {
            doc_set_text(row, "start", "soon");
        }
    }
    context_show(context, 200, "page_queue.html");
}

static void add_share(struct doc *group, const struct doc *team, const struct doc *use)
{
    struct doc *row = add_row(group, use);
    double used = doc_number(use, "use_fraction", 0);
    double due = doc_number(use, "share_fraction", 0);
    doc_update_only(row, team, (const char *[]){"team", "share", NULL});
    set_duration(row, "machine_seconds");
    doc_set_text(row, "used", format_percent(used).text);
    doc_set_text(row, "due", format_percent(due).text);
    doc_set_number(row, "used_x", round(1000 * used) / 10);
    doc_set_number(row, "due_x", round(1000 * due) / 10);
}

static void show_usage(struct request_context *context)
{
    struct doc *groups = doc_set_list(context->data, "groups");
    DOC_EACH (team, doc_get(context->answer, "teams")) {
        add_share(group_named(groups, ""), team, team);
        DOC_EACH (pool, doc_get(team, "pools")) {
            add_share(group_named(groups, doc_text_or(pool, "pool", "")), team, pool);
        }
    }
    /* A lone pool would only repeat the whole. */
    if (doc_count(groups) == 2) {
        doc_remove_at(groups, 1);
    }
    static const int64_t DAYS[] = {1, 7, 30, 365};
    struct doc *periods = doc_set_list(context->data, "periods");
    for (size_t at = 0; at < COUNT_OF(DAYS); at++) {
        struct doc *period = doc_add_map(periods);
        doc_set_text(period, "label", format_count(DAYS[at], "day").text);
        doc_set_integer(period, "seconds", DAYS[at] * DAY_SECONDS);
        doc_set_flag(period, "chosen",
                     (double)(DAYS[at] * DAY_SECONDS) ==
                         doc_number(context->answer, "since_seconds", 0));
    }
    context_show(context, 200, "page_usage.html");
}

const struct page LAB_PAGES[] = {
    {"GET", "/culprits", PAGE_READERS, "culprits", show_culprits, "culprits", "Culprits"},
    {"GET", "/machines", PAGE_READERS, "agents", show_machines, "machines", "Machines"},
    {"GET", "/queue", PAGE_READERS, "queue", show_queue, "queue", "Queue"},
    {"GET", "/usage", PAGE_READERS, "usage", show_usage, "usage", "Usage"},
    {0},
};
