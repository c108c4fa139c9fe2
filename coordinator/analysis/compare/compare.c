#include "coordinator/analysis/compare/compare.h"

#include <math.h>

#include "common/memory.h"
#include "common/random.h"
#include "common/text.h"
#include "coordinator/analysis/compare/row.h"
#include "coordinator/results/units.h"

/* A block holds a machine, and is lost as a whole if the machine is. */
#define BLOCK_SECONDS 600.0

/* The default budget is this many launches of everything. Quick ones get a little more time than
 * that, and slow ones fewer launches. */
#define DEFAULT_LAUNCHES 128.0
#define DEFAULT_LEAST_SECONDS 20.0
#define DEFAULT_LEAST_LAUNCHES 64.0
#define DEFAULT_MOST_SECONDS (4 * 3600.0)
/* A slowdown in a few launches takes many to prove, so a sign of one raises that budget. */
#define SUSPECT_BUDGET_FACTOR 4.0

enum {
    FIRST_PAIRS = 2,
    BLOCK_MAX_PAIRS = 32,
    MAX_IDLE_BLOCKS = 5,
    MOST_CHEAP_PAIRS = 32,
    LEAST_SPREAD_PAIRS = 8,
    /* So many pairs may be under way, or as many as have been launched: all may prove needless. */
    LEAST_PENDING_PAIRS = 16,
    /* A row that one side lacks rides along with others until it was seen so often. */
    MISSING_SIGHTINGS = 4,
};

struct comparison {
    struct compare_options options;
    struct row *rows;
    size_t row_count, row_capacity;
    size_t benchmark_count;
    bool kind_varies[2]; /* By `counted`. */
    size_t differing_rows;
    struct quantile_cache *cache;
    struct compare_builds builds;

    size_t block_count;
    size_t pair_count;
    size_t round_start;         /* How many of those were launched from earlier builds. */
    size_t idle_blocks;         /* In a row, which gave no undecided row a pair. */
    double measured_seconds;    /* In launches. */
    double full_launch_seconds; /* Of all benchmarks. */
    double launch_seconds;      /* Lately. */

    struct compare_decision decision;
    enum compare_side order[2 * BLOCK_MAX_PAIRS];
    size_t *wanted;
};

struct comparison *compare_new(const struct compare_options *options)
{
    struct comparison *comparison = memory_new(sizeof(*comparison));
    comparison->options = *options;
    comparison->cache = memory_new(sizeof(*comparison->cache));
    return comparison;
}

void compare_free(struct comparison *comparison)
{
    if (!comparison) {
        return;
    }
    for (size_t at = 0; at < comparison->row_count; at++) {
        free(comparison->rows[at].pairs);
    }
    free(comparison->rows);
    free(comparison->cache);
    free(comparison->wanted);
    free(comparison);
}

size_t compare_add_row(struct comparison *comparison, const struct compare_row *row)
{
    /* Peak memory moves by whole pages, so it repeats by chance as a coarse clock does. */
    bool counted = !unit_is_clocked(row->unit) && !text_equal(row->metric, "memory");
    *MEMORY_APPEND(comparison->rows, comparison->row_count, comparison->row_capacity) =
        (struct row){.benchmark = row->benchmark,
                     .higher_is_better = row->higher_is_better,
                     .counted = counted,
                     .change = COMPARE_UNCLEAR};
    if (row->benchmark >= comparison->benchmark_count) {
        comparison->benchmark_count = row->benchmark + 1;
    }
    return comparison->row_count - 1;
}

static struct standards standards_of(const struct comparison *comparison, const struct row *row)
{
    size_t pools = comparison->options.pool_count ? comparison->options.pool_count : 1;
    size_t rows = comparison->differing_rows ? comparison->differing_rows : 1;
    return (struct standards){
        .min_effect = comparison->options.min_effect,
        .rivals = rows * pools,
        .kind_varies = comparison->kind_varies[row->counted],
        .thorough = !comparison->options.vouched_for && !comparison->builds.identical,
        .reproducible = comparison->options.vouched_for || comparison->builds.identical ||
                        comparison->builds.reproducible,
        .cache = comparison->cache};
}

