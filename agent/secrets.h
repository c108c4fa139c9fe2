/* Keeps keys from the commands of a lab's tasks. */
#ifndef AGENT_SECRETS_H
#define AGENT_SECRETS_H

#include "agent/task.h"

/* Hides the agent's key, the keys that lie beside it or that CULPRIT_LAB names, and those files of
 * the lab that the task names. Fails where the system has no way to. */
bool secrets_hide(const struct task *task, const char *key_path, struct error *error);

#endif
