#include "coordinator/search/findings.h"

#include <math.h>

#include "common/memory.h"

/* Two steps cancel if their sizes differ by less than this share of the larger. */
#define CANCELLING_SHARE 0.25

void findings_clear(struct findings *findings)
{
    arena_clear(&findings->arena);
    free(findings->steps);
    free(findings->levels);
    *findings = (struct findings){0};
}

void findings_ask(struct findings *findings, const struct need *need)
{
    if (!findings->need.count) {
        findings->need = *need;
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
           fabs(left_over) < CANCELLING_SHARE * fmax(step->model_size, opposite->model_size);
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
