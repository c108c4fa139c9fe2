/* `culprit compare` on 10,000 rows, where launching costs next to nothing. */
#include <math.h>
#include <time.h>

#include "common/clock.h"
#include "common/text.h"
#include "tests/analysis/compare/trial.h"
#include "tests/support/figure.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"

#define MOST_SECONDS 2

enum {
    ROWS = 10000
};

static void add_counts(struct repository *repository, int rows, int slower_one_in)
{
    struct buffer counts = {0};
    for (int row = 0; row < rows; row++) {
        buffer_format(&counts, "Suite.Kernel (size = %d): %d instructions\n", row,
                      1000 + row + (slower_one_in && row % slower_one_in == 0));
    }
    repository_add(repository, (struct change){.files = {{.path = "cost",
                                                          .text = scratch_keep(counts.bytes)}}});
}

/* NaN if the answer lacks rows. */
static double seconds_to_compare(int rows)
{
    const char *name = scratch_keep(text_format("rows-%d", rows));
    struct repository *repository = repository_new(name);
    add_counts(repository, rows, 0);
    add_counts(repository, rows, 10);
    repository_finish(repository);
    double start = clock_steady_seconds();
    shell_must("culprit compare base tip --repo %s --state state " REPOSITORY_RECIPE
               " --json > answer",
               name);
    double seconds = clock_steady_seconds() - start;
    const struct doc *answer = shell_run("cat answer").json;
    return doc_count(doc_get(answer, "effects")) == (size_t)rows ? seconds : NAN;
}

int main(void)
{
    scratch_start();
    figure_note("compare 1,000 exact rows, the whole command", seconds_to_compare(ROWS / 10), "s");
    figure_at_most("compare 10,000 exact rows, the whole command", seconds_to_compare(ROWS),
                   MOST_SECONDS, "s");
    figure_note("compare 100,000 exact rows, the whole command", seconds_to_compare(10 * ROWS),
                "s");

    clock_t start = clock();
    struct trial_world noisy = {.rows = ROWS,
                                .changed_rows = ROWS / 10,
                                .change = 0.05,
                                .noise = 0.02,
                                .budget_seconds = 1e9};
    struct trial trial = trial_run(&noisy, 1);
    figure_at_most("decide 10,000 rows with 2 % noise, statistics only: CPU",
                   trial.out_of_budget ? NAN : (double)(clock() - start) / CLOCKS_PER_SEC,
                   MOST_SECONDS, "s");
    return figure_exit_code();
}
