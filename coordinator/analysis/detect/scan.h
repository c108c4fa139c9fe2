/* Steps in one series. Its points are logarithms, without gaps. A step "at" a point lies just
 * before it. */
#ifndef COORDINATOR_ANALYSIS_DETECT_SCAN_H
#define COORDINATOR_ANALYSIS_DETECT_SCAN_H

#include <stdbool.h>
#include <stddef.h>

/* The log odds of a step, against noise, from which it is reported. */
#define SCAN_EVIDENCE 3.7

/* Reorders the values. NaN if there are none. */
double scan_median(double *values, size_t count);

/* The deviation of one point, from the differences between neighbours, so that steps and outliers
 * do not count. Never 0. */
double scan_noise(const double *points, size_t count);

/* Judges whether the points hold one step, and gives the log of the Bayes factor. `places` gets the
 * chance of each point being the first at the new level, if there is one. */
double scan_step(const double *points, size_t count, double *places);

/* Fills `steps`, which has room for `count`, with the steps that the series shows by itself, in
 * order. Gives how many. */
size_t scan_all_steps(const double *points, size_t count, size_t *steps);

/* Whether a straight line fits the points clearly better than levels that change at `steps`. Its
 * ends are then in `line`. */
bool scan_is_creep(const double *points, size_t count, const size_t *steps, size_t step_count,
                   double line[2]);

/* The median of some points. */
double scan_level(const double *points, size_t count);

#endif
