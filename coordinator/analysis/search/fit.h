/* Learns a series' noise (its size, its shape, the machines' drift) and with it the levels of the
 * nodes. What comes out is normal, so the model of steps has closed forms. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_FIT_H
#define COORDINATOR_ANALYSIS_SEARCH_FIT_H

#include "coordinator/analysis/search/survey.h"

struct fit {
    const struct search_parameters *parameters;
    size_t count;       /* Of nodes. */
    double *level;      /* Of every point, the nodes first. */
    double *precision;  /* The common height of the levels is free. */
    double *covariance; /* Of the levels about their mean. */

    double variance;        /* Of a reading of weight 1. */
    double launch_variance; /* What one more launch can be expected to be worth. */
    double dof;             /* Behind these two. */
    double slow_share;      /* Of launches that are spikes or in a second mode. */
    bool exact;             /* No build ever gave two different values. */

    /* A launch on the next machine compares its build with `coupling` . levels, give or take. */
    double *coupling;
    double machine_variance;

    size_t point_count;
    const double *factor; /* Cholesky's, of the precision of all points' levels. */

    /* The change from the first node to the last, if slow launches count like any other. */
    double plain_change, plain_error;
    double best_change; /* Between the best launches of those two. */
};

/* Needs at least one node. Also sets the readings' working values and weights. */
void fit_init(struct fit *fit, struct arena *arena, struct survey *survey);

/* The node whose level is known best. */
size_t fit_best_node(const struct fit *fit);

/* The standard error of the difference between two nodes' levels. */
double fit_error(const struct fit *fit, size_t first, size_t second);

/* Likewise for any two points, but slower. */
double fit_point_error(const struct fit *fit, size_t first, size_t second);

#endif
