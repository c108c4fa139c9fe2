#include "coordinator/compare/row.h"

#include <math.h>

#include "common/memory.h"

/* The chance that a comparison of equal builds calls any row changed is shared out: first between
 * the rows, then between the looks that each row gets as its pairs grow. The shares of the looks up
 * to PAIRS_MAX add up to about 1. We promise 5 %; the rest is room for t's errors far out in its
 * tails. */
#define FALSE_ALARM 0.025
#define EARLY_LOOKS 8
#define EARLY_LOOK_SHARE 0.1
#define LATE_LOOK_SHARE 0.02

/* The chance allowed for a coarse clock or a benchmark with two modes to pass for a change. */
#define COINCIDENCE 0.01

/* Without a smallest effect, a noisy row is the same once it is known to within this. */
#define DEFAULT_MARGIN 0.02

enum {
    EXACT_PAIRS = 2,
    NOISY_PAIRS = 4,
};

void row_add_value(struct row *row, enum compare_side side, double value)
{
    if (row->seen[side]++ == 0) {
        row->first[side] = value;
    }
    double count = (double)row->seen[side];
    row->mean[side] += value / count - row->mean[side] / count;
    row->varies |= value != row->first[side];
}

void row_add_pair(struct row *row, struct pair pair)
{
    if (row->pair_count < PAIRS_MAX) {
        *MEMORY_APPEND(row->pairs, row->pair_count, row->pair_capacity) = pair;
    }
}

bool row_differs(const struct row *row)
{
    return row->pair_count > 0 &&
           (row->varies || row->first[COMPARE_BEFORE] != row->first[COMPARE_AFTER]);
}

size_t row_pairs_due(const struct row *row)
{
    /* 2, 4, 6, 8, 12, 16, 24, 32, 48, ... */
    size_t due = EXACT_PAIRS;
    for (size_t step = 2; due <= row->judged_pairs; due += step) {
        step = due >= 4 * step ? 2 * step : step;
    }
    return due;
}

/* A row with two equally likely values shows one on each side, n times over, with a chance of
 * 2 / 4^n. That looks just like a change without noise, so no test can be trusted sooner. */
static size_t pairs_for_a_change(const struct row *row, const struct standards *standards)
{
    if (!standards->kind_varies) {
        return row->counted ? EXACT_PAIRS : NOISY_PAIRS;
    }
    return (size_t)ceil(log(2 * (double)standards->rivals / COINCIDENCE) / log(4));
}

static struct estimate estimate_of(const struct row *row, const struct standards *standards)
{
    return row->varies || row->pair_count < EXACT_PAIRS
               ? pairs_estimate(row->pairs, row->pair_count, standards->cache)
               : pairs_exact(row->pairs[0]);
}

static bool is_same(const struct row *row, const struct estimate *estimate,
                    const struct standards *standards, bool last)
{
    bool exact = row->counted && !row->varies && (!row_differs(row) || !standards->kind_varies);
    if (row->pair_count < (exact ? EXACT_PAIRS : NOISY_PAIRS)) {
        return false;
    }
    double margin = standards->min_effect > 0 ? standards->min_effect : DEFAULT_MARGIN;
    bool within = estimate->shift_low > -log1p(margin) && estimate->shift_high < log1p(margin);
    /* Unless small changes are of no interest, a hint of one is worth more launches. */
    bool hint = estimate->shift_low > 0 || estimate->shift_high < 0;
    return within && (standards->min_effect > 0 || !hint || (last && row->varies));
}

static enum compare_change judge(const struct row *row, const struct estimate *estimate,
                                 const struct standards *standards, bool last)
{
    double share = row->looks < EARLY_LOOKS ? EARLY_LOOK_SHARE : LATE_LOOK_SHARE;
    bool shifted = row->pair_count >= pairs_for_a_change(row, standards) &&
                   estimate->p_value <= FALSE_ALARM * share / (double)standards->rivals &&
                   (estimate->shift_low > 0 || estimate->shift_high < 0);
    if (shifted && !(fabs(estimate->ratio - 1) < standards->min_effect)) {
        return (estimate->shift > 0) == row->higher_is_better ? COMPARE_IMPROVEMENT
                                                              : COMPARE_REGRESSION;
    }
    /* Launches made for other rows make a settled row's interval wander; it is only opened again
     * when its estimate itself has left the margin. */
    double margin = fmax(standards->min_effect, DEFAULT_MARGIN);
    bool stays = row->change == COMPARE_SAME && fabs(estimate->shift) < log1p(margin);
    bool small = shifted && !row->varies;
    return stays || small || is_same(row, estimate, standards, last) ? COMPARE_SAME
                                                                     : COMPARE_UNCLEAR;
}

void row_review(struct row *row, const struct standards *standards)
{
    if (row->pair_count < row_pairs_due(row)) {
        return;
    }
    struct estimate estimate = estimate_of(row, standards);
    row->change = judge(row, &estimate, standards, false);
    row->judged_pairs = row->pair_count;
    row->looks += row->pair_count >= pairs_for_a_change(row, standards);
}

struct compare_effect row_effect(const struct row *row, const struct standards *standards)
{
    const size_t *seen = row->seen;
    struct compare_effect effect = {
        .before = seen[COMPARE_BEFORE] ? row->mean[COMPARE_BEFORE] : NAN,
        .after = seen[COMPARE_AFTER] ? row->mean[COMPARE_AFTER] : NAN,
        .ratio = NAN,
        .ratio_low = NAN,
        .ratio_high = NAN,
        .change = seen[COMPARE_BEFORE] && seen[COMPARE_AFTER] ? COMPARE_UNCLEAR : COMPARE_MISSING,
        .launches = seen[COMPARE_BEFORE] + seen[COMPARE_AFTER]};
    if (row->pair_count == 0) {
        return effect;
    }
    struct estimate estimate = estimate_of(row, standards);
    effect.before = estimate.before;
    effect.after = estimate.after;
    effect.ratio = estimate.ratio;
    effect.ratio_low = estimate.ratio_low;
    effect.ratio_high = estimate.ratio_high;
    effect.change = row->change;
    if (row->change == COMPARE_UNCLEAR) {
        /* Pairs that were already judged get no second chance at being called a change. */
        enum compare_change change = judge(row, &estimate, standards, true);
        bool fresh = row->pair_count > row->judged_pairs;
        effect.change = fresh || change == COMPARE_SAME ? change : COMPARE_UNCLEAR;
    }
    return effect;
}
