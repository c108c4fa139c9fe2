/* The commands about a project's history and its regressions. */
#include <inttypes.h>
#include <math.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/session.h"
#include "coordinator/history/workspace.h"
#include "coordinator/report/format.h"
#include "coordinator/report/regression.h"
#include "coordinator/results/results.h"
#include "coordinator/results/trend.h"

enum {
    RESULTS_PER_REQUEST = 50000
};

static const struct flag_group PROJECT_FLAGS = {
    .title = "Which",
    .flags = (const struct flag[]){
        {"project", "NAME", "one of the lab's projects", {.check = schema_check_name}},
        {0},
    }};

static struct doc *question_of(const struct invocation *invocation)
{
    struct doc *question = doc_new_map();
    doc_update_only(
        question, invocation->flags,
        (const char *const[]){"project", "pool", "benchmark", "metric", "limit", "note", NULL});
    return question;
}

static int finish_take(const struct invocation *invocation, struct doc *answer,
                       void (*print)(const struct doc *answer))
{
    if (answer && doc_flag(invocation->flags, "json")) {
        console_print_json(answer);
    } else if (answer) {
        print(answer);
    }
    int code = answer ? EXIT_DONE : EXIT_WITH_ERROR;
    doc_free(answer);
    return code;
}

/* Asks for page after page, and joins their `list`. `cursor` is the key that takes `next`. */
static struct doc *ask_all_take(const struct invocation *invocation, const char *type,
                                struct doc *question, const char *list, const char *cursor,
                                struct error *error)
{
    struct doc *all = session_ask_lab(invocation, type, question, error);
    while (doc_get(all, "next")) {
        doc_set(question, cursor, doc_get(all, "next"));
        struct doc *page = session_ask_lab(invocation, type, question, error);
        DOC_EACH (item, doc_get(page, list)) {
            doc_add(doc_get(all, list), item);
        }
        if (doc_get(page, "commits")) {
            doc_update(doc_get(all, "commits"), doc_get(page, "commits"));
        }
        doc_remove(all, "next");
        doc_update_only(all, page, (const char *const[]){"next", NULL});
        if (!page) {
            doc_free(all);
            all = NULL;
        }
        doc_free(page);
    }
    doc_free(question);
    return all;
}

/* record */

static bool read_one_commit(const struct invocation *invocation, struct trend *trend,
                            struct error *error)
{
    const char *revision = doc_text(invocation->flags, "commit");
    struct workspace *workspace = workspace_open(".", error);
    struct commit_id id;
    bool is_ours = workspace && workspace_resolve(workspace, revision, &id, error);
    workspace_free(workspace);
    struct doc *read =
        results_read_path(invocation_operand(invocation, 0), invocation->overrides, error);
    bool ok =
        read && trend_add_results(trend, trend_add_commit(trend, is_ours ? id.hex : revision, NULL),
                                  doc_get(read, "results"), error);
    doc_free(read);
    return ok;
}

static struct doc *send_trend(const struct invocation *invocation, const struct trend *trend,
                              struct error *error)
{
    struct doc *total = NULL;
    for (size_t at = 0; at < trend->commit_count;) {
        struct doc *question = question_of(invocation);
        struct doc *commits = doc_set_list(question, "commits");
        for (size_t results = 0;
             at < trend->commit_count &&
             (results == 0 || results + trend->series_count < RESULTS_PER_REQUEST);
             at++) {
            struct doc *entry = doc_add_map(commits);
            doc_set_text(entry, "commit", trend->commits[at].id);
            doc_set_text(entry, "machine",
                         doc_text_or(invocation->flags, "machine", trend->commits[at].machine));
            doc_set_take(entry, "results", trend_results(trend, at));
            results += trend->series_count + 1;
        }
        struct doc *answer = session_ask_lab(invocation, "record", question, error);
        doc_free(question);
        if (!answer) {
            doc_free(total);
            return NULL;
        }
        doc_set_integer(answer, "commits",
                        doc_integer(answer, "commits", 0) + doc_integer(total, "commits", 0));
        doc_set_integer(answer, "series", (int64_t)trend->series_count);
        for (const char *const *key = (const char *const[]){"unknown", "off_branch", NULL}; *key;
             key++) {
            DOC_EACH (commit, doc_get(total, *key)) {
                doc_add(doc_get(answer, *key), commit);
            }
        }
        doc_free(total);
        total = answer;
    }
    return total;
}

