/* A task is one task spec of a job's plan, from when it is queued until its result counts. */
#ifndef COORDINATOR_ENGINE_TASK_H
#define COORDINATOR_ENGINE_TASK_H

#include "common/hash.h"
#include "coordinator/engine/job.h"

struct task {
    int64_t id;
    struct job *job;
    struct doc *task_spec;       /* With `again`, not the plan's: it replaces a lost artifact. */
    struct hash build_key;  /* Empty unless it builds. */
    struct task *next_twin; /* Another job's task for the same build. */
    const char **hosts;     /* Where it is to run; the names are in the task spec. */
    size_t host_count;
    bool parked; /* Out of the queue until its artifacts are rebuilt. */

    struct agent *agent; /* NULL unless it is leased. */
    int64_t attempt;
    int64_t granted_ms;
    struct doc *blobs; /* What its agent may read. */
    char *log;         /* The latest lines. */

    int faults;
    int kills;              /* Those of its faults in which a command was killed. */
    struct doc *faulted_on; /* Agents. */
    bool rechecked;           /* A failure to build is being checked on another agent. */
};

struct task *task_find(const struct engine *engine, int64_t id);

/* Stores and queues a task spec. */
void task_add(struct job *job, const struct doc *task_spec);
/* Queues a row of store_tasks again, with its lease. */
void task_restore(struct job *job, const struct doc *row);

void task_enqueue(struct task *task);
void task_park(struct task *task);

/* Its agent is told at its next renewal. task_free leaves what is stored. */
void task_remove(struct task *task);
void task_free(struct task *task);

bool task_builds(const struct task *task);
const char *task_pool(const struct task *task); /* The job's pool that it serves. */
struct scheduler_task task_needs(const struct job *job, const char *pool, enum scheduler_kind kind);

struct scheduler_task task_own_needs(const struct task *task);
int task_machines(const struct task *task); /* How many ready machines could run it. */

/* Forgets its agent, and bills the time to the job's team. */
void task_end_lease(struct task *task);
void task_save_lease(const struct task *task);
void task_allow_blob(struct task *task, const char *hash);

#endif
