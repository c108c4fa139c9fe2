/* Checks a request for a job against the lab's projects and pools. */
#ifndef COORDINATOR_ENGINE_REQUEST_H
#define COORDINATOR_ENGINE_REQUEST_H

#include "coordinator/engine/engine.h"
#include "coordinator/model/request.h"

/* A new job's spec (see job.h), which the caller frees; or NULL. Unless it is `patient`, a request
 * that no enrolled agent could serve is refused. */
struct doc *request_to_spec(struct engine *engine, const char *team, const struct doc *request,
                            bool patient, struct error *error);

/* The names of the lab's projects and pools, sorted. The caller frees them. */
struct doc *request_projects(const struct engine *engine);
struct doc *request_pools(const struct engine *engine);

#endif
