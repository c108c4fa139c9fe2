/* Summaries of a list of numbers, none of which may be NaN. */
#ifndef COMMON_SAMPLE_H
#define COMMON_SAMPLE_H

#include <stddef.h>

void sample_sort(double *values, size_t count);

/* NaN for an empty list. */
double sample_mean(const double *values, size_t count);
double sample_median(const double *values, size_t count);

/* Divided by count - 1. NaN for fewer than two values. */
double sample_variance(const double *values, size_t count);

/* Fisher's exact test, one-sided: the chance that the first of two groups has `hits` or more of
 * all their hits, if these fall at random. */
double sample_fisher(size_t hits, size_t count, size_t other_hits, size_t other_count);

/* Turns logarithms of weights into shares that add up to 1, and gives the log of their total. */
double sample_normalize_logs(double *values, size_t count);

#endif
