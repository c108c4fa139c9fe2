/* A job's first stage: fetches its repository, and pins its revisions and its project's files. */
#ifndef COORDINATOR_ENGINE_PREPARE_H
#define COORDINATOR_ENGINE_PREPARE_H

#include "coordinator/engine/job.h"

void prepare_start(struct job *job);

/* Without making a job, finds out whether the spec's revisions exist and, unless it is a
 * comparison, whether a range lies between them. */
void prepare_check_revisions(struct engine *engine, const struct doc *spec, struct callback callback);

/* The job's recipe for one pool and OS. The caller frees it; NULL on failure. */
struct doc *prepare_recipe(const struct doc *spec, const char *os, const char *pool,
                           struct error *error);

#endif
