/* Chooses between building and launching: the action with the most information for its cost. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_ACQUISITION_H
#define COORDINATOR_ANALYSIS_SEARCH_ACQUISITION_H

#include "coordinator/analysis/search/findings.h"
#include "coordinator/analysis/search/steps.h"

struct acquisition_costs {
    const struct search_parameters *parameters;
    double build_seconds, launch_seconds; /* Both positive. */
    size_t width;
    double own_seconds; /* The series' part of a launch, if it could have launches of its own. */
};

struct acquisition {
    struct action action;
    double nats_per_second;
};

struct acquisition acquisition_make(struct arena *arena, const struct survey *survey,
                                    const struct fit *fit, const struct steps *steps,
                                    const struct acquisition_costs *costs);

/* How many rounds to add to a build that has had `launches`, so that the cost of asking stays small
 * beside the rest. */
size_t acquisition_rounds(size_t launches, const struct acquisition_costs *costs);

#endif