void compare_describe_builds(struct comparison *comparison, struct compare_builds builds)
{
    comparison->builds = builds;
}

void compare_begin_round(struct comparison *comparison)
{
    comparison->round_start = comparison->pair_count;
    for (size_t at = 0; at < comparison->row_count; at++) {
        row_begin_round(&comparison->rows[at]);
    }
}

static double value_in(const struct compare_launch *launch, size_t row)
{
    return row < launch->value_count ? launch->values[row] : NAN;
}

static bool begins_pair(const struct compare_launch *launches, size_t count, size_t at)
{
    return at + 1 < count && launches[at].side != launches[at + 1].side;
}

static void feed_row(struct row *row, size_t index, const struct compare_launch *launches,
                     size_t count)
{
    for (size_t at = 0; at < count; at++) {
        if (isfinite(value_in(&launches[at], index))) {
            row_add_value(row, launches[at].side, value_in(&launches[at], index));
        }
    }
    for (size_t at = 0; at < count; at++) {
        if (begins_pair(launches, count, at)) {
            size_t swapped = launches[at].side == COMPARE_AFTER;
            struct pair pair = {value_in(&launches[at + swapped], index),
                                value_in(&launches[at + 1 - swapped], index)};
            if (isfinite(pair.before) && isfinite(pair.after)) {
                row_add_pair(row, pair);
            }
            at++;
        }
    }
}

static void learn_costs(struct comparison *comparison, const struct compare_launch *launches,
                        size_t count)
{
    double seconds = 0;
    for (size_t at = 0; at < count; at++) {
        seconds += launches[at].seconds;
    }
    comparison->block_count++;
    comparison->pair_count += count / 2;
    comparison->measured_seconds += seconds;
    if (count > 0) {
        comparison->launch_seconds = seconds / (double)count;
    }
    if (comparison->full_launch_seconds == 0) {
        comparison->full_launch_seconds = comparison->launch_seconds;
    }
}

void compare_add_block(struct comparison *comparison, const struct compare_launch *launches,
                       size_t launch_count)
{
    learn_costs(comparison, launches, launch_count);
    comparison->idle_blocks++;
    comparison->differing_rows = 0;
    for (size_t at = 0; at < comparison->row_count; at++) {
        struct row *row = &comparison->rows[at];
        size_t pairs_before = row->pair_count;
        feed_row(row, at, launches, launch_count);
        struct standards standards = standards_of(comparison, row);
        if (row->pair_count > pairs_before &&
            (row_is_open(row, &standards) || row_needs_confirming(row, &standards))) {
            comparison->idle_blocks = 0;
        }
        comparison->kind_varies[row->counted] |= row->varies;
        comparison->differing_rows += row_differs(row);
    }
    double *chance_shifts = memory_array(comparison->row_count, sizeof *chance_shifts);
    size_t chance_count = 0;
    for (size_t at = 0; at < comparison->row_count; at++) {
        struct standards standards = standards_of(comparison, &comparison->rows[at]);
        row_review(&comparison->rows[at], &standards);
        if (row_weigh_rounds(&comparison->rows[at], &standards)) {
            chance_shifts[chance_count++] = comparison->rows[at].largest_shift;
        }
    }
    for (size_t at = 0; at < comparison->row_count; at++) {
        row_confirm(&comparison->rows[at], chance_shifts, chance_count);
    }
    free(chance_shifts);
}

/* What the default budget has left. */
static double default_seconds_left(const struct comparison *comparison)
{
    double launch = comparison->full_launch_seconds;
    double most = fmax(DEFAULT_MOST_SECONDS, DEFAULT_LEAST_LAUNCHES * launch);
    double limit = fmax(fmin(DEFAULT_LAUNCHES * launch, most), DEFAULT_LEAST_SECONDS);
    bool nearly_spent = comparison->measured_seconds + 2 * comparison->launch_seconds > limit;
    for (size_t at = 0; nearly_spent && at < comparison->row_count; at++) {
        struct standards standards = standards_of(comparison, &comparison->rows[at]);
        if (row_mean_is_suspect(&comparison->rows[at], &standards)) {
            return fmin(SUSPECT_BUDGET_FACTOR * limit, most) - comparison->measured_seconds;
        }
    }
    return limit - comparison->measured_seconds;
}

