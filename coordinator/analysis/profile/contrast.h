/* What two profiles of one benchmark say about where its added cost went. */
#ifndef COORDINATOR_ANALYSIS_PROFILE_CONTRAST_H
#define COORDINATOR_ANALYSIS_PROFILE_CONTRAST_H

#include "coordinator/model/profile.h"

struct contrast_function {
    const struct profile_function *function;
    double before, after; /* Its own cost. */
    double added;         /* Beyond noise, and without what only moved here from elsewhere. */
    double share;         /* Its part of the slowdown. */
    double path_share;    /* The same for all that it calls, itself included. */
};

struct contrast {
    struct profile calls;                /* Both profiles' trees in one. Its own costs are 0. */
    double *before, *after;              /* Each call's cost with its callees'. */
    struct contrast_function *functions; /* By added cost, largest first. */
    size_t function_count;
    size_t gainer_count; /* How many of them have any. */
    const char *unit;
    /* The profiles took about as long as each other, as those of a harness that runs for a fixed
     * time do, so the second was stretched by the measured ratio. */
    bool stretched;
};

/* The profiles are encoded. `ratio` is how many times worse the measurements found the second, or
 * NaN. `benchmark` is the harness's name for it; or NULL if the whole launch was measured, and so
 * nothing may be stretched. */
void contrast_init(struct contrast *contrast, const struct doc *before, const struct doc *after,
                   double ratio, const char *benchmark);
void contrast_clear(struct contrast *contrast);

#endif
