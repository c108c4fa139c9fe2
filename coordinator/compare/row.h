/* One row of a comparison: its values, and the rule that gives its verdict. */
#ifndef COORDINATOR_COMPARE_ROW_H
#define COORDINATOR_COMPARE_ROW_H

#include "coordinator/compare/compare.h"
#include "coordinator/compare/pairs.h"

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
};

/* What a row's verdict depends on beside its own values. */
struct standards {
    double min_effect;
    size_t rivals;    /* Rows that could be called changed by chance, in all pools. */
    bool kind_varies; /* Any count, if the row is one; else any row that is not. */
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

/* Also judges pairs that came since the last review, as the last look. */
struct compare_effect row_effect(const struct row *row, const struct standards *standards);

#endif
