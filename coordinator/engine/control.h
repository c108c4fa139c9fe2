/* What a job's team, or an admin, may do to it. */
#ifndef COORDINATOR_ENGINE_CONTROL_H
#define COORDINATOR_ENGINE_CONTROL_H

#include "coordinator/engine/engine.h"

/* These two have taken effect when job_find no longer finds the job. */
bool control_cancel(struct engine *engine, const struct member *caller, int64_t job,
                    struct error *error);
bool control_pause(struct engine *engine, const struct member *caller, int64_t job,
                   struct error *error);

/* `request` is {job, budget_seconds, local}. A job that has its answer stays as it is. */
bool control_resume(struct engine *engine, const struct member *caller, const struct doc *request,
                    struct error *error);

#endif
