/* A `compare` job: a paired comparison of the ends on each pool. */
#include <math.h>

#include "common/memory.h"
#include "coordinator/jobs/paired.h"
#include "coordinator/jobs/profiling.h"

struct compare_job {
    struct paired_comparison **pools;
    size_t pool_count;
};

static void clear(void *state)
{
    struct compare_job *compare = state;
    for (size_t i = 0; i < compare->pool_count; i++) {
        paired_free(compare->pools[i]);
    }
    free(compare->pools);
}

static void start(struct compare_job *compare, const struct planned_job *job)
{
    compare->pool_count = job->pool_count;
    compare->pools = memory_array(job->pool_count, sizeof *compare->pools);
    for (size_t i = 0; i < job->pool_count; i++) {
        struct paired_terms terms = {
            .before = job->pools[i].baseline->commit.hex,
            .after = job->pools[i].compare->commit.hex,
            .purpose = PURPOSE_COMPARISON,
            .options = {.seed = (uint64_t)job->spec.seed + i,
                        .min_effect = job->spec.request.options.min_effect,
                        .pool_count = job->pool_count},
        };
        compare->pools[i] = paired_new(&job->pools[i], &terms);
    }
}

static void conclude(const struct compare_job *compare, struct turn *turn, bool out_of_budget)
{
    struct comparison_facts *facts = memory_array(compare->pool_count, sizeof *facts);
    for (size_t i = 0; i < compare->pool_count; i++) {
        const struct paired_comparison *paired = compare->pools[i];
        facts[i].pool = turn_pool_facts(turn, &turn->job->pools[i]);
        facts[i].evidence = paired_evidence(paired);
        facts[i].effect_count = paired_row_count(paired);
        facts[i].effects = memory_array(facts[i].effect_count + 1, sizeof *facts[i].effects);
        for (size_t row = 0; row < facts[i].effect_count; row++) {
            facts[i].effects[row] = paired_effect(paired, row);
        }
    }
    conclusion_of_comparison(&turn->conclusion, facts, compare->pool_count, out_of_budget);
    for (size_t i = 0; i < compare->pool_count; i++) {
        pool_facts_clear(&facts[i].pool);
        free(facts[i].effects);
    }
    free(facts);
}

/* NULL if nothing got worse; otherwise the pool of the step. */
static struct measurements *largest_regression(const struct compare_job *compare,
                                               const struct planned_job *job,
                                               struct profiled_step *step)
{
    struct measurements *found = NULL;
    for (size_t i = 0; i < compare->pool_count; i++) {
        struct measurements *pool = &job->pools[i];
        for (size_t row = 0; row < paired_row_count(compare->pools[i]); row++) {
            struct compare_effect effect = paired_effect(compare->pools[i], row);
            if (effect.change == COMPARE_REGRESSION &&
                (!found || fabs(log(effect.ratio)) > fabs(log(step->ratio)))) {
                *step = (struct profiled_step){
                    {pool->baseline->commit.hex, pool->compare->commit.hex}, row, effect.ratio};
                found = pool;
            }
        }
    }
    return found;
}

static void decide(void *state, struct turn *turn)
{
    struct compare_job *compare = state;
    if (!compare->pools) {
        start(compare, turn->job);
    }
    bool finished = true;
    bool out_of_budget = false;
    struct job_progress progress = {.stage = "building"};
    for (size_t i = 0; i < compare->pool_count; i++) {
        const struct measurements *pool = &turn->job->pools[i];
        if (!turn_check_ends(turn, pool, FAILURE_NO_VALUES)) {
            return;
        }
        /* The user's budget is for all pools together; the default is for each. */
        struct compare_budget budget = {turn->budget_seconds > 0 ? turn->input->spent_seconds
                                                                 : pool->spent_seconds,
                                        turn->budget_seconds, 0};
        const struct compare_decision *decision = paired_advance(compare->pools[i], turn, budget);
        finished &= decision->finished;
        out_of_budget |= decision->out_of_budget;
        if (pool->baseline->clean.count > 0 && pool->compare->clean.count > 0) {
            progress.stage = "measuring";
        }
        double machines = fmax(1, fmin((double)turn->width,
                                       (double)doc_count(doc_get(turn->input->hosts, pool->name))));
        progress.seconds_left = fmax(progress.seconds_left, decision->seconds_left / machines);
        progress.fraction += decision->fraction_done / (double)compare->pool_count;
    }
    turn->output->progress = progress;
    struct profiled_step step;
    struct measurements *worst = finished && turn->job->spec.request.options.explain
                                     ? largest_regression(compare, turn->job, &step)
                                     : NULL;
    if (worst && !profiling_is_done(turn, worst, &step, PROFILE_TO_EXPLAIN, 0)) {
        turn->output->progress.stage = "profiling";
    } else if (finished || turn->input->stop) {
        conclude(compare, turn, out_of_budget);
    }
    if (worst && turn->conclusion.report) {
        profiling_explain(turn, worst, &step, false, turn->conclusion.report);
    }
}

const struct job_planner COMPARE_PLANNER = {sizeof(struct compare_job), clear, decide};
