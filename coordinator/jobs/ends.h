/* The two ends of a job: without both there is nothing to measure. */
#ifndef COORDINATOR_JOBS_ENDS_H
#define COORDINATOR_JOBS_ENDS_H

#include "coordinator/jobs/turn.h"

/* Whether the job can go on. If not, it is failed, with the cause and the end of the log.
 * `borne` is a failure that the compare may have; with TROUBLE_NO_VALUES, either end may. */
bool ends_are_usable(struct turn *turn, const struct measurements *measurements,
                     enum failure_kind borne);

/* Advice that any kind of job may need: identical artifacts, names that matched nothing, launches
 * that failed now and then. A report that says "not reproduced" becomes inconclusive if only one
 * end gave some result. */
void ends_advise(struct turn *turn, const struct measurements *measurements);

#endif
