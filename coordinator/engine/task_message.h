/* What an agent is told of a task; docs/protocol.md lists the keys. */
#ifndef COORDINATOR_ENGINE_TASK_MESSAGE_H
#define COORDINATOR_ENGINE_TASK_MESSAGE_H

#include "coordinator/engine/task.h"

/* The task must be leased, and is allowed the blobs that this names. NULL if an artifact is gone.
 * The caller frees it. */
struct doc *task_message_write(struct task *task);

#endif
