/* Slow launches: rare spikes, or a second mode. Each launch is either ordinary or slow by a normal
 * amount, and within one point the slow launches are taken to be the slowest. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_MODES_H
#define COORDINATOR_ANALYSIS_SEARCH_MODES_H

#include "coordinator/analysis/search/survey.h"

struct modes_shape {
    double variance; /* Of an ordinary launch. */
    double share;    /* Of slow launches. */
    double lag;      /* How much slower they are. */
    double slow_variance;
};

struct modes {
    struct survey *survey;
    double *values;   /* Of the readings, less their machine's speed. The caller fills these in. */
    size_t *order;    /* The readings by point, and within a point by value. */
    size_t *starts;   /* Where each point begins in `order`. */
    size_t *ordinary; /* For each point, how many of its readings are. */
    size_t slow_count;
    double log_ambiguity; /* How much likelier all ways to split are than the best one. */
    double *chance, *mean, *precision; /* Working space, by split. */
};

void modes_init(struct modes *modes, struct arena *arena, struct survey *survey);

/* Splits each point's readings in the likeliest way. True if any split changed. */
bool modes_split(struct modes *modes, const struct modes_shape *shape);

/* The lag and its variance as the splits show them, the latter drawn towards `usual_variance`.
 * Gives how many launches showed them, and changes nothing if none did. */
size_t modes_learn(const struct modes *modes, struct modes_shape *shape, double usual_variance);

/* Whether the share of slow launches differs between points. It is then no noise, but the very
 * change that is sought. */
bool modes_depend_on_point(const struct modes *modes);

/* Sets the readings' working values and weights, trusting the splits. */
void modes_apply(const struct modes *modes, const struct modes_shape *shape);

/* Sets them so that each point's level gets the mean and variance that it has over all splits. */
void modes_apply_softly(struct modes *modes, const struct modes_shape *shape);

/* The variance that a normal belief about the point's level, centred on `level`, needs in order to
 * give the lower level `rival` its due: all that set the point apart may have been slow launches.
 */
double modes_tail_variance(const struct modes *modes, const struct modes_shape *shape, size_t point,
                           double level, double rival);

#endif
