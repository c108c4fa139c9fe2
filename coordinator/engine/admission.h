/* What users may ask of the lab, and do to its jobs. `caller` need not be enrolled: the coordinator
 * makes one up for work that an alert starts. */
#ifndef COORDINATOR_ENGINE_ADMISSION_H
#define COORDINATOR_ENGINE_ADMISSION_H

#include "coordinator/engine/engine.h"

/* Whether the caller may send commands, files and unpushed commits. */
bool admission_own_code(const struct engine *engine, const struct member *caller);

/* Gives the job for a request of docs/protocol.md, or 0. An `automatic` job goes after those that
 * people wait for, and waits for agents that a person would be told are missing. */
int64_t admission_submit(struct engine *engine, const struct member *caller,
                         const struct doc *request, bool automatic, struct error *error);

/* These two have taken effect when job_find no longer finds the job. */
bool admission_cancel(struct engine *engine, const struct member *caller, int64_t job,
                      struct error *error);
bool admission_pause(struct engine *engine, const struct member *caller, int64_t job,
                     struct error *error);

/* `request` is {job, budget_seconds, local}. A job that has its answer stays as it is. */
bool admission_resume(struct engine *engine, const struct member *caller, const struct doc *request,
                      struct error *error);

#endif
