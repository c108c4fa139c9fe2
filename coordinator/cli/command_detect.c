#include <math.h>

#include "common/memory.h"
#include "coordinator/analysis/detect/detect.h"
#include "coordinator/cli/command.h"
#include "coordinator/cli/console.h"
#include "coordinator/report/format.h"
#include "coordinator/results/results.h"

/* The results around a step, or those of a creep from end to end. */
static struct label plot(const struct trend *trend, const struct detect_change *change)
{
    double values[FORMAT_SPARK_COLUMNS];
    size_t at = change->creep ? change->previous : change->commit;
    for (size_t seen = 0; !change->creep && at > 0 && seen < FORMAT_SPARK_COLUMNS / 2;) {
        seen += !isnan(trend_value(trend, change->series, --at));
    }
    size_t stride = change->creep ? (change->commit - at) / FORMAT_SPARK_COLUMNS + 1 : 1;
    size_t count = 0;
    for (; at < trend->commit_count && count < FORMAT_SPARK_COLUMNS; at += stride) {
        values[count] = trend_value(trend, change->series, at);
        count += !isnan(values[count]);
    }
    return format_spark(values, count);
}

static void print_table(const struct trend *trend, const struct detect_changes *changes)
{
    struct grid *grid = grid_new();
    grid_column(grid, "benchmark", GRID_NAME);
    grid_column(grid, "commit", GRID_LEFT);
    grid_column(grid, "before", GRID_RIGHT);
    grid_column(grid, "after", GRID_RIGHT);
    grid_column(grid, "change", GRID_RIGHT);
    grid_column(grid, "", GRID_LEFT);
    grid_column(grid, "note", GRID_PROSE);
    for (size_t i = 0; i < changes->count; i++) {
        const struct detect_change *change = &changes->items[i];
        const struct trend_series *series = &trend->series[change->series];
        grid_cell(grid, series->benchmark);
        grid_format(grid, "%s", format_commit(trend->commits[change->commit].id).text);
        grid_format(grid, "%s", format_value(change->before, series->unit).text);
        grid_format(grid, "%s",
                    format_value_like(change->after, change->before, series->unit).text);
        grid_format(grid, "%s", format_change(change->after / change->before).text);
        grid_format(grid, "%s", plot(trend, change).text);
        if (change->creep) {
            grid_format(grid, "a creep since %s",
                        format_commit(trend->commits[change->previous].id).text);
        } else {
            grid_cell(grid, change->machine_changed ? "another machine took over" : NULL);
        }
    }
    console_print_grid_take(grid);
}

static void print_json(const struct trend *trend, const struct detect_changes *changes)
{
    struct doc *answer = doc_new_map();
    struct doc *list = doc_set_list(answer, "changes");
    for (size_t i = 0; i < changes->count; i++) {
        const struct detect_change *change = &changes->items[i];
        struct doc *entry = doc_add_map(list);
        doc_set_text(entry, "benchmark", trend->series[change->series].benchmark);
        doc_set_text(entry, "metric", trend->series[change->series].metric);
        doc_set_text(entry, "commit", trend->commits[change->commit].id);
        doc_set_text(entry, "previous", trend->commits[change->previous].id);
        doc_set_number(entry, "before", change->before);
        doc_set_number(entry, "after", change->after);
        doc_set_number(entry, "ratio", change->after / change->before);
        codec_set_flag(entry, "creep", change->creep);
        codec_set_flag(entry, "machine_changed", change->machine_changed);
    }
    console_print_json(answer);
    doc_free(answer);
}

static int run_detect(const struct invocation *invocation, struct error *error)
{
    struct trend trend = {0};
    bool ok = trend_read_path(&trend, invocation_operand(invocation, 0), error);
    struct detect_changes changes = ok ? detect_changes(&trend) : (struct detect_changes){0};
    if (ok && doc_flag(invocation->flags, "json")) {
        print_json(&trend, &changes);
    } else if (changes.count > 0) {
        print_table(&trend, &changes);
    } else if (ok) {
        console_print_line("No change in %zu series over %s.", trend.series_count,
                           format_count((int64_t)trend.commit_count, "commit").text);
    }
    free(changes.items);
    trend_clear(&trend);
    return ok ? EXIT_DONE : EXIT_WITH_ERROR;
}

const struct command DETECT_COMMAND = {
    .name = "detect",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "find the steps in a table of results",
    .details =
        "FILE is CSV whose rows are commits, oldest first: either a `commit` column and a column "
        "for each benchmark, or the columns `commit`, `benchmark` and `value`. It may also be "
        "the data.js of github-action-benchmark, or - for stdin. No repository or lab is needed.",
    .examples = {"culprit detect history.csv"},
    .groups = {&JSON_FLAGS},
    .run = run_detect,
};
