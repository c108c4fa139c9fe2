/* Carries out the scheduler's decisions: hands tasks to agents, and takes them back. */
#ifndef COORDINATOR_ENGINE_LEASES_H
#define COORDINATOR_ENGINE_LEASES_H

#include "coordinator/engine/agents.h"
#include "coordinator/engine/task.h"

int64_t leases_length_ms(const struct engine *engine);

void leases_hand_out(struct engine *engine);
void leases_expire(struct engine *engine);

/* Renews the lease that a request names with `task` and `attempt`, and gives its task. NULL, with
 * ERROR_STALE, if the agent does not hold it. */
struct task *leases_renew(struct engine *engine, const char *agent, const struct doc *request,
                          struct error *error);

/* The task's result counts. The caller goes on to remove the task. */
void leases_finish(struct task *task);

/* These queue the agent's task again, if it has one. */
void leases_give_back(struct engine *engine, struct agent *agent);
void leases_pass_on(struct engine *engine, struct agent *agent); /* For another agent, if any. */
/* Whether, with the agent that has it now, the task has been tried on several machines or all. */
bool leases_tried_widely(const struct task *task);
/* Counts against the agent. A task that faults everywhere fails its job. */
void leases_fault(struct engine *engine, struct agent *agent, const char *reason);

#endif
