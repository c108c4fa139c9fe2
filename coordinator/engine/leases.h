/* Carries out the scheduler's decisions: hands tasks to agents, and takes them back. */
#ifndef COORDINATOR_ENGINE_LEASES_H
#define COORDINATOR_ENGINE_LEASES_H

#include "coordinator/engine/task.h"

void leases_hand_out(struct engine *engine);

/* task_message.c: what an agent is told of a task; docs/protocol.md lists the keys. The task must
 * be leased, and is allowed the blobs that this names. NULL if an artifact is gone. The caller
 * frees it. */
struct doc *task_message_write(struct task *task);

/* Renews the lease that a request names with `task` and `attempt`, and gives its task. NULL, with
 * ERROR_STALE, if the agent does not hold it. */
struct task *leases_renew(struct engine *engine, const char *agent, const struct doc *request,
                          struct error *error);

/* The task's result counts. The caller goes on to remove the task. */
void leases_finish(struct task *task);

/* These queue the agent's task again, if it has one. */
void leases_give_back(struct agent *agent);
void leases_pass_on(struct agent *agent); /* For another agent, if there is one. */
/* Also counts against the agent. A task that faults everywhere fails its job. */
void leases_fault(struct agent *agent, const char *reason);

/* Whether, with that agent, the task has been tried on several machines or on all. */
bool leases_tried_widely(const struct task *task, const struct agent *agent);

#endif
