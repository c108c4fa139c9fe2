/* A `check` job: builds and launches each end once, and says what a search would cost. */
#include <math.h>

#include "common/memory.h"
#include "coordinator/jobs/profiling.h"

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

/* The series that has changed most in the direction sought. False if none has. */
static bool find_worst(const struct turn *turn, const double *before, const double *after,
                       struct profiled_step *step)
{
    const struct measurements *pool = turn->job->pools;
    double worst = 0;
    for (size_t i = 0; i < pool->catalog.count; i++) {
        bool rises = pool->catalog.series[i].higher_is_better ==
                     turn->job->spec.request.options.improvements;
        double size = (rises ? 1 : -1) * log(after[i] / before[i]);
        if (size > worst && isfinite(size)) {
            worst = size;
            *step = (struct profiled_step){
                {pool->baseline->commit.hex, pool->compare->commit.hex}, i, after[i] / before[i]};
        }
    }
    return worst > 0;
}

static void list_likeliest(struct turn *turn, const struct search_line *line)
{
    struct weigher *weigher = weigher_new(turn->job);
    const char **commits = memory_array(line->count, sizeof *commits);
    for (size_t i = 1; i < line->count; i++) {
        commits[i - 1] = line->commits[i].id;
    }
    if (weigher) {
        weigher_add_line(weigher, line);
        weigher_list(weigher, commits, line->count - 1, &turn->conclusion, turn->conclusion.report);
    }
    free(commits);
    weigher_free(weigher);
}

/* `line` is empty if the ends need not be a range. */
static void conclude(struct turn *turn, struct measurements *pool, const struct search_line *line)
{
    size_t candidates = line->count ? line->count - 1 : 0;
    double *before = read_end(pool, pool->baseline);
    double *after = read_end(pool, pool->compare);
    struct profiled_step step;
    if (candidates > 1 && find_worst(turn, before, after, &step) &&
        !profiling_is_done(turn, pool, &step, PROFILE_TO_LIST, candidates)) {
        turn->output->progress.stage = "profiling the ends";
    } else {
        struct pool_facts facts = turn_pool_facts(turn, pool);
        struct search_estimate cost =
            search_estimate(candidates, pool->build_seconds, pool->launch_seconds);
        conclusion_of_check(&turn->conclusion, &facts, before, after, candidates,
                            candidates ? &cost : NULL);
        if (candidates > 1) {
            list_likeliest(turn, line);
        }
        pool_facts_clear(&facts);
    }
    free(after);
    free(before);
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
    if (built && !turn_count_blocks(turn, pool, PURPOSE_CHECK, NULL, NULL)) {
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
        !turn->job->spec.request.options.compares && (measured || turn->input->spent_seconds == 0);
    struct search_line line = {0};
    if ((walks && !turn_range(turn, &line)) || !turn_check_ends(turn, pool, FAILURE_NONE)) {
        return;
    }
    if (measured || turn->input->stop) {
        conclude(turn, pool, &line);
    } else {
        launch_missing_ends(turn, pool);
    }
}

const struct job_planner CHECK_PLANNER = {.decide = decide};
