/* The size of a change, with its interval: between two nodes, or from a confirmation alone. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_EFFECT_H
#define COORDINATOR_ANALYSIS_SEARCH_EFFECT_H

#include "coordinator/analysis/search/fit.h"

/* On each side of a 95 % interval. */
#define EFFECT_INTERVAL_RISK 0.025

/* On the model's scale, where worse is higher. */
struct effect {
    size_t before, after; /* Artifacts. */
    double size, error, dof;
    bool fresh;   /* From confirming launches alone. */
    double won;   /* Of the fresh: how often a launch after was worse than one before, beside it. */
    size_t pairs; /* The fewer of the two sides' launches. */
};

struct effect effect_between(const struct survey *survey, const struct fit *fit, size_t first,
                             size_t last);

/* From the confirmation blocks that have both artifacts. Without any, `pairs` is 0. */
struct effect effect_confirmed(const struct survey *survey, const struct fit *fit, size_t before,
                               size_t after);

/* How far the true size may lie from the estimate on one side, with this chance of lying beyond. */
double effect_margin(const struct effect *effect, double risk);

/* In the series' own unit, with the samples copied into the arena. `series` is left at 0. */
struct search_effect effect_report(const struct effect *effect, struct arena *arena,
                                   const struct survey *survey, const struct fit *fit);

/* The value that lies `size` from `value` on the model's scale. */
double effect_apply(const struct survey *survey, double value, double size);

/* For ends that were dismissed. One interval in twenty excludes zero by chance, so a change in the
 * sought `direction` stands only if it is surely a fair part of what was `expected` (0: nothing).
 */
void effect_discount(struct search_effect *report, int direction, double expected);

/* Calls a change unclear rather than the same, unless its mean is bounded closely enough too. */
void effect_withhold_same(struct search_effect *report, double bound);

#endif
