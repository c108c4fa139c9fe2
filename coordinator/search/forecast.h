/* What each likely answer expects further launches to show, and so how much they would tell. All
 * information is in nats, and is about the answer alone. */
#ifndef COORDINATOR_SEARCH_FORECAST_H
#define COORDINATOR_SEARCH_FORECAST_H

#include "coordinator/search/steps.h"

#define FORECAST_ANSWERS 10

/* One answer's beliefs, as a normal distribution. Levels are counted from the anchor's. */
struct forecast_view {
    const struct steps_answer *answer;
    double noise_factor;
    double *level, *covariance;
    double *fresh, *fresh_variance; /* Of another build with the same steps behind it as a node. */
    double *lean_covariance;        /* Of each level with what a lone launch is compared with. */
    double lean_level, lean_variance;
};

struct forecast {
    const struct fit *fit;
    size_t anchor; /* The best measured node. */
    struct forecast_view views[FORECAST_ANSWERS];
    size_t count;
};

void forecast_init(struct forecast *forecast, struct arena *arena, const struct fit *fit,
                   const struct steps *steps);

/* Launches of one node alone, compared with what is known of the machine. */
double forecast_alone(const struct forecast *forecast, size_t node, double launches);

/* That many launches of each of two nodes, in turn. */
double forecast_pair(const struct forecast *forecast, size_t first, size_t second, double launches);

/* Measuring a new build, which has `share` of its gap before it, to an error of `variance`. */
double forecast_build(const struct forecast *forecast, size_t gap, double share, double variance);

#endif
