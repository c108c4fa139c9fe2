/* Turns the series' actions into task specs: on one machine the first of them, and in a lab as many
 * as there are machines. docs/method.md gives the rules. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_DISPATCH_H
#define COORDINATOR_ANALYSIS_SEARCH_DISPATCH_H

#include "coordinator/analysis/search/multi_series.h"

struct dispatch {
    struct multi_series_search *multi;
    const struct search_lab *lab;
    struct arena *arena;
    struct search_decision *decision; /* Gets the task specs and the cancellations. */
    bool overlaps;                    /* Tasks may start while others are pending. */
    struct action first;              /* Empty once the search has finished. */
    const struct findings *lead;      /* Whose action that is; NULL if it is for all series. */
    double seconds_allowed;

    struct search_task_spec *specs; /* The rest starts zeroed. */
    size_t free;                    /* Machines. */
};

void dispatch_tasks(struct dispatch *dispatch);

#endif
