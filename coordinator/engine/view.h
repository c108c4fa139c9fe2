/* Jobs as users see them: the documents of docs/json.md. The caller frees them. */
#ifndef COORDINATOR_ENGINE_VIEW_H
#define COORDINATOR_ENGINE_VIEW_H

#include "coordinator/engine/state.h"

/* The small part, as in a list. NULL, with ERROR_NOT_FOUND, if there is no such job. */
struct doc *view_head(struct engine *engine, int64_t job, struct error *error);
struct doc *view_job(struct engine *engine, int64_t job, struct error *error);

/* The answer to the request `jobs`. */
struct doc *view_jobs(struct engine *engine, const struct doc *filters);

/* The answer to the request `launches`. NULL as for view_head. */
struct doc *view_launches(struct engine *engine, int64_t job, int64_t after, struct error *error);

/* {profiles: [{commit, pool, profiler, unit, folded}]}, two for each time that the job profiled. */
struct doc *view_profiles(struct engine *engine, int64_t id, struct error *error);

#endif
