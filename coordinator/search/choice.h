/* Chooses between building and launching: the act with the most information for its cost. */
#ifndef COORDINATOR_SEARCH_CHOICE_H
#define COORDINATOR_SEARCH_CHOICE_H

#include "coordinator/search/findings.h"
#include "coordinator/search/steps.h"

struct choice_costs {
    const struct search_parameters *parameters;
    double build_seconds, launch_seconds; /* Both positive. */
    size_t width;
};

struct choice {
    struct need need;
    double nats_per_second;
};

struct choice choice_make(struct arena *arena, const struct survey *survey, const struct fit *fit,
                          const struct steps *steps, const struct choice_costs *costs);

/* How many rounds to add to a build that has had `launches`, so that the cost of asking stays small
 * beside the rest. */
size_t choice_rounds(size_t launches, const struct choice_costs *costs);

#endif
