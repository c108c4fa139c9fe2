#include "coordinator/analysis/compare/row.h"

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

/* The test of the mean gets this much of a look's share on top. Under plain noise the two tests
 * mostly agree, so together they use little more than one. */
#define MEAN_TEST_SHARE 0.5

/* The chance that some row of equal builds is taken for suspect, and the most for one row. */
#define SUSPECT_CHANCE 0.5
#define SUSPECT_ROW_CHANCE 0.05

#define CONFIRMING_ODDS 50.0
#define REFUTING_ODDS 0.1
/* A row whose builds disagree shows that offsets exist here, which the odds held for open. The
 * weight was chosen in the simulation: 1 gave 9 % of false alarms, and 3 gave 4 %. */
#define RIVAL_WEIGHT 3

enum {
    EXACT_PAIRS = 2,
    NOISY_PAIRS = 4,
    MEAN_TEST_PAIRS = 12,
    LEAST_ROUND_PAIRS = 8,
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

static struct estimate estimate_of(const struct row *row, bool mean, size_t from, size_t count,
                                   const struct standards *standards)
{
    if (!row->varies && count >= EXACT_PAIRS) {
        return pairs_exact(row->pairs[from]);
    }
    return (mean ? pairs_estimate_mean : pairs_estimate)(row->pairs + from, count,
                                                         standards->cache);
}

static bool is_change(enum compare_change change)
{
    return change == COMPARE_REGRESSION || change == COMPARE_IMPROVEMENT;
}

static bool excludes_zero(const struct estimate *estimate)
{
    return estimate->shift_low > 0 || estimate->shift_high < 0;
}

static bool lies_within(const struct estimate *estimate, double margin)
{
    return estimate->shift_low > -log1p(margin) && estimate->shift_high < log1p(margin);
}

/* Which way the estimate points; the same, if by less than the smallest effect. */
static enum compare_change direction_of(const struct row *row, const struct estimate *estimate,
                                        const struct standards *standards)
{
    if (fabs(estimate->ratio - 1) < standards->min_effect) {
        return COMPARE_SAME;
    }
    return (estimate->shift > 0) == row->higher_is_better ? COMPARE_IMPROVEMENT
                                                          : COMPARE_REGRESSION;
}

static bool is_same(const struct row *row, const struct estimate *typical,
                    const struct estimate *mean, const struct standards *standards, bool last)
{
    bool exact = row->counted && !row->varies && (!row_differs(row) || !standards->kind_varies);
    if (row->pair_count < (exact ? EXACT_PAIRS : NOISY_PAIRS)) {
        return false;
    }
    /* Launches made for other rows make a settled row's intervals wander; it is only opened again
     * when an estimate itself has left the margin. */
    double settled_margin = log1p(fmax(standards->min_effect, DEFAULT_MARGIN));
    if (row->change == COMPARE_SAME && fabs(typical->shift) < settled_margin &&
        fabs(mean->shift) < settled_margin) {
        return true;
    }
    double margin = standards->min_effect > 0 ? standards->min_effect : DEFAULT_MARGIN;
    /* Unless small changes are of no interest, a hint of one is worth more launches. */
    return lies_within(typical, margin) && lies_within(mean, margin) &&
           (standards->min_effect > 0 || !excludes_zero(typical) || (last && row->varies));
}

struct judgement {
    enum compare_change change;
    bool by_mean;
};

static struct judgement judge(const struct row *row, const struct standards *standards, bool last)
{
    struct estimate typical = estimate_of(row, false, 0, row->pair_count, standards);
    struct estimate mean =
        standards->thorough ? estimate_of(row, true, 0, row->pair_count, standards) : typical;
    double share = row->looks < EARLY_LOOKS ? EARLY_LOOK_SHARE : LATE_LOOK_SHARE;
    double risk = FALSE_ALARM * share / (double)standards->rivals;
    bool may_change = row->pair_count >= pairs_for_a_change(row, standards);
    enum compare_change by_typical =
        may_change && typical.p_value <= risk && excludes_zero(&typical)
            ? direction_of(row, &typical, standards)
            : COMPARE_UNCLEAR;
    enum compare_change by_mean = may_change && standards->thorough && row->varies &&
                                          row->pair_count >= MEAN_TEST_PAIRS &&
                                          mean.p_value <= MEAN_TEST_SHARE * risk
                                      ? direction_of(row, &mean, standards)
                                      : COMPARE_UNCLEAR;
    if (is_change(by_typical) && by_typical == by_mean) {
        return (struct judgement){by_mean, fabs(log(mean.ratio)) > 2 * fabs(typical.shift)};
    }
    if (by_typical == COMPARE_REGRESSION) {
        return (struct judgement){by_typical, false};
    }
    if (is_change(by_mean)) {
        return (struct judgement){by_mean, true};
    }
    /* A gain in most launches may be paid for in a few. */
    if (by_typical == COMPARE_IMPROVEMENT) {
        return (struct judgement){mean.shift * typical.shift > 0 ? by_typical : COMPARE_UNCLEAR,
                                  false};
    }
    bool enough = !standards->thorough || row->pair_count >= COMPARE_PAIRS_FOR_SAME;
    bool small = by_typical == COMPARE_SAME && !row->varies;
    bool same = enough && (small || is_same(row, &typical, &mean, standards, last));
    return (struct judgement){same ? COMPARE_SAME : COMPARE_UNCLEAR, false};
}

void row_review(struct row *row, const struct standards *standards)
{
    if (row->pair_count < row_pairs_due(row)) {
        return;
    }
    struct judgement judgement = judge(row, standards, false);
    if (is_change(judgement.change) && judgement.change != row->change) {
        row->telling_pairs = row->pair_count;
        row->support = row->support == ROW_REFUTED ? ROW_REFUTED : ROW_UNCONFIRMED;
    }
    row->change = judgement.change;
    row->by_mean = is_change(judgement.change) ? judgement.by_mean : row->by_mean;
    row->judged_pairs = row->pair_count;
    row->looks += row->pair_count >= pairs_for_a_change(row, standards);
}

bool row_is_open(const struct row *row, const struct standards *standards)
{
    /* To call a row better also rules out that it got worse. */
    bool early_gain = row->change == COMPARE_IMPROVEMENT && standards->thorough &&
                      row->pair_count < COMPARE_PAIRS_FOR_SAME;
    return (row->change == COMPARE_UNCLEAR || early_gain) && row->support != ROW_REFUTED &&
           row->seen[COMPARE_BEFORE] && row->seen[COMPARE_AFTER] && row->pair_count < PAIRS_MAX;
}

bool row_mean_is_suspect(const struct row *row, const struct standards *standards)
{
    if (!standards->thorough || !row_is_open(row, standards) || row->pair_count < MEAN_TEST_PAIRS) {
        return false;
    }
    struct estimate mean = estimate_of(row, true, 0, row->pair_count, standards);
    return mean.p_value <= fmin(SUSPECT_ROW_CHANCE, SUSPECT_CHANCE / (double)standards->rivals) &&
           direction_of(row, &mean, standards) == COMPARE_REGRESSION;
}

/* Rounds of builds */

static size_t pairs_in_round(const struct row *row, size_t round)
{
    return (round < row->round ? row->round_starts[round + 1] : row->pair_count) -
           row->round_starts[round];
}

static size_t least_round_pairs(const struct row *row)
{
    return row->counted && !row->varies ? EXACT_PAIRS : NOISY_PAIRS;
}

void row_begin_round(struct row *row)
{
    if (pairs_in_round(row, row->round) > 0 && row->round + 1 < ROUNDS_MAX) {
        row->round_starts[++row->round] = row->pair_count;
    }
}

static struct estimate estimate_round(const struct row *row, size_t round,
                                      const struct standards *standards)
{
    return estimate_of(row, row->by_mean, row->round_starts[round], pairs_in_round(row, round),
                       standards);
}

/* Builds that give the same bytes again confirm what they showed themselves, but not what earlier
 * ones did. */
static bool is_confirmed(const struct row *row, const struct standards *standards)
{
    if (row->support != ROW_UNCONFIRMED || !standards->reproducible) {
        return row->support == ROW_CONFIRMED;
    }
    if (row->round == 0 || pairs_in_round(row, row->round) < least_round_pairs(row)) {
        return row->round == 0;
    }
    struct estimate latest = estimate_round(row, row->round, standards);
    return excludes_zero(&latest) && direction_of(row, &latest, standards) == row->change;
}

bool row_needs_confirming(const struct row *row, const struct standards *standards)
{
    return is_change(row->change) && row->support != ROW_REFUTED && !is_confirmed(row, standards);
}

size_t row_pairs_lacking(const struct row *row, size_t cheap_pairs)
{
    size_t wanted = row->round > 0 && row->varies ? LEAST_ROUND_PAIRS : 0;
    wanted = row->telling_pairs > wanted ? row->telling_pairs : wanted;
    wanted = row->varies && cheap_pairs > wanted ? cheap_pairs : wanted;
    size_t had = pairs_in_round(row, row->round);
    return had < wanted && row->pair_count < PAIRS_MAX ? wanted - had : 0;
}

bool row_weigh_rounds(struct row *row, const struct standards *standards)
{
    if (row->telling_pairs == 0 || row->round == 0 || row->support != ROW_UNCONFIRMED) {
        return row->support == ROW_REFUTED;
    }
    /* A short round knows little of its own noise, so all rounds share one variance. */
    struct round rounds[ROUNDS_MAX];
    double sizes[ROUNDS_MAX];
    size_t count = 0;
    row->largest_shift = 0;
    double squares = 0;
    double dof = 0;
    for (size_t round = 0; round <= row->round; round++) {
        if (pairs_in_round(row, round) >= least_round_pairs(row)) {
            struct estimate estimate = estimate_round(row, round, standards);
            double pairs = sizes[count] = (double)pairs_in_round(row, round);
            squares += (pairs - 1) * pairs * pow(estimate.error, 2);
            dof += pairs - 1;
            rounds[count++].shift = estimate.shift;
            row->largest_shift = fmax(row->largest_shift, fabs(estimate.shift));
        }
    }
    if (count < 2) {
        return false;
    }
    for (size_t at = 0; at < count; at++) {
        rounds[at].error = sqrt(squares / dof / sizes[at]);
    }
    row->odds = rounds_odds(rounds, count);
    if (row->odds < REFUTING_ODDS && row_pairs_lacking(row, 0) == 0) {
        row->support = ROW_REFUTED;
    }
    return row->odds < 1;
}

void row_confirm(struct row *row, const double *chance_shifts, size_t count)
{
    if (!is_change(row->change) || row->support != ROW_UNCONFIRMED || row->odds < CONFIRMING_ODDS) {
        return;
    }
    double rivals = 1;
    for (size_t at = 0; at < count; at++) {
        rivals += chance_shifts[at] >= row->largest_shift / 2 ? RIVAL_WEIGHT : 0;
    }
    if (row->odds >= CONFIRMING_ODDS * rivals) {
        row->support = ROW_CONFIRMED;
    }
}

/* The verdict */

static void widen(struct compare_effect *effect, const struct estimate *estimate)
{
    effect->ratio_low = fmin(effect->ratio_low, estimate->ratio_low);
    effect->ratio_high = fmax(effect->ratio_high, estimate->ratio_high);
}

static struct judgement judge_finally(const struct row *row, const struct standards *standards)
{
    if (row->change != COMPARE_UNCLEAR) {
        return (struct judgement){row->change, row->by_mean && is_change(row->change)};
    }
    /* Pairs that were already judged get no second chance at being called a change. */
    struct judgement last = judge(row, standards, true);
    bool fresh = row->pair_count > row->judged_pairs;
    return fresh || last.change == COMPARE_SAME ? last : (struct judgement){COMPARE_UNCLEAR, false};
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
    struct judgement judgement = judge_finally(row, standards);
    struct estimate estimate = estimate_of(row, judgement.by_mean, 0, row->pair_count, standards);
    effect.before = estimate.before;
    effect.after = estimate.after;
    effect.ratio = estimate.ratio;
    effect.ratio_low = estimate.ratio_low;
    effect.ratio_high = estimate.ratio_high;
    effect.by_mean = judgement.by_mean;
    effect.unconfirmed = row->support == ROW_REFUTED ||
                         (is_change(judgement.change) && !is_confirmed(row, standards));
    effect.change = effect.unconfirmed ? COMPARE_UNCLEAR : judgement.change;

    /* The interval of the launches knows nothing of how far builds differ. */
    for (size_t round = 0; row->round > 0 && round <= row->round; round++) {
        if (pairs_in_round(row, round) >= least_round_pairs(row) &&
            (effect.unconfirmed || is_change(effect.change))) {
            struct estimate own = estimate_round(row, round, standards);
            widen(&effect, &(struct estimate){.ratio_low = own.ratio, .ratio_high = own.ratio});
        }
    }
    if (standards->thorough && !is_change(effect.change)) {
        struct estimate mean = estimate_of(row, true, 0, row->pair_count, standards);
        widen(&effect, &mean);
    }
    /* Times that never vary come from a clock of unknown coarseness, and so bound nothing. */
    if (standards->thorough && effect.change == COMPARE_SAME && !row->varies && !row->counted) {
        effect.ratio_low = effect.ratio_high = NAN;
    }
    return effect;
}