static void print_recorded(const struct doc *answer)
{
    console_print_line("Recorded %" PRId64 " series at %s, under %s.",
                       doc_integer(answer, "series", 0),
                       format_count(doc_integer(answer, "commits", 0), "commit").text,
                       doc_text_or(answer, "pool", ""));
    const struct doc *unknown = doc_get(answer, "unknown");
    if (doc_count(unknown) > 0) {
        console_warn("left out %s that the repository lacks, such as %s",
                     format_count((int64_t)doc_count(unknown), "commit").text,
                     doc_as_text(doc_at(unknown, 0)));
    }
    if (doc_count(doc_get(answer, "off_branch")) > 0) {
        console_warn(
            "%s will not show until on the first-parent line of the project's branch",
            format_count((int64_t)doc_count(doc_get(answer, "off_branch")), "commit").text);
    }
}

static int run_record(const struct invocation *invocation, struct error *error)
{
    struct trend trend = {0};
    bool one = doc_get(invocation->flags, "commit");
    bool ok = one ? read_one_commit(invocation, &trend, error)
              : doc_count(invocation->overrides) > 0
                  ? error_set(error, ERROR_INPUT, "say with --commit which commit was measured")
                  : trend_read_path(&trend, invocation_operand(invocation, 0), error);
    struct doc *answer = ok ? send_trend(invocation, &trend, error) : NULL;
    trend_clear(&trend);
    return finish_take(invocation, answer, print_recorded);
}

static const struct flag_group RECORD_FLAGS = {
    .title = "Which",
    .flags = (const struct flag[]){
        {"commit", "REVISION", "the commit that was measured", {0}},
        {"pool",
         "NAME",
         "what to file the results under (default: recorded)",
         {.check = schema_check_name}},
        {"machine", "NAME", "what measured them, if several machines take turns", {0}},
        {0},
    }};

