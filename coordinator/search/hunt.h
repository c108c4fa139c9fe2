/* The hunt of one series: along the range, then inside each guilty merge, again and again. It keeps
 * nothing between calls, so its findings follow from the facts alone. */
#ifndef COORDINATOR_SEARCH_HUNT_H
#define COORDINATOR_SEARCH_HUNT_H

#include "coordinator/search/choice.h"
#include "coordinator/search/findings.h"

struct hunt {
    struct ledger *ledger;
    struct line_store *lines;
    const struct search_options *options;
    size_t series;
    struct choice_costs costs;
};

/* The findings must be empty. */
void hunt_run(const struct hunt *hunt, struct findings *findings);

#endif
