/* The life of a job in memory; docs/architecture.md has the table of its states.
 *
 * Only the loop steps a job, and so only the loop ends or frees one. Everything else changes the
 * job, or sends it a signal, and wakes it (state.h). */
#ifndef COORDINATOR_ENGINE_LIFECYCLE_H
#define COORDINATOR_ENGINE_LIFECYCLE_H

#include "coordinator/engine/state.h"

/* Brings a stored job into memory, and wakes it. `local` may be NULL, as is the result if there is
 * no such job. */
struct job *lifecycle_load(struct engine *engine, int64_t id, const struct doc *local);

/* Removes the job's tasks at once, and has it fail at its next step. */
void lifecycle_fail(struct job *job, const struct error *error);

/* The rest is for the loop. */

void lifecycle_load_all(struct engine *engine);
void lifecycle_step_woken(struct engine *engine);

/* Saves the jobs that were touched, and tells the observers. */
void lifecycle_announce_touched(struct engine *engine);

/* Leaves what is stored as it is. */
void lifecycle_unload_all(struct engine *engine);

#endif
