#include <math.h>

#include "coordinator/cli/command.h"
#include "coordinator/cli/console.h"
#include "coordinator/report/format.h"
#include "coordinator/results/results.h"

static void print_results(const struct doc *results)
{
    struct grid *grid = grid_new();
    grid_column(grid, "benchmark", GRID_NAME);
    grid_column(grid, "metric", GRID_LEFT);
    grid_column(grid, "value", GRID_RIGHT);
    grid_column(grid, "unit", GRID_LEFT);
    grid_column(grid, "better", GRID_LEFT);
    grid_column(grid, "note", GRID_PROSE);
    DOC_EACH (result, results) {
        grid_cell(grid, doc_text(result, "benchmark"));
        grid_cell(grid, doc_text(result, "metric"));
        if (doc_get(result, "value")) {
            grid_format(grid, "%s", format_number(doc_number(result, "value", NAN)).text);
        } else {
            grid_cell(grid, "failed");
            grid_tint(grid, TINT_BAD);
        }
        grid_cell(grid, doc_text(result, "unit"));
        grid_cell(grid, doc_text(result, "better"));
        grid_cell(grid, doc_text(result, "reason"));
    }
    console_print_grid_take(grid);
}

static int run_read(const struct invocation *invocation, struct error *error)
{
    struct doc *answer = results_read_path(invocation_operand(invocation, 0),
                                           doc_text(invocation->overrides, "format"),
                                           doc_text(invocation->overrides, "better"), error);
    if (!answer) {
        return EXIT_WITH_ERROR;
    }
    if (doc_flag(invocation->flags, "json")) {
        console_print_json(answer);
    } else {
        print_results(doc_get(answer, "results"));
    }
    doc_free(answer);
    return EXIT_DONE;
}

static const struct flag_group READ_FLAGS = {
    .title = "Options",
    .target = FLAGS_OVERRIDES,
    .flags = (const struct flag[]){
        {"format", "FORMAT", "the harness that wrote it", {0}},
        {"better", "WAY", "which way is better, where the format cannot say", {0}},
        {0},
    }};

const struct command READ_COMMAND = {
    .name = "read",
    .operands = "PATH",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "show what is understood from a harness's results",
    .details =
        "PATH is a file, a folder, or - for stdin. The names shown are those that --benchmark "
        "and --metric match.",
    .examples = {"culprit read results.json --format google-benchmark",
                 "go test -bench . | culprit read - --format go"},
    .groups = {&READ_FLAGS, &JSON_FLAGS},
    .run = run_read,
};
