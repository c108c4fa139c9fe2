/* The noise that many series have in common: a slow day, a busy neighbour, another CPU. */
#ifndef COORDINATOR_ANALYSIS_DETECT_SHARED_NOISE_H
#define COORDINATOR_ANALYSIS_DETECT_SHARED_NOISE_H

#include <stddef.h>

/* Commits are counted from the oldest. */
struct detect_table {
    size_t series_count, commit_count;
    const double *values;   /* Each series' commits in a row. NaN is a gap. */
    const size_t *machines; /* By commit: a number for what measured it. NULL if that is unknown. */
};

/* Both take the table's values on the logarithmic scale, in `logs`, and change them there. */

/* Levels the machines that take turns. One that takes over for good is left as it is, since the
 * history cannot tell it from a commit. */
void shared_noise_remove_machines(const struct detect_table *table, double *logs);

/* Steps stay, even those that all series make together. */
void shared_noise_remove(const struct detect_table *table, double *logs);

#endif
