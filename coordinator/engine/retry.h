/* Trouble on the coordinator's own side, such as a full disk or a git host that is down. In a lab
 * the job waits and tries again, for up to a day. */
#ifndef COORDINATOR_ENGINE_RETRY_H
#define COORDINATOR_ENGINE_RETRY_H

#include "coordinator/engine/job.h"

/* True if the job now waits. Otherwise the caller fails it: waiting would not help, or a person
 * would rather be told. No worker may have the job. */
bool retry_postpone(struct job *job, enum error_kind kind, const char *message);

void retry_all(struct engine *engine);

#endif
