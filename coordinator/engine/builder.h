/* Names where a build was made, for its plan to match builds by: see plan/provenance.h. */
#ifndef COORDINATOR_ENGINE_BUILDER_H
#define COORDINATOR_ENGINE_BUILDER_H

#include "coordinator/engine/task.h"

/* Sets `builder` in the fact of a leased task: its agent's host, or without a lab, a hash of the
 * user's environment. */
void builder_note(const struct task *task, struct doc *fact);

#endif