/* Whole pairs that fit in a time, but no more than `most`. */
static size_t pairs_within(const struct comparison *comparison, double seconds, size_t most)
{
    double pair_seconds = 2 * comparison->launch_seconds;
    if (seconds <= 0) {
        return 0;
    }
    return pair_seconds * (double)most <= seconds ? most : (size_t)(seconds / pair_seconds);
}

/* What the rows want next. */
struct wants {
    size_t open_rows;
    size_t pairs;            /* That most open rows lack for their next verdict. */
    size_t unconfirmed_rows; /* That can still be confirmed. */
    size_t confirming_pairs; /* The most that one of those lacks in this round. */
    bool rebuild;
};

/* Also lists the benchmarks to launch. Without `for_open_rows`, those are only what confirming
 * needs.
 */
static struct wants gather_wants(struct comparison *comparison, bool for_open_rows)
{
    struct wants wants = {0};
    bool *wanted = memory_array(comparison->benchmark_count + 1, sizeof(*wanted));
    /* More pairs make a round count for more, which may save the next. */
    size_t cheap_pairs = pairs_within(comparison, comparison->builds.seconds / 2, MOST_CHEAP_PAIRS);
    for (size_t at = 0; at < comparison->row_count; at++) {
        const struct row *row = &comparison->rows[at];
        struct standards standards = standards_of(comparison, row);
        size_t sightings = row->seen[COMPARE_BEFORE] + row->seen[COMPARE_AFTER];
        bool open = row_is_open(row, &standards);
        wanted[row->benchmark] |=
            for_open_rows &&
            (open || (row->pair_count == 0 && sightings && sightings < MISSING_SIGHTINGS));
        if (open) {
            wants.open_rows++;
            wants.pairs += row_pairs_due(row) - row->pair_count;
        }
        if (row_needs_confirming(row, &standards)) {
            size_t lacking = row_pairs_lacking(row, cheap_pairs);
            bool rebuild = !comparison->builds.exhausted && !standards.reproducible &&
                           row->pair_count < PAIRS_MAX;
            wanted[row->benchmark] |= lacking > 0;
            wants.unconfirmed_rows += lacking > 0 || rebuild;
            wants.confirming_pairs =
                lacking > wants.confirming_pairs ? lacking : wants.confirming_pairs;
            wants.rebuild |= rebuild;
        }
    }
    wants.pairs = wants.open_rows ? (wants.pairs + wants.open_rows - 1) / wants.open_rows : 0;
    wants.rebuild &= wants.confirming_pairs == 0;

    free(comparison->wanted);
    comparison->wanted = memory_array(comparison->benchmark_count + 1, sizeof(size_t));
    size_t count = 0;
    for (size_t at = 0; at < comparison->benchmark_count; at++) {
        if (wanted[at]) {
            comparison->wanted[count++] = at;
        }
    }
    free(wanted);
    comparison->decision.benchmarks = comparison->wanted;
    comparison->decision.benchmark_count = count == comparison->benchmark_count ? 0 : count;
    return wants;
}

/* Every two pairs run in opposite orders, so that neither side gains from going first or from a
 * steady drift. Which of the two leads is left to chance. */
static void choose_order(struct comparison *comparison, size_t pairs, size_t pending_pairs)
{
    struct random random = {comparison->options.seed};
    random.state = random_next(&random) + comparison->block_count + (pending_pairs << 32);
    bool after_first = false;
    for (size_t pair = 0; pair < pairs; pair++) {
        after_first = pair % 2 ? !after_first : random_below(&random, 2);
        comparison->order[2 * pair] = after_first ? COMPARE_AFTER : COMPARE_BEFORE;
        comparison->order[2 * pair + 1] = after_first ? COMPARE_BEFORE : COMPARE_AFTER;
    }
    comparison->decision.order = comparison->order;
    comparison->decision.launch_count = 2 * pairs;
}

/* On several hosts a block is no more than one host's part of the round's pairs, so that each has
 * had its turn when a row is judged. */
