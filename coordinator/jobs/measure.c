/* A `measure` job: the results of one commit, for its project's history. */
#include <math.h>

#include "common/memory.h"
#include "common/sample.h"
#include "coordinator/jobs/turn.h"

/* Their median shrugs off one outlier. More would not help much: machines wander between commits.
 */
enum {
    LAUNCHES = 3
};

static void conclude(struct turn *turn, const struct measurements *pool)
{
    size_t series_count = pool->catalog.count;
    double(*seen)[LAUNCHES] = memory_array(series_count + 1, sizeof *seen);
    size_t *counts = memory_array(series_count + 1, sizeof *counts);
    const char *host = NULL;
    for (size_t i = 0; i < pool->event_count; i++) {
        const struct sample_block *block = &pool->events[i].block;
        for (size_t k = 0; k < block->sample_count; k++) {
            host = block->host;
            for (size_t at = 0; at < block->column_count; at++) {
                size_t series = block->columns[at];
                if (!isnan(block->samples[k].values[at]) && counts[series] < LAUNCHES) {
                    seen[series][counts[series]++] = block->samples[k].values[at];
                }
            }
        }
    }
    double *values = memory_array(series_count + 1, sizeof *values);
    for (size_t series = 0; series < series_count; series++) {
        values[series] = sample_median(seen[series], counts[series]);
    }
    conclusion_of_measurement(&turn->conclusion, pool->catalog.series, values, series_count, host);
    free(values);
    free(counts);
    free((void *)seen);
}

static void decide(void *state, struct turn *turn)
{
    (void)state;
    struct measurements *pool = turn->job->pools;
    const char *commit = pool->compare->commit.hex;
    bool failed = pool->compare->failure.kind && !commit_deserves_retry(pool->compare);
    if ((failed || pool->catalog.overflowed) && !turn_check_ends(turn, pool, FAILURE_NONE)) {
        return;
    }
    if (pool->compare->successes >= LAUNCHES || turn->input->stop) {
        conclude(turn, pool);
    } else if (turn_ensure_built(turn, pool, commit) &&
               !turn_count_blocks(turn, pool, PURPOSE_CHECK, NULL, NULL)) {
        const char *commits[LAUNCHES] = {commit, commit, commit};
        struct block_request block = {.commits = commits,
                                      .launch_count = LAUNCHES - pool->compare->successes,
                                      .clean = true,
                                      .purpose = PURPOSE_CHECK};
        turn_measure(turn, pool, &block);
    }
    turn->output->progress.stage = pool->compare->clean.count > 0 ? "measuring" : "building";
}

const struct job_planner MEASURE_PLANNER = {.decide = decide};
