/* A `check` job: builds and launches each end once, and says what a search would cost. */
#include <math.h>

#include "common/memory.h"
#include "coordinator/jobs/turn.h"

/* Each series' latest value at this end. The caller frees them. */
static double *read_end(const struct measurements *pool, const struct commit_state *end)
{
    double *values = memory_array(pool->catalog.count + 1, sizeof *values);
    for (size_t i = 0; i < pool->catalog.count; i++) {
        values[i] = NAN;
    }
    for (size_t i = 0; i < pool->event_count; i++) {
        const struct sample_block *block = &pool->events[i].block;
        for (size_t k = 0; k < block->sample_count; k++) {
            const struct sample *sample = &block->samples[k];
            for (size_t at = 0; sample->state == end && at < block->column_count; at++) {
                values[block->columns[at]] = sample->values[at];
            }
        }
    }
    return values;
}

/* `candidates` is 0 if the ends need not be a range. */
static void conclude(struct turn *turn, const struct measurements *pool, size_t candidates)
{
    struct pool_facts facts = turn_pool_facts(turn, pool);
    double *before = read_end(pool, pool->baseline);
    double *after = read_end(pool, pool->compare);
    struct search_estimate cost =
        search_estimate(candidates, pool->build_seconds, pool->launch_seconds);
    conclusion_of_check(&turn->conclusion, &facts, before, after, candidates,
                        candidates ? &cost : NULL);
    free(after);
    free(before);
    pool_facts_clear(&facts);
}

static void launch_missing_ends(struct turn *turn, struct measurements *pool)
{
    const struct commit_state *ends[] = {pool->baseline, pool->compare};
    const char *commits[COUNT_OF(ends)];
    struct block_request block = {.commits = commits, .clean = true, .purpose = PURPOSE_CHECK};
    bool built = true;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        built &= turn_ensure_built(turn, pool, ends[i]->commit.hex);
        if (!ends[i]->measured) {
            commits[block.launch_count++] = ends[i]->commit.hex;
        }
    }
    if (built && !turn_is_measuring(turn, pool, PURPOSE_CHECK)) {
        turn_measure(turn, pool, &block);
    }
    turn->output->progress.stage = built ? "launching the ends" : "building the ends";
}

static void decide(void *state, struct turn *turn)
{
    (void)state;
    struct measurements *pool = turn->job->pools;
    bool measured = pool->baseline->measured && pool->compare->measured;
    /* The range is walked to refuse a bad one before any build, and then only to count it. */
    bool walks =
        !turn->job->request.options.compares && (measured || turn->input->spent_seconds == 0);
    struct search_line line = {0};
    if ((walks && !turn_range(turn, &line)) || !turn_check_ends(turn, pool, FAILURE_NONE)) {
        return;
    }
    if (measured || turn->input->stop) {
        conclude(turn, pool, walks ? line.count - 1 : 0);
    } else {
        launch_missing_ends(turn, pool);
    }
}

const struct job_planner CHECK_PLANNER = {.decide = decide};