static size_t block_limit(const struct comparison *comparison, size_t host_count)
{
    size_t most = BLOCK_MAX_PAIRS;
    if (host_count > 1) {
        size_t pairs = comparison->pair_count - comparison->round_start;
        size_t spread = pairs > LEAST_SPREAD_PAIRS ? pairs : LEAST_SPREAD_PAIRS;
        size_t part = 2 * ((spread - 1) / (2 * host_count) + 1);
        most = part < most ? part : most;
    }
    most = pairs_within(comparison, BLOCK_SECONDS, most);
    return most > 0 ? most : 1;
}

const struct compare_decision *compare_decide(struct comparison *comparison,
                                              struct compare_budget budget, size_t host_count)
{
    /* Confirming has an end of its own, so only a budget that was given cuts it short. */
    bool limited = budget.limit_seconds > 0;
    double allowed =
        limited ? budget.limit_seconds - budget.spent_seconds : default_seconds_left(comparison);
    allowed -= 2 * (double)budget.pending_pairs * comparison->launch_seconds;
    double allowed_to_confirm = limited ? allowed : INFINITY;
    struct compare_decision *decision = &comparison->decision;
    *decision = (struct compare_decision){0};
    struct wants wants = gather_wants(comparison, pairs_within(comparison, allowed, 1) > 0);
    if (comparison->pair_count < FIRST_PAIRS) {
        wants.pairs = FIRST_PAIRS - comparison->pair_count;
        decision->benchmark_count = 0;
    }
    bool confirming = wants.confirming_pairs > 0;
    size_t pairs = confirming ? wants.confirming_pairs : wants.pairs;
    pairs += pairs == 1 && budget.pending_pairs > 0;
    size_t limit = block_limit(comparison, host_count);
    pairs = pairs_within(comparison, confirming ? allowed_to_confirm : allowed,
                         pairs < limit ? pairs : limit);
    decision->rebuild = wants.rebuild && allowed_to_confirm > 0;
    decision->rows_left = wants.open_rows + wants.unconfirmed_rows;
    /* The first block says what a launch costs. A confirmation knows how many pairs it lacks. */
    bool has_enough = comparison->pair_count < FIRST_PAIRS || pairs == 0 || decision->rebuild ||
                      (confirming ? budget.pending_pairs >= wants.confirming_pairs
                                  : budget.pending_pairs >= LEAST_PENDING_PAIRS &&
                                        budget.pending_pairs >= comparison->pair_count);
    decision->waits =
        budget.pending_pairs > 0 && has_enough && decision->rows_left + wants.pairs > 0;
    decision->rebuild &= !decision->waits;
    if ((pairs == 0 && !decision->rebuild && !decision->waits) ||
        comparison->idle_blocks >= MAX_IDLE_BLOCKS) {
        *decision = (struct compare_decision){.finished = true,
                                              .out_of_budget =
                                                  wants.pairs > 0 || wants.unconfirmed_rows > 0,
                                              .rows_left = decision->rows_left,
                                              .fraction_done = 1};
        return decision;
    }
    choose_order(comparison, decision->rebuild || decision->waits ? 0 : pairs,
                 budget.pending_pairs);
    decision->seconds = decision->rebuild
                            ? 2 * comparison->builds.seconds
                            : (double)decision->launch_count * comparison->launch_seconds;
    /* The rows that are left tend to need as many pairs again as they have had. */
    double again = 2 * (double)comparison->pair_count * comparison->launch_seconds;
    decision->seconds_left = fmax(decision->seconds, fmin(allowed, decision->seconds + again));
    double total = comparison->measured_seconds + decision->seconds_left;
    decision->fraction_done = total > 0 ? comparison->measured_seconds / total : 0;
    return decision;
}

const char *compare_change_name(enum compare_change change)
{
    static const char *const NAMES[] = {
        [COMPARE_REGRESSION] = "regression",
        [COMPARE_IMPROVEMENT] = "improvement",
        [COMPARE_SAME] = "same",
        [COMPARE_UNCLEAR] = "unclear",
        [COMPARE_MISSING] = "missing",
    };
    return NAMES[change];
}

struct compare_effect compare_effect(const struct comparison *comparison, size_t row)
{
    struct standards standards = standards_of(comparison, &comparison->rows[row]);
    return row_effect(&comparison->rows[row], &standards);
}
