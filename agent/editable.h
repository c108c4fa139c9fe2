/* An editable install makes Python import a package from one fixed folder: the user's work tree, or
 * the checkout of the last build. Launches import the commit's own instead, through PYTHONPATH.
 * What one launch shows of this holds for all of its job's launches on this agent. */
#ifndef AGENT_EDITABLE_H
#define AGENT_EDITABLE_H

#include "agent/accesses.h"
#include "agent/task.h"
#include "common/hash.h"

/* From a watched launch in `folder`, failed or not. Tells whether it showed anything new. */
bool editable_learn(const struct task *task, const struct accesses *accesses, const char *folder);

/* Changes whenever something is learnt. Empty until then. */
struct hash editable_state(const struct task *task);

/* Puts the folder's own packages first. Fails with ERROR_INPUT if it lacks one, since the launch
 * would then run the work tree's. */
bool editable_redirect(const struct task *task, const char *folder, struct doc *environment,
                       struct error *error);

#endif
