/* A report's `levels`: the measured commits along the range, for the few series worth a plot. */
#ifndef COORDINATOR_JOBS_LEVELS_H
#define COORDINATOR_JOBS_LEVELS_H

#include "coordinator/jobs/turn.h"

/* `candidates` is the number of commits on the first-parent line. The caller frees the list. */
struct doc *levels_new(struct turn *turn, const struct search_verdict *verdict, size_t candidates);

#endif
