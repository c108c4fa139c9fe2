/* Two builds of one commit may differ, so a change must show again with new builds. A round is one
 * build of each side, and the pairs that were launched from those. */
#ifndef COORDINATOR_ANALYSIS_COMPARE_ROUNDS_H
#define COORDINATOR_ANALYSIS_COMPARE_ROUNDS_H

#include <stddef.h>

enum {
    ROUNDS_MAX = 8
};

struct round {
    double shift;
    double error; /* Of the shift, from the noise of launches alone. */
};

/* The odds that the commits differ, against only their builds differing, from 1 to ROUNDS_MAX
 * rounds. One round alone gives about 3, however clear it is. */
double rounds_odds(const struct round *rounds, size_t count);

#endif