const struct command RECORD_COMMAND = {
    .name = "record",
    .operands = "PATH",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "add results that were measured elsewhere to a project's history",
    .details =
        "With --commit, PATH holds a harness's results. Without it, PATH is a whole history: the "
        "data.js of github-action-benchmark, or CSV as for `culprit detect`. What is sent twice is "
        "stored once.",
    .examples = {"culprit record out.json --format google-benchmark --commit HEAD --project widget",
                 "culprit record dev/bench/data.js --project widget"},
    .groups = {&READ_FLAGS, &PROJECT_FLAGS, &RECORD_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_record,
};

/* history */

static void print_history(const struct doc *answer)
{
    struct grid *grid = grid_new();
    grid_column(grid, "benchmark", GRID_NAME);
    grid_column(grid, "metric", GRID_LEFT);
    grid_column(grid, "pool", GRID_LEFT);
    grid_column(grid, "latest", GRID_RIGHT);
    grid_column(grid, "at", GRID_LEFT);
    grid_column(grid, "", GRID_LEFT);
    DOC_EACH (series, doc_get(answer, "series")) {
        const struct doc *points = doc_get(series, "points");
        const struct doc *latest = doc_at(points, doc_count(points) - 1);
        double values[FORMAT_SPARK_COLUMNS];
        size_t count = doc_count(points) < COUNT_OF(values) ? doc_count(points) : COUNT_OF(values);
        for (size_t i = 0; i < count; i++) {
            values[i] =
                doc_number(doc_at(points, (i + 1) * doc_count(points) / count - 1), "value", NAN);
        }
        grid_cell(grid, doc_text(series, "benchmark"));
        grid_cell(grid, doc_text(series, "metric"));
        grid_cell(grid, doc_text(series, "pool"));
        grid_format(
            grid, "%s",
            format_value(doc_number(latest, "value", NAN), doc_text_or(series, "unit", "")).text);
        grid_format(grid, "%s", format_commit(doc_text_or(latest, "commit", "")).text);
        grid_format(grid, "%s", format_spark(values, count).text);
    }
    if (doc_count(doc_get(answer, "series")) > 0) {
        console_print_grid_take(grid);
    } else {
        grid_free(grid);
        console_note(
            "No results. They come from `track` in the project, or from `culprit record`.");
    }
}

static int run_history(const struct invocation *invocation, struct error *error)
{
    return finish_take(
        invocation,
        ask_all_take(invocation, "history", question_of(invocation), "series", "after", error),
        print_history);
}

static const struct flag_group HISTORY_FLAGS = {
    .title = "Which",
    .flags = (const struct flag[]){
        {"benchmark", "GLOB", "only these benchmarks", {0}},
        {"metric", "GLOB", "only these metrics", {0}},
        {"pool", "POOL", "only this pool", {0}},
        {"limit",
         "N",
         "the latest N commits that have results (default: 100)",
         {.type = FIELD_COUNT, .least = 1, .most = 20000}},
        {0},
    }};

const struct command HISTORY_COMMAND = {
    .name = "history",
    .summary = "show a project's results over its commits",
    .examples = {"culprit history --project widget --benchmark 'parse*'"},
    .groups = {&PROJECT_FLAGS, &HISTORY_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_history,
};

/* regressions and triage */

static void print_regressions(const struct doc *answer)
{
    if (doc_count(doc_get(answer, "regressions")) == 0) {
        console_note("No regressions.");
        return;
    }
    struct grid *grid = grid_new();
    grid_column(grid, "id", GRID_RIGHT);
    grid_column(grid, "state", GRID_LEFT);
    grid_column(grid, "project", GRID_LEFT);
    grid_column(grid, "what", GRID_NAME);
    grid_column(grid, "job", GRID_RIGHT);
    grid_column(grid, "note", GRID_PROSE);
    DOC_EACH (regression, doc_get(answer, "regressions")) {
        const struct doc *events = doc_get(regression, "events");
        bool is_open = doc_text_is(regression, "state", "open");
        char *headline = regression_headline(regression);
        grid_format(grid, "%" PRId64, doc_integer(regression, "id", 0));
        grid_cell(grid, doc_text(regression, "state"));
        grid_tint(grid, is_open ? TINT_BAD : TINT_NONE);
        grid_cell(grid, doc_text(regression, "project"));
        grid_cell(grid, headline);
        grid_format(grid, "%" PRId64, doc_integer(regression, "job", 0));
        grid_cell(grid, is_open ? doc_text(regression, "title")
                                : doc_text(doc_at(events, doc_count(events) - 1), "note"));
        free(headline);
    }
    console_print_grid_take(grid);
}

static int run_regressions(const struct invocation *invocation, struct error *error)
{
    struct doc *question = question_of(invocation);
    doc_set(question, "state", doc_get(invocation->flags, "only"));
    return finish_take(
        invocation,
        ask_all_take(invocation, "regressions", question, "regressions", "before", error),
        print_regressions);
}

static const struct flag_group STATE_FLAGS = {
    .title = "Which",
    .flags = (const struct flag[]){
        {"only", "STATE", "suspected, open, accepted, fixed or dismissed", {0}},
        {0},
    }};

const struct command REGRESSIONS_COMMAND = {
    .name = "regressions",
    .summary = "list the regressions that have been found, and their states",
    .examples = {"culprit regressions --project widget --only open"},
    .groups = {&PROJECT_FLAGS, &STATE_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_regressions,
};

static void print_triaged(const struct doc *regression)
{
    console_print_line("Regression %" PRId64 " is %s.", doc_integer(regression, "id", 0),
                       doc_text_or(regression, "state", ""));
}

static int run_triage(const struct invocation *invocation, struct error *error)
{
    int64_t id = 0;
    if (!quantity_parse_count(invocation_operand(invocation, 0), 1, INT32_MAX, &id, error)) {
        return EXIT_WITH_ERROR;
    }
    struct doc *question = question_of(invocation);
    char *state = text_lower_case(invocation_operand(invocation, 1));
    doc_set_integer(question, "regression", id);
    doc_set_text(question, "state", state);
    struct doc *answer = session_ask_lab(invocation, "triage", question, error);
    free(state);
    doc_free(question);
    return finish_take(invocation, answer, print_triaged);
}

static const struct flag_group NOTE_FLAGS = {
    .title = "Options",
    .flags = (const struct flag[]){
        {"note", "TEXT", "why; it is kept with your name", {0}},
        {0},
    }};

const struct command TRIAGE_COMMAND = {
    .name = "triage",
    .operands = "ID open|accepted|dismissed",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "change the state of a regression",
    .examples = {"culprit triage 4 accepted --note 'the price of a security fix'"},
    .groups = {&NOTE_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_triage,
};
