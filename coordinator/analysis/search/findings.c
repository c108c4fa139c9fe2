#include "coordinator/analysis/search/findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

void findings_clear(struct findings *findings)
{
    arena_clear(&findings->arena);
    free(findings->steps);
    free(findings->levels);
    *findings = (struct findings){0};
}

void findings_ask(struct findings *findings, const struct action *action)
{
    if (!findings->action.count) {
        findings->action = *action;
    }
}

void findings_add_step(struct findings *findings, const struct findings_step *step)
{
    *MEMORY_APPEND(findings->steps, findings->step_count, findings->step_capacity) = *step;
    if (step->reason == SEARCH_REASON_UNFINISHED) {
        findings->candidates_left += step->count;
        findings->halvings_left += log2(step->count + (step->merge != NULL));
    }
}

/* Whether the other steps that are sought explain more than the pair leaves over. */
static bool cancels(const struct findings *findings, const struct findings_step *opposite,
                    const struct findings_step *step)
{
    double largest_other = 0;
    for (size_t i = 0; i < findings->step_count; i++) {
        const struct findings_step *other = &findings->steps[i];
        if (other != step && other->sought) {
            largest_other = fmax(largest_other, other->model_size);
        }
    }
    double left_over = step->model_size - opposite->model_size;
    return step->sought && largest_other > fmax(0, left_over) &&
           fabs(left_over) < step->via->parameters->cancelling_share *
                                 fmax(step->model_size, opposite->model_size);
}

/* A revert follows its commit, so the nearest earlier step is the likeliest partner. */
static bool is_likelier_partner(const struct findings_step *opposite,
                                const struct findings_step *step, const struct findings_step *best)
{
    double distance = opposite->position - step->position;
    double best_distance = opposite->position - best->position;
    return (distance > 0) != (best_distance > 0) ? distance > 0
                                                 : fabs(distance) < fabs(best_distance);
}

void findings_cancel_steps(struct findings *findings)
{
    for (size_t i = 0; i < findings->step_count; i++) {
        const struct findings_step *opposite = &findings->steps[i];
        if (opposite->sought || opposite->undone_by || opposite->undoes) {
            continue;
        }
        struct findings_step *best = NULL;
        for (size_t k = 0; k < findings->step_count; k++) {
            struct findings_step *step = &findings->steps[k];
            if (cancels(findings, opposite, step) &&
                (!best || is_likelier_partner(opposite, step, best))) {
                best = step;
            }
        }
        if (best) {
            best->sought = false;
            *(best->position < opposite->position ? &best->undone_by : &best->undoes) =
                opposite->after;
        }
    }
}

struct search_effect findings_no_effect(size_t series, enum search_change change)
{
    return (struct search_effect){series, NAN, NAN, NAN, NAN, NAN, .change = change};
}

static const struct dataset_commit *last_candidate(const struct findings_step *step)
{
    return step->merge ? step->merge : step->commits[step->count - 1];
}

/* Zero for steps of different series that are one culprit. */
static int compare_culprits(const struct findings_step *a, const struct findings_step *b)
{
    int order = b->sought - a->sought;
    order = order ? order : (int)a->reason - (int)b->reason;
    order = order ? order : strcmp(a->commits[0]->id, b->commits[0]->id);
    return order ? order : strcmp(last_candidate(a)->id, last_candidate(b)->id);
}

static int larger_first(const struct findings_step *a, const struct findings_step *b)
{
    int order = (a->size < b->size) - (a->size > b->size);
    return order ? order
                 : (a->effect.series > b->effect.series) - (a->effect.series < b->effect.series);
}

static int by_culprit(const void *left, const void *right)
{
    int order = compare_culprits(left, right);
    return order ? order : larger_first(left, right);
}

/* The steps of one culprit, largest first. */
struct group {
    const struct findings_step *steps;
    size_t count;
};

static int by_importance(const void *left, const void *right)
{
    const struct findings_step *a = ((const struct group *)left)->steps;
    const struct findings_step *b = ((const struct group *)right)->steps;
    int order = b->sought - a->sought;
    order = order ? order : larger_first(a, b);
    return order ? order : compare_culprits(a, b);
}

static void name_commits(struct search_culprit *culprit, struct arena *arena,
                         const struct findings_step *step)
{
    const char **candidates = ARENA_ARRAY(arena, const char *, step->count + 1);
    for (size_t i = 0; i < step->count; i++) {
        candidates[culprit->candidate_count++] = step->commits[i]->id;
    }
    if (step->merge) {
        candidates[culprit->candidate_count++] = step->merge->id;
    }
    culprit->candidates = candidates;
    culprit->via_count = step->via->depth;
    const char **via = ARENA_ARRAY(arena, const char *, culprit->via_count);
    for (const struct line *line = step->via; line->outer; line = line->outer) {
        via[line->depth - 1] = line->merge->id;
    }
    culprit->via = via;
}

/* Of timeouts, only their share is known. */
static struct search_effect timeouts_effect(const struct search_effect *found, size_t series)
{
    struct search_effect effect = findings_no_effect(series, found->change);
    effect.slow_before = found->slow_before;
    effect.slow_after = found->slow_after;
    return effect;
}

