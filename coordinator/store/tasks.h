/* Stored tasks with their leases. The caller frees what is returned. */
#ifndef COORDINATOR_STORE_TASKS_H
#define COORDINATOR_STORE_TASKS_H

#include "coordinator/store/store.h"

struct stored_lease {
    int64_t attempt;
    const char *agent; /* NULL while the task is queued. */
    int64_t granted_ms;
    const struct doc *blobs; /* What its agent may read. */
};

struct stored_task {
    int64_t id;
    const struct doc *spec;
    struct stored_lease lease;
    int64_t queued_ms; /* Since when it has waited, if it has no agent. */
};

struct stored_tasks {
    struct stored_task *items;
    size_t count;
    struct doc *rows; /* The items borrow from it. */
};

struct stored_tasks store_load_tasks(struct store *store, int64_t job); /* Oldest first. */
void stored_tasks_clear(struct stored_tasks *tasks);

int64_t store_add_task(struct store *store, int64_t job, const struct doc *task_spec);
void store_save_lease(struct store *store, int64_t task, const struct stored_lease *lease);
void store_remove_task(struct store *store, int64_t task);

#endif
