#include "coordinator/jobs/followup.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/jobs/paired.h"

enum {
    DIAGNOSED_BENCHMARKS = 3 /* Of each culprit. */
};

/* Winning back less than this share of the loss counts as nothing. */
static const double NEGLIGIBLE_SHARE = 0.2;

struct revert {
    struct error error; /* If it could not even be tried. */
    struct commit_id commit;
    struct paired_comparison *paired; /* NULL if it conflicts. */
};

static void free_revert(void *item)
{
    struct revert *revert = item;
    paired_free(revert->paired);
    free(revert);
}

void followup_clear(struct table *reverts)
{
    table_clear(reverts, free_revert);
}

static bool diagnoses_are_done(struct turn *turn, const struct search_verdict *verdict)
{
    /* One list of benchmarks serves all, since a commit may be one culprit and the parent of the
     * next. */
    struct measurements *pool = turn->job->pools;
    size_t *numbers =
        memory_array(verdict->culprit_count * DIAGNOSED_BENCHMARKS + 1, sizeof *numbers);
    size_t count = 0;
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        for (size_t k = 0;
             conclusion_blames(culprit) && k < culprit->effect_count && k < DIAGNOSED_BENCHMARKS;
             k++) {
            numbers[count++] = pool->catalog.series[culprit->effects[k].series].benchmark;
        }
    }
    struct doc *benchmarks = catalog_wanted(&pool->catalog, numbers, count, true);
    bool done = true;
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        const char *sides[] = {culprit->before, culprit->after};
        for (size_t k = 0; conclusion_blames(culprit) && k < COUNT_OF(sides); k++) {
            const struct commit_state *side = measurements_commit(pool, sides[k]);
            if (!side->diagnosis && commit_best(side)) {
                turn_diagnose(turn, pool, sides[k], benchmarks);
                done = false;
            }
        }
    }
    doc_free(benchmarks);
    free(numbers);
    return done;
}

static struct revert *start_revert(const struct planned_job *job,
                                   const struct search_culprit *culprit)
{
    struct measurements *pool = job->pools;
    struct revert *revert = memory_new(sizeof *revert);
    enum history_reversal outcome = HISTORY_CONFLICTS;
    if (!history_revert(job->history, culprit->candidates[0], pool->compare->commit.hex, &outcome,
                        &revert->commit, &revert->error) ||
        outcome == HISTORY_CONFLICTS) {
        return revert;
    }
    size_t series[REVERT_MAX_EFFECTS];
    size_t count = 0;
    for (; count < culprit->effect_count && count < REVERT_MAX_EFFECTS; count++) {
        series[count] = culprit->effects[count].series;
    }
    double ratio = culprit->effects[0].ratio;
    struct paired_terms terms = {
        /* A compare that times out is nothing to measure against. */
        .before = (pool->compare->failure.kind ? pool->baseline : pool->compare)->commit.hex,
        .after = revert->commit.hex,
        .purpose = PURPOSE_REVERT,
        .options = {.seed = (uint64_t)job->spec.seed,
                    .min_effect = ratio > 0 ? expm1(NEGLIGIBLE_SHARE * fabs(log(ratio))) : 0},
        .series = series,
        .series_count = count,
    };
    revert->paired = paired_new(pool, &terms);
    return revert;
}

static bool is_unusable(const struct revert *revert, struct measurements *pool)
{
    const struct commit_state *state = measurements_commit(pool, revert->commit.hex);
    return state->failure.kind && !commit_deserves_retry(state);
}

bool followup_is_done(struct table *reverts, struct turn *turn,
                      const struct search_verdict *verdict)
{
    const struct planned_job *job = turn->job;
    bool done = !job->pools->diagnoses || turn->input->stop || diagnoses_are_done(turn, verdict);
    for (size_t i = 0;
         job->spec.request.options.revert && !job->pools->prebuilt && i < verdict->culprit_count;
         i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        if (!conclusion_blames(culprit) || culprit->effect_count == 0) {
            continue;
        }
        struct revert *revert = table_get(reverts, culprit->candidates[0]);
        if (!revert) {
            revert = start_revert(job, culprit);
            table_put(reverts, culprit->candidates[0], revert);
        }
        if (revert->paired && !is_unusable(revert, job->pools)) {
            /* Without a budget of the user's, the search's time must not count against it. */
            struct compare_budget budget = {
                turn->budget_seconds > 0 ? turn->input->spent_seconds : 0, turn->budget_seconds, 0};
            done &= paired_advance(revert->paired, turn, budget)->finished;
        }
    }
    return done || turn->input->stop;
}

void followup_describe(const struct table *reverts, struct measurements *pool,
                       const struct search_culprit *culprit, struct culprit_facts *facts)
{
    if (!conclusion_blames(culprit)) {
        return;
    }
    const struct observation *before = measurements_commit(pool, culprit->before)->diagnosis;
    const struct observation *after = measurements_commit(pool, culprit->after)->diagnosis;
    if (before && after) {
        facts->diagnoses[0] = before->output ? before->output : "";
        facts->diagnoses[1] = after->output ? after->output : "";
        facts->diagnosis_failed = !before->ok || !after->ok;
    }
    const struct revert *revert = table_get(reverts, culprit->candidates[0]);
    if (!revert) {
        return;
    }
    facts->revert_error = revert->error.message;
    facts->revert = revert->error.kind != ERROR_NONE                 ? REVERT_NOT_POSSIBLE
                    : !revert->paired                                ? REVERT_CONFLICTS
                    : is_unusable(revert, pool)                      ? REVERT_UNBUILDABLE
                    : paired_effect(revert->paired, 0).launches == 0 ? REVERT_NOT_MEASURED
                                                                     : REVERT_MEASURED;
    facts->reverted_count = revert->paired ? paired_row_count(revert->paired) : 0;
    for (size_t row = 0; row < facts->reverted_count; row++) {
        facts->reverted[row] = paired_effect(revert->paired, row);
    }
}
