/* What a job's team, or an admin, may do to it. */
#ifndef COORDINATOR_ENGINE_CONTROL_H
#define COORDINATOR_ENGINE_CONTROL_H

#include "coordinator/engine/state.h"

/* A cancelled job is `stopping` until it has reported what it knows. */
bool control_cancel(struct engine *engine, const struct member *caller, int64_t job,
                    struct error *error);

/* Takes effect in this turn of the loop. */
bool control_pause(struct engine *engine, const struct member *caller, int64_t job,
                   struct error *error);

/* `request` is {job, budget_seconds, local}. A job that has its answer stays as it is. */
bool control_resume(struct engine *engine, const struct member *caller, const struct doc *request,
                    struct error *error);

/* `request` is {job, local}. A job that has ended runs again for the profiles that it lacks. */
bool control_explain(struct engine *engine, const struct member *caller, const struct doc *request,
                     struct error *error);

#endif
