/* One row of a comparison: its values, and the rule that gives its verdict. */
#ifndef COORDINATOR_ANALYSIS_COMPARE_ROW_H
#define COORDINATOR_ANALYSIS_COMPARE_ROW_H

#include "coordinator/analysis/compare/compare.h"
#include "coordinator/analysis/compare/pairs.h"
#include "coordinator/analysis/compare/rounds.h"

/* What new builds have said of a row's change. */
enum row_support {
    ROW_UNCONFIRMED,
    ROW_CONFIRMED,
    ROW_REFUTED,
};

struct row {
    size_t benchmark;
    bool higher_is_better;
    bool counted; /* Neither a time nor a rate: it may well be exact. */

    size_t seen[2]; /* Values, by side. */
    double first[2];
    double mean[2];
    bool varies; /* On either side. */
    struct pair *pairs;
    size_t pair_count, pair_capacity;

    enum compare_change change;
    size_t looks;        /* Tests that could have called it changed. */
    size_t judged_pairs; /* How many it had when it was last judged. */
    bool by_mean;

    size_t round_starts[ROUNDS_MAX]; /* Its first pair in each round. */
    size_t round;                    /* The latest. */
    size_t telling_pairs;            /* How many it had when it first looked changed. */
    double odds;                     /* See rounds.h; 0 until it has two rounds. */
    double largest_shift;            /* Of those rounds. */
    enum row_support support;
};

/* What a row's verdict depends on beside its own values. */
struct standards {
    double min_effect;
    size_t rivals;     /* Rows that could be called changed by chance, in all pools. */
    bool kind_varies;  /* Any count, if the row is one; else any row that is not. */
    bool thorough;     /* A change in only some launches is looked for. */
    bool reproducible; /* The latest round's builds need no confirming. */
    struct quantile_cache *cache;
};

void row_add_value(struct row *row, enum compare_side side, double value);
void row_add_pair(struct row *row, struct pair pair);

/* Whether its sides have ever shown different values. */
bool row_differs(const struct row *row);

/* How many pairs it should have when it is next judged. */
size_t row_pairs_due(const struct row *row);

/* Judges it, if that is due. */
void row_review(struct row *row, const struct standards *standards);

/* Whether more pairs could still change what its launches say. */
bool row_is_open(const struct row *row, const struct standards *standards);

/* Whether it is open, and its mean has moved by more than chance is likely to explain. */
bool row_mean_is_suspect(const struct row *row, const struct standards *standards);

void row_begin_round(struct row *row);

/* Whether it looks changed, and new builds have neither borne that out nor refuted it. */
bool row_needs_confirming(const struct row *row, const struct standards *standards);

/* How many pairs the latest round lacks before it is worth building again. `cheap_pairs` cost less
 * than that would. */
size_t row_pairs_lacking(const struct row *row, size_t cheap_pairs);

/* Sets `odds`, and refutes the change if they are low. Gives whether they speak against it. */
bool row_weigh_rounds(struct row *row, const struct standards *standards);

/* Confirms the change if its odds are high enough. They must be higher for each row in which builds
 * alone made half as large a shift; `chance_shifts` has the largest of each such row. */
void row_confirm(struct row *row, const double *chance_shifts, size_t count);

/* Also judges pairs that came since the last review, as the last look. */
struct compare_effect row_effect(const struct row *row, const struct standards *standards);

#endif
