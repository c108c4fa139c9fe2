#include <math.h>

#include "coordinator/cli/command.h"
#include "coordinator/cli/console.h"
#include "coordinator/config/recipe/recipe.h"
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
    const char *path = doc_text(invocation->flags, "recipe");
    struct doc *file = path ? recipe_read(path, error) : NULL;
    struct doc *recipe =
        file || !path ? recipe_flatten(file, invocation->overrides, "linux", NULL, error) : NULL;
    struct doc *answer =
        recipe ? results_read_path(invocation_operand(invocation, 0), recipe, error) : NULL;
    doc_free(recipe);
    doc_free(file);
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

const struct flag_group READ_FLAGS = {
    .title = "Options",
    .target = FLAGS_OVERRIDES,
    .flags = (const struct flag[]){
        {"format", "FORMAT", "the harness that wrote it", {0}},
        {"pattern", "REGEX", "finds results by its groups name, value and unit; repeats", {0}},
        {"better", "WAY", "which way is better, where the format cannot say", {0}},
        {0},
    }};

static const struct flag_group RECIPE_FILE_FLAGS = {
    .title = "From a recipe",
    .flags = (const struct flag[]){
        {"recipe", "FILE", "take the format, the patterns and the direction from this recipe", {0}},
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
    .groups = {&READ_FLAGS, &RECIPE_FILE_FLAGS, &JSON_FLAGS},
    .run = run_read,
};
