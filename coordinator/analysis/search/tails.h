/* A regression may show in only some launches: one in five is slow, a count is sometimes higher, or
 * a launch hangs. The fit takes such launches for noise, so they are counted here. Where their
 * share differs between the ends, the search goes on with 1 for a slow launch and 0 for any other.
 */
#ifndef COORDINATOR_ANALYSIS_SEARCH_TAILS_H
#define COORDINATOR_ANALYSIS_SEARCH_TAILS_H

#include "coordinator/analysis/search/survey.h"

/* How a series' launches are told into slow and ordinary ones. It holds for all lines of a search.
 */
struct tails_rule {
    const double *reference; /* By machine: an ordinary launch's raw value, or NaN if unknown. */
    const bool *calibrated;  /* By machine: it has run the better end. Only then do its launches
                                count, since its others may all be slow. */
    double threshold;        /* On the model's scale, above the reference. */
    double variance;         /* Of one launch's 0 or 1, at the end that has more slow launches. */
    double lag;              /* The change in the mean for each unit of share, between the ends. */
};

struct tails_count {
    size_t launches, slow;
    double ordinary_mean, slow_mean; /* Above the reference. */
};

struct tails {
    const struct search_parameters *parameters;
    struct tails_rule rule;
    struct tails_count better, worse; /* The two ends, by the direction that is sought. */
    double mean_change, mean_bound;   /* In that direction; the bound holds 19 times in 20. */
};

/* The survey's ends must be measured. Launches are slow only if they lag by `least_lag` or more. */
void tails_init(struct tails *tails, struct arena *arena, const struct survey *survey,
                double direction, double least_lag);

/* Whether more of the worse end's launches are slow, while its others are like the better end's. */
bool tails_look_intermittent(const struct tails *tails);

/* Whether those nodes from `first` on that have launches of both kinds look so, beside node 0. */
bool tails_look_intermittent_from(const struct tails *tails, const struct survey *survey,
                                  size_t first);

/* The chance that the worse end has so many slow launches, if both ends have the same share. */
double tails_p_value(const struct tails *tails);

/* Whether the worse end has been launched often enough to exclude a slowdown of one launch in five.
 */
bool tails_exclude_a_fifth(const struct tails *tails);

/* For a test: whether the worse end cannot be failing in a tenth more of its launches. */
bool tails_exclude_more_failures(const struct tails *tails);

/* Replaces the survey's values by 1 and 0. */
void tails_apply(const struct tails_rule *rule, struct survey *survey);

#endif
