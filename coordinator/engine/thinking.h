/* A job's third stage: gives its plan the facts, on a worker, and turns its wishes into tasks. */
#ifndef COORDINATOR_ENGINE_THINKING_H
#define COORDINATOR_ENGINE_THINKING_H

#include "coordinator/engine/job.h"

void thinking_start(struct job *job);

/* The plan hears of the fact at the next job_advance. The caller has stored it. */
void thinking_tell_take(struct job *job, struct doc *fact);

/* Names the culprits of the job's stored report to the other jobs on the same repository. */
void thinking_spread_suspicion(const struct job *job);

#endif
