/* Names where a build was made, so that its plan can tell a change of builder from one of commit.
 */
#ifndef COORDINATOR_ENGINE_BUILDER_H
#define COORDINATOR_ENGINE_BUILDER_H

#include "coordinator/engine/task.h"

/* Of the variables of a job without a lab, but for those that differ between its user's terminals.
 */
struct hash builder_environment(const struct job *job);

/* Sets `builder` in the observation of a leased task: its agent's host, or without a lab, a hash of the
 * user's environment. */
void builder_note(const struct task *task, struct doc *observation);

#endif
