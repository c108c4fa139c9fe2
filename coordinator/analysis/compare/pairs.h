/* What pairs of neighbouring launches say about one row. docs/compare.md gives the reasons. */
#ifndef COORDINATOR_ANALYSIS_COMPARE_PAIRS_H
#define COORDINATOR_ANALYSIS_COMPARE_PAIRS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    PAIRS_MAX = 1024
};

struct pair {
    double before, after;
};

/* A shift is the logarithm of after / before. Where a value is zero or less, it is their difference
 * as a share of the row's size, which for small changes comes to the same. */
struct estimate {
    double before, after;
    double ratio, ratio_low, ratio_high; /* NaN where `before` is not above zero. */
    double shift, shift_low, shift_high; /* The interval is 95 %, and endless for one pair. */
    double error;                        /* The standard error of `shift`. */
    double p_value;                      /* Two-sided, against there being no shift. */
};

/* Start from {0}. Saves working out a quantile of Student's t again for each of many rows. */
struct quantile_cache {
    double by_dof[PAIRS_MAX];
};

/* What the typical launch did, for 1 to PAIRS_MAX pairs of finite values. */
struct estimate pairs_estimate(const struct pair *pairs, size_t count,
                               struct quantile_cache *cache);

/* What the mean did, which a few slow launches can move. The shift is always a difference. */
struct estimate pairs_estimate_mean(const struct pair *pairs, size_t count,
                                    struct quantile_cache *cache);

/* For values that never vary. */
struct estimate pairs_exact(struct pair pair);

#endif
