/* What the agent adds to a launch and to a task, beside hyperfine on the same command. */
#include <math.h>
#include <signal.h>

#include "common/clock.h"
#include "common/sample.h"
#include "tests/agent/stage.h"
#include "tests/support/figure.h"
#include "tests/support/scratch.h"

#define COMMAND "/bin/true"

enum {
    ROUNDS = 15,
    LAUNCHES = 100,
    TASKS = 100
};

static double ms_since(double start)
{
    return (clock_steady_seconds() - start) * 1000;
}

static double mean_reading_ms(struct stage_result result)
{
    double sum_ns = 0;
    DOC_EACH (launch, result.launches) {
        sum_ns += doc_number(launch, "value", 0);
    }
    return sum_ns / 1e6 / (double)doc_count(result.launches);
}

static void compare_with_hyperfine(const struct doc *build)
{
    struct doc *block = stage_measure_task(build, NULL, COMMAND, json_of("{'meter': 'wall'}"));
    while (doc_count(doc_get(block, "order")) < LAUNCHES) {
        doc_add_take(doc_get(block, "order"), doc_new_integer(0));
    }
    double reading[ROUNDS];
    double peer_reading[ROUNDS];
    double added[ROUNDS];
    double peer_added[ROUNDS];
    /* In turns, so that both meet the same machine. */
    for (int round = 0; round < ROUNDS; round++) {
        double start = clock_steady_seconds();
        const struct doc *peer =
            shell_run("hyperfine -N --runs %d --style none --export-json peer.json " COMMAND
                      " >&2; cat peer.json",
                      LAUNCHES)
                .json;
        peer_reading[round] = 1000 * doc_number(doc_at(doc_get(peer, "results"), 0), "mean", 0);
        peer_added[round] = ms_since(start) / LAUNCHES - peer_reading[round];

        start = clock_steady_seconds();
        reading[round] = mean_reading_ms(stage_perform(block));
        added[round] = ms_since(start) / LAUNCHES - fmin(reading[round], peer_reading[round]);
    }
    figure_note("`" COMMAND "` as hyperfine reads it", sample_median(peer_reading, ROUNDS), "ms");
    figure_note("`" COMMAND "` as the agent reads it", sample_median(reading, ROUNDS), "ms");
    figure_note("time that hyperfine adds to a launch", sample_median(peer_added, ROUNDS), "ms");
    figure_at_most("time that the agent adds to a launch", sample_median(added, ROUNDS), 3, "ms");
}

static void time_small_tasks(const struct doc *build)
{
    const struct doc *task = stage_measure_task(build, NULL, COMMAND, NULL);
    double took[TASKS];
    for (int at = 0; at < TASKS; at++) {
        double start = clock_steady_seconds();
        stage_perform(task);
        took[at] = ms_since(start);
    }
    figure_note("a task of one launch, there and back", sample_median(took, TASKS), "ms");
}

int main(void)
{
    scratch_start();
    const char *commit = stage_commit("echo 1 >source");
    double start = clock_steady_seconds();
    struct child agent = stage_start("", "");
    stage_await("next");
    figure_note("from the agent's start to its first request", ms_since(start), "ms");
    const struct doc *build = stage_build(commit, NULL, NULL);
    compare_with_hyperfine(build);
    time_small_tasks(build);
    shell_stop(agent, SIGKILL);
    return figure_exit_code();
}
