/* A job's third stage: gives its plan the observations, on a worker, and turns its task specs into tasks. */
#ifndef COORDINATOR_ENGINE_PLANNING_H
#define COORDINATOR_ENGINE_PLANNING_H

#include "coordinator/engine/job.h"

void planning_start(struct job *job);

/* The plan hears of the observation at the next job_advance. The caller has stored it. */
void planning_tell_take(struct job *job, struct doc *observation);

/* Names the culprits of the job's stored report to the other jobs on the same repository. */
void planning_spread_suspicion(const struct job *job);

#endif
