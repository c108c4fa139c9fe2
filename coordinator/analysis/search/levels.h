/* Weighted least squares for the level of each point, with the machines' speeds taken out.
 *
 *     working value = the point's level + the machine's speed + noise / sqrt(weight)
 *
 * A machine's speed starts anywhere and walks at random from one stretch to the next. With much
 * drift only the launches of one stretch are compared; with none, all those of a machine. All
 * variances here are multiples of an ordinary launch's, which is not known yet. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_LEVELS_H
#define COORDINATOR_ANALYSIS_SEARCH_LEVELS_H

#include "coordinator/analysis/search/survey.h"

/* Added to every precision, so that a point that was compared with no other still has a level. */
#define LEVELS_RIDGE 1e-10

/* Given the levels, a machine's speed is `mean` - `coupling` . levels, give or take. */
struct levels_machine {
    bool seen;
    double mean, variance;
    double *coupling;
};

struct levels {
    const struct survey *survey;
    double drift; /* The variance that a speed gains over a wander of 1. */

    double *precision; /* Of the levels; their common height is free. */
    double *level;     /* They add up to 0. */
    double *factor;    /* Of the precision, with the common height pinned. */
    struct levels_machine *machines;
    double squares; /* Weighted, of the residuals. */
    double dof;
    double log_determinant; /* The part of -2 log likelihood that does not depend on the values. */

    double *contrast, *filtered_mean, *filtered_variance; /* Working space. */
};

void levels_init(struct levels *levels, struct arena *arena, const struct survey *survey);

/* Fits the readings' working values and weights. */
void levels_fit(struct levels *levels, double drift);

/* After a fit: each reading's value less its machine's speed at the time. */
void levels_remove_machines(struct levels *levels, double *values);

#endif
