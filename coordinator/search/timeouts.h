/* Where only the compare times out, there is nothing to measure: this is a plain bisection for the
 * first commit that does, on the range and then inside its merges. */
#ifndef COORDINATOR_SEARCH_TIMEOUTS_H
#define COORDINATOR_SEARCH_TIMEOUTS_H

#include "coordinator/search/hunt.h"

/* The findings must be empty. The hunt's series is not read. */
void timeouts_hunt(const struct hunt *hunt, struct findings *findings);

#endif