static struct search_culprit culprit_of(struct group group, struct arena *arena,
                                        const struct dataset *dataset, bool out_of_budget)
{
    const struct findings_step *step = group.steps;
    bool cut_short = step->reason == SEARCH_REASON_UNFINISHED && out_of_budget;
    struct search_culprit culprit = {
        .reason = cut_short ? SEARCH_REASON_BUDGET : step->reason,
        .before = step->before->id,
        .after = step->after->id,
        .effect_count = step->timeouts ? dataset->series_count : group.count,
        .sought = step->sought,
        .support = step->support,
        .undone_by = step->undone_by ? step->undone_by->id : NULL,
        .undoes = step->undoes ? step->undoes->id : NULL,
        .timeouts = step->timeouts,
    };
    name_commits(&culprit, arena, step);
    struct search_effect *effects = ARENA_ARRAY(arena, struct search_effect, culprit.effect_count);
    for (size_t i = 0; i < culprit.effect_count; i++) {
        effects[i] = step->timeouts ? timeouts_effect(&step->effect, i) : group.steps[i].effect;
    }
    culprit.effects = effects;
    return culprit;
}

static void gather_culprits(struct search_verdict *verdict, struct arena *arena,
                            const struct dataset *dataset, const struct findings *findings,
                            size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += findings[i].step_count;
    }
    struct findings_step *steps = ARENA_ARRAY(arena, struct findings_step, total);
    size_t step_count = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < findings[i].step_count; at++) {
            const struct findings_step *step = &findings[i].steps[at];
            if (step->sought || step->reason == SEARCH_REASON_NONE) {
                steps[step_count++] = *step;
            }
        }
    }
    qsort(steps, step_count, sizeof(*steps), by_culprit);

    struct group *groups = ARENA_ARRAY(arena, struct group, step_count);
    for (size_t i = 0; i < step_count; i++) {
        if (i == 0 || compare_culprits(&steps[i - 1], &steps[i]) != 0) {
            groups[verdict->culprit_count++].steps = &steps[i];
        }
        groups[verdict->culprit_count - 1].count++;
    }
    qsort(groups, verdict->culprit_count, sizeof(*groups), by_importance);
    struct search_culprit *culprits =
        ARENA_ARRAY(arena, struct search_culprit, verdict->culprit_count);
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        culprits[i] = culprit_of(groups[i], arena, dataset, verdict->out_of_budget);
    }
    verdict->culprits = culprits;
}

static int by_position(const void *left, const void *right)
{
    double a = ((const struct search_level *)left)->position;
    double b = ((const struct search_level *)right)->position;
    return (a > b) - (a < b);
}

static void gather_levels(struct search_verdict *verdict, struct arena *arena,
                          const struct findings *findings, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += findings[i].level_count;
    }
    struct search_level *levels = ARENA_ARRAY(arena, struct search_level, total);
    for (size_t i = 0; i < count; i++) {
        struct search_level *first = &levels[verdict->level_count];
        for (size_t at = 0; at < findings[i].level_count; at++) {
            levels[verdict->level_count++] = findings[i].levels[at];
        }
        qsort(first, findings[i].level_count, sizeof(*first), by_position);
    }
    verdict->levels = levels;
}

static enum search_status status_of(const struct search_verdict *verdict,
                                    const struct findings *findings, size_t count)
{
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        if (verdict->culprits[i].reason != SEARCH_REASON_NONE) {
            return SEARCH_STATUS_NARROWED;
        }
    }
    bool seen[FINDINGS_STEPS + 1] = {false};
    for (size_t i = 0; i < count; i++) {
        seen[findings[i].outcome] = true;
    }
    if (seen[FINDINGS_STEPS]) {
        return SEARCH_STATUS_FOUND;
    }
    if (seen[FINDINGS_NO_LASTING_STEP] && !seen[FINDINGS_UNDECIDED]) {
        return SEARCH_STATUS_NO_LASTING_STEP;
    }
    return seen[FINDINGS_NOT_REPRODUCED] && !seen[FINDINGS_UNDECIDED] ? SEARCH_STATUS_NOT_REPRODUCED
                                                                      : SEARCH_STATUS_UNDECIDED;
}

void findings_gather(struct search_verdict *verdict, struct arena *arena,
                     const struct dataset *dataset, const struct findings *findings, size_t count,
                     bool timeouts)
{
    gather_culprits(verdict, arena, dataset, findings, count);
    gather_levels(verdict, arena, findings, count);
    verdict->status = status_of(verdict, findings, count);

    struct search_effect *benchmarks =
        ARENA_ARRAY(arena, struct search_effect, dataset->series_count);
    double ruled_out = 0;
    for (size_t i = 0; i < dataset->series_count; i++) {
        benchmarks[i] = timeouts ? timeouts_effect(&findings->overall, i) : findings[i].overall;
    }
    for (size_t i = 0; i < count; i++) {
        verdict->creeps |= findings[i].creeps;
        ruled_out = fmax(ruled_out, findings[i].ruled_out);
        size_t launches = findings[i].compare_launches;
        if (launches && (!verdict->compare_launches || launches < verdict->compare_launches)) {
            verdict->compare_launches = launches;
        }
        const struct search_culprit *first = verdict->culprit_count ? verdict->culprits : NULL;
        if (first && !timeouts ? first->effects[0].series == i : !verdict->host_count) {
            verdict->hosts = findings[i].hosts;
            verdict->host_count = findings[i].host_count;
        }
        verdict->build_spread = fmax(verdict->build_spread, findings[i].build_spread);
    }
    verdict->benchmarks = benchmarks;
    verdict->benchmark_count = dataset->series_count;
    verdict->ruled_out = verdict->status == SEARCH_STATUS_NOT_REPRODUCED ? expm1(ruled_out) : NAN;

    const char **unusable = ARENA_ARRAY(arena, const char *, dataset->unusable_count);
    for (size_t i = 0; i < dataset->unusable_count; i++) {
        const struct dataset_commit *commit = dataset->unusable[i];
        bool builds = commit->clean.artifact || commit->incremental.artifact;
        if (!builds || (commit->unusable && !(timeouts && commit->timed_out))) {
            unusable[verdict->unusable_count++] = commit->id;
        }
    }
    verdict->unusable = unusable;
}
