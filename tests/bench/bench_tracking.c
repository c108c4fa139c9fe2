/* A project with 5,000 benchmarks over 2,000 commits, in a real lab. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/text.h"
#include "coordinator/analysis/detect/detect.h"
#include "coordinator/store/trends.h"
#include "tests/support/figure.h"
#include "tests/support/lab.h"
#include "tests/support/noise.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"

enum {
    BENCHMARKS = 5000,
    COMMITS = 2000,
    WINDOW = 150
};

static struct trend new_trend(const struct repository *repository, int first, int count,
                              struct random *random)
{
    struct trend trend = {0};
    for (size_t i = 0; i < BENCHMARKS; i++) {
        char name[64];
        snprintf(name, sizeof name, "Text.Json.Reader.Case%zu", i);
        trend_find_series(&trend, trend_series_of(name, "ns"), &(double){0});
    }
    for (int number = first; number < first + count; number++) {
        size_t commit = trend_add_commit(&trend, repository_id(repository, number), NULL);
        for (size_t i = 0; i < BENCHMARKS; i++) {
            trend_set(&trend, i, commit, 100 * exp(0.02 * noise_normal(random)));
        }
    }
    return trend;
}

static double page_seconds(const struct doc *pass, const char *path)
{
    return strtod(shell_must("curl -fsS --noproxy '*' -o page -w '%%{time_total}' -H "
                             "'Authorization: Bearer %s' '%s%s'",
                             doc_text(pass, "token"), doc_text(pass, "url"), path),
                  NULL);
}

int main(void)
{
    scratch_start();
    struct repository *repository = repository_with_step("repo", COMMITS, 0);
    struct lab *lab = lab_new("");
    lab_add_project("demo", repository_path(repository),
                    LAB_COST_RECIPE "track: {measure: false}\n");
    struct random random = {1};
    struct error error;
    struct store *store = store_open(scratch_path("lab"), &error);
    struct trend trend = new_trend(repository, 1, COMMITS - 1, &random);
    if (!store ||
        !store_add_trend(store, (struct trend_place){"demo", "recorded"}, &trend, &error) ||
        !store_commit(store, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    store_close(store);
    trend_clear(&trend);

    trend = new_trend(repository, 1, WINDOW, &random);
    double start = clock_steady_seconds();
    free(detect_changes(&trend).items);
    double detecting = clock_steady_seconds() - start;
    trend_clear(&trend);

    lab_serve(lab);
    shell_until("culprit history --benchmark '*Case1' --lab admin.key --json | grep -q points");
    shell_must("seq -f 'Text.Json.Reader.Case%%g: 100 ns' 0 %d >out", BENCHMARKS - 1);
    start = clock_steady_seconds();
    shell_must("culprit record out --format lines --commit %s --lab admin.key",
               repository_id(repository, COMMITS));
    figure_at_most("recording a commit, and detecting", clock_steady_seconds() - start + detecting,
                   2, "s");
    double slowest = 0;
    struct link *link = lab_link("admin");
    for (start = clock_steady_seconds(); clock_steady_seconds() < start + 3;) {
        double asked = clock_steady_seconds();
        lab_ask(link, "about", NULL);
        slowest = fmax(slowest, clock_steady_seconds() - asked);
    }
    figure_at_most("the slowest answer meanwhile", 1000 * slowest, 100, "ms");
    const struct doc *pass = lab_ask(link, "login", json_of("{'token':true}"));
    figure_at_most("/history", page_seconds(pass, "history"), 0.3, "s");
    figure_at_most("/history/series",
                   page_seconds(pass, "history/series?benchmark=Text.Json.Reader.Case7"), 0.3, "s");
    shell_stop(lab->coordinator, SIGTERM);
    figure_at_most("the store",
                   (double)files_status(scratch_path("lab/culprit.db")).size_bytes / 1e6, 400,
                   "MB");
    return figure_exit_code();
}
