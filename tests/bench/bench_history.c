/* Whole jobs on long histories and on many benchmarks, with builds and launches that cost nothing.
 */
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/text.h"
#include "tests/support/figure.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"

enum {
    COMMITS = 100000,
    BENCHMARKS = 5000,
    BRANCH_COMMITS = 3,
};

/* Notes the time, and the peak memory of the coordinator, which is among its ancestors. */
static const char BUILD[] = "#!/bin/sh\ncd \"${0%/*}\"\ndate +%s%3N >>started\nid=$PPID\n"
                            "until grep -q local-coordinator /proc/$id/cmdline; do\n"
                            "    id=$(awk '/^PPid/ { print $2 }' /proc/$id/status)\n"
                            "    [ \"$id\" -gt 1 ] || exit 1\ndone\n"
                            "awk '/^VmHWM/ { print $2 }' /proc/$id/status >peak\n";

static const char *costs(int benchmarks, int nanoseconds)
{
    struct buffer text = {0};
    for (int i = 0; i < benchmarks; i++) {
        buffer_format(&text, "work %d: %d ns\n", i, nanoseconds);
    }
    return scratch_keep(buffer_release(&text));
}

/* Every tenth commit is a merge. The slow commit is on a branch, two thirds along. */
static struct repository *make_history(int commits, int benchmarks, int *guilty)
{
    struct repository *repository =
        repository_new(scratch_keep(text_format("repo-%d-%d", commits, benchmarks)));
    int last = repository_write(repository, "cost", costs(benchmarks, 100));
    *guilty = 0;
    while (last < commits) {
        int trunk = repository_add_notes(repository, 6);
        struct change_file file = {"side", "text", NULL};
        if (!*guilty && last > commits * 2 / 3) {
            file = (struct change_file){"cost", costs(benchmarks, 150), NULL};
            *guilty = trunk + 1;
        }
        repository_add(repository, (struct change){.parent = trunk - 3, .files = {file}});
        int branch = repository_add_notes(repository, BRANCH_COMMITS - 1);
        last = repository_add(repository,
                              (struct change){.parent = trunk, .merged = branch, .files = {file}});
    }
    repository_finish(repository);
    return repository;
}

struct timing {
    double first_build_seconds, seconds, peak_megabytes;
};

static struct timing bisect(const struct repository *repository, int guilty)
{
    scratch_write("started", "");
    int64_t start_ms = clock_unix_ms();
    struct outcome outcome =
        shell_run("culprit bisect base tip --repo '%s' --state '%s.state' --json --build '%s' %s",
                  repository_path(repository), repository_path(repository), scratch_path("build"),
                  REPOSITORY_RECIPE);
    struct timing timing = {.seconds = (double)(clock_unix_ms() - start_ms) / 1000};
    if (!doc_text_is(doc_at(doc_get(outcome.json, "culprits"), 0), "commit",
                     repository_id(repository, guilty))) {
        fprintf(stderr, "the culprit was not found: %.2000s%.2000s\n", outcome.out, outcome.err);
        exit(1);
    }
    timing.first_build_seconds =
        (strtod(shell_must("head -n 1 started"), NULL) - (double)start_ms) / 1000;
    timing.peak_megabytes = strtod(shell_must("cat peak"), NULL) / 1024;
    return timing;
}

static struct timing time_job(int commits, int benchmarks)
{
    int guilty = 0;
    const struct repository *repository = make_history(commits, benchmarks, &guilty);
    return bisect(repository, guilty);
}

int main(void)
{
    scratch_start();
    scratch_write("build", BUILD);

    int guilty = 0;
    const struct repository *usual = make_history(300, 1, &guilty);
    figure_note("300 commits: the whole job", bisect(usual, guilty).seconds, "s");
    figure_at_most("300 commits: the same job again, builds cached", bisect(usual, guilty).seconds,
                   1, "s");

    struct timing shorter = time_job(COMMITS / 10, 1);
    struct timing longer = time_job(COMMITS, 1);
    figure_at_most("100,000 commits: until the first build", longer.first_build_seconds, 2, "s");
    figure_at_most("100,000 commits: the coordinator's peak memory", longer.peak_megabytes, 200,
                   "MB");
    figure_note("100,000 commits: the whole job", longer.seconds, "s");
    figure_at_most("ten times the commits", longer.seconds / shorter.seconds, 11, "times");

    struct timing fewer = time_job(300, BENCHMARKS / 10);
    struct timing more = time_job(300, BENCHMARKS);
    figure_note("5,000 benchmarks: the whole job", more.seconds, "s");
    figure_at_most("ten times the benchmarks", more.seconds / fewer.seconds, 11, "times");
    return figure_exit_code();
}
