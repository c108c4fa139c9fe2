/* Stored tasks with their leases, the agents that hold them, and the time that they took.
 * The caller frees what is returned. */
#ifndef COORDINATOR_STORE_TASKS_H
#define COORDINATOR_STORE_TASKS_H

#include "coordinator/store/store.h"

struct stored_lease {
    int64_t attempt;
    const char *agent; /* NULL while the task is queued. */
    int64_t granted_ms;
    const struct doc *blobs; /* What its agent may read. */
};

int64_t store_add_task(struct store *store, int64_t job, const struct doc *wish);
void store_save_lease(struct store *store, int64_t task, const struct stored_lease *lease);
void store_remove_task(struct store *store, int64_t task);
/* [{id, wish, attempt, agent, granted_ms, blobs}], oldest first. */
struct doc *store_tasks(struct store *store, int64_t job);

void store_save_agent(struct store *store, const char *name, const struct doc *traits,
                      bool drained);
struct doc *store_agent(struct store *store, const char *name); /* {traits, drained}, or NULL. */
void store_forget_agent(struct store *store, const char *name);

/* The machines that have worked for a job: {agent, ...}. Each is kept once. */
void store_add_machine(struct store *store, int64_t job, const struct doc *machine);
struct doc *store_machines(struct store *store, int64_t job); /* The first 100, by name. */

/* Bills the team and user of a job's head. */
void store_add_charge(struct store *store, const struct doc *head, const char *pool,
                      int64_t ended_ms, double seconds);
/* Their sums by the hour stay. */
void store_forget_charges(struct store *store, int64_t before_ms);

#endif
