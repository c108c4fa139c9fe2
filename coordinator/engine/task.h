/* A task is one task spec of a job's plan, from when it is queued until its result counts. */
#ifndef COORDINATOR_ENGINE_TASK_H
#define COORDINATOR_ENGINE_TASK_H

#include "coordinator/engine/agents.h"
#include "coordinator/store/tasks.h"

struct task {
    int64_t id;
    struct job *job;
    struct task_spec *spec;
    struct hash build_key;  /* Empty unless it builds. */
    struct task *next_twin; /* Another job's task for the same build. */
    bool parked;            /* Out of the queue until its artifacts are rebuilt. */

    struct agent *agent; /* NULL unless it is leased. */
    int64_t attempt;
    int64_t granted_ms;
    struct doc *blobs; /* What its agent may read. */
    char *log;         /* The latest lines. */
    char *step;        /* Which launch it is at, or NULL. */

    int faults;
    int kills;               /* Those of its faults in which a command was killed. */
    struct table faulted_on; /* Agents. */
    bool rechecked;          /* A failure is being checked on another agent. */
};

struct task *task_find(const struct engine *engine, int64_t id);

/* Stores and queues a task. */
void task_add(struct job *job, const struct task_spec *spec);
/* Queues a stored task again, with its lease. */
void task_restore(struct job *job, const struct stored_task *stored);

void task_enqueue(struct task *task);
void task_park(struct task *task);

/* Its agent is told at its next renewal. task_free leaves what is stored. */
void task_remove(struct task *task);
void task_remove_all(struct job *job);
void task_free(struct task *task);

const struct pool_binding *task_binding(const struct task *task);

/* What a task of that kind asks of an agent, and what this one does. */
struct scheduler_task task_needs(const struct job *job, const struct pool_binding *binding,
                                 enum scheduler_kind kind);
struct scheduler_task task_own_needs(const struct task *task);
int task_machines(const struct task *task); /* How many ready machines could run it. */

/* Forgets its agent, and bills the time to the job's team. */
void task_end_lease(struct task *task);
void task_save_lease(const struct task *task);
void task_allow_blob(struct task *task, const char *hash);

#endif
