/* Two commits on one pool: which launches and rebuilds to make next, and what each row says. It
 * does no I/O, and its state is a function of the rows and blocks it was given, in their order.
 * docs/compare.md explains the method.
 *
 * A driver asks compare_decide for blocks, and feeds their outcomes in any order. */
#ifndef COORDINATOR_ANALYSIS_COMPARE_COMPARE_H
#define COORDINATOR_ANALYSIS_COMPARE_COMPARE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* If one launch in five is slow, so many in a row are ordinary once in 200 times. */
    COMPARE_PAIRS_FOR_SAME = 24,
    COMPARE_MAX_REBUILDS = 4, /* Of each side. */
};

struct comparison;

struct compare_options {
    uint64_t seed;
    double min_effect; /* Smaller changes count as the same: 0.02 is 2 %. 0: none. */
    size_t pool_count; /* Comparisons side by side, which share the chance of a false alarm. */
    /* A search has vouched for the change, and only its size is wanted: neither slow launches nor
     * odd builds are looked for. */
    bool vouched_for;
};

struct comparison *compare_new(const struct compare_options *options);
void compare_free(struct comparison *comparison);

/* Observations */

/* One metric of one benchmark. The text is only read during the call. */
struct compare_row {
    size_t benchmark; /* Counted from 0. Rows with the same number are launched together. */
    const char *metric;
    const char *unit;
    bool higher_is_better;
};

/* Gives the row's index, counted from 0. Declare only the rows to be shown, each before the first
 * block that names it, even if all its values there are NaN. */
size_t compare_add_row(struct comparison *comparison, const struct compare_row *row);

enum compare_side {
    COMPARE_BEFORE,
    COMPARE_AFTER,
};

struct compare_launch {
    enum compare_side side;
    double seconds;
    const double *values; /* By row index, each in its row's unit; NaN where absent or failed. */
    size_t value_count;   /* Rows from this index on are absent. */
};

/* What is known of the builds that are launched from now on. */
struct compare_builds {
    bool identical;    /* The two sides have the same bytes. */
    bool reproducible; /* Nothing is built, or each side gave the same bytes again. */
    bool exhausted;    /* They will not be built again. */
    double seconds;    /* That one build takes. */
};

void compare_describe_builds(struct comparison *comparison, struct compare_builds builds);

/* Both sides were built again, and gave other bytes. */
void compare_begin_round(struct comparison *comparison);

/* Launches that ran one after the other on one machine, without warm-ups and without a launch
 * that failed. It may be shorter than the task spec, or empty. */
void compare_add_block(struct comparison *comparison, const struct compare_launch *launches,
                       size_t launch_count);

/* Decisions */

struct compare_budget {
    double spent_seconds; /* Machine time so far, builds included. */
    double limit_seconds; /* 0: the default, which grows with the cost of a launch. */
    size_t pending_pairs; /* In blocks that are under way. */
};

struct compare_decision {
    bool finished;      /* Then there is no task spec. */
    bool out_of_budget; /* Finished with rows undecided. */
    bool rebuild;       /* Both sides, in place of a block. */
    bool waits;         /* For the blocks that are under way, in place of either. */

    const enum compare_side *order; /* The next block. */
    size_t launch_count;
    const size_t *benchmarks; /* The numbers of those wanted; none means all that were declared. */
    size_t benchmark_count;
    double seconds; /* What the block should cost; 0 until a launch has been timed. */

    size_t rows_left;
    double seconds_left;
    double fraction_done;
};

/* Borrowed until the next call. Asking again without a new block gives the same answer. The driver
 * spreads the blocks over `host_count` machines, where 0 counts as 1. */
const struct compare_decision *compare_decide(struct comparison *comparison,
                                              struct compare_budget budget, size_t host_count);

/* Verdict, on the blocks so far, at any time */

enum compare_change {
    COMPARE_REGRESSION,
    COMPARE_IMPROVEMENT,
    COMPARE_SAME,
    COMPARE_UNCLEAR,
    COMPARE_MISSING,
};

/* The word of docs/json.md. */
const char *compare_change_name(enum compare_change change);

/* Numbers are NaN where there are none: a missing side, a ratio over zero. */
struct compare_effect {
    double before, after;
    double ratio, ratio_low, ratio_high; /* after / before, with its 95 % interval. */
    enum compare_change change;
    size_t launches; /* On both sides together. */
    bool by_mean; /* The numbers are those of the means, as the change is in some launches only. */
    bool unconfirmed; /* It is unclear because two builds differed, but new ones did not bear it
                         out. */
};

struct compare_effect compare_effect(const struct comparison *comparison, size_t row);

/* NaN where there are too few ratios. */
struct compare_summary {
    size_t count;
    double geomean_ratio; /* Of the ratios above zero. */
    double mean_percent, stdev_percent;
    double quartiles_percent[3];
};

/* Sums up the ratios of one metric's effects, leaving out those that are NaN. */
struct compare_summary compare_summarize(const double *ratios, size_t count);

#endif
