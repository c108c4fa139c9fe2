/* Finds where the results of a history changed, for all its series at once. No I/O.
 * docs/tracking.md explains the method. */
#ifndef COORDINATOR_ANALYSIS_DETECT_DETECT_H
#define COORDINATOR_ANALYSIS_DETECT_DETECT_H

#include "coordinator/results/trend.h"

struct detect_change {
    size_t series;
    size_t previous, commit; /* The last result at the old level, and the first at the new one. */
    /* The change is nearly sure to lie after the first of these, and at or before the second. */
    size_t earliest, latest;
    double before, after;
    bool creep;           /* It is spread over all commits from `previous` to `commit`. */
    bool machine_changed; /* Another machine took over at just that commit. */
};

struct detect_changes {
    struct detect_change *items; /* By series, and then by commit. The caller frees them. */
    size_t count, capacity;
};

struct detect_changes detect_changes(const struct trend *trend);

#endif
