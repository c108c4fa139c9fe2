/* A job in memory: one that has neither ended nor been paused. It goes through three stages:
 * its revisions are pinned (prepare.h), it is bound to a platform and toolchain in each pool
 * (binding.h), and its plan runs whenever there is a new observation (planning.h). */
#ifndef COORDINATOR_ENGINE_JOB_H
#define COORDINATOR_ENGINE_JOB_H

#include "coordinator/engine/engine.h"

struct job {
    struct engine *engine;
    int64_t id;
    struct doc *head;
    /* {job, request, seed, began_ms, pools, project (its recipe), budget_seconds}, then {pins,
     * pinned_files}, then {lanes, recipes}. Workers share it, so it is replaced and never changed.
     */
    struct doc *spec;
    struct doc *local;      /* The request's `local`. It holds secrets, so it is never stored. */
    struct secrets secrets; /* To mask in whatever its commands and git print. */

    char *waiting_pool; /* The pool that it cannot be bound to until an agent connects. */
    char *retry_reason;      /* Why it waits to try again; see retry.h. */
    int64_t retry_since_ms; /* Since when it has made no headway. */
    struct plan *plan;
    struct doc *news;      /* Observations that the plan has not been given. */
    struct doc *builds;    /* By pool and key: those that it has a stored observation for. */
    int64_t offered_ms;    /* When its plan heard of other jobs' builds. */
    struct doc *failed_on; /* {commit: the agent where its last launch failed} */
    struct doc *builders;  /* Agents that have built for it, in order. */

    struct task **tasks;
    size_t task_count;
    size_t task_capacity;

    bool busy;     /* A worker has its plan or prepares it. */
    bool remote;   /* Preparing it fetches from a URL, which may take long. */
    bool stopping; /* Cancelled, and about to report what it knows. */
    bool unloaded; /* Only the worker still holds it. */
    bool informed; /* Its plan has considered all that there is. */
    bool needs_rebind; /* At the last look; see rebind.h. */
    bool unsaved;
    double saved_fraction; /* Of the progress in its stored head. */
};

struct job *job_find(const struct engine *engine, int64_t id);

/* Brings a stored job into memory; job_advance sets it going. `local` may be NULL. */
struct job *job_load(struct engine *engine, int64_t id, const struct doc *local);

/* Frees the job, and leaves what is stored as it is. */
void job_unload(struct job *job);

/* The visitor may free or reload the job. */
void job_visit_all(struct engine *engine, void (*visit)(struct job *job));

void job_drop_tasks(struct job *job);

/* For a worker's `done`. False, with the job freed, if it was unloaded meanwhile. */
bool job_reclaim(struct job *job);

/* Takes the job's next step, if it can take one. This may end and free it. */
void job_advance(struct job *job);

/* Lets the jobs that wait for an agent of the pool try again. */
void job_advance_waiting(struct engine *engine, const char *pool);

/* Its head has changed and is to be saved; or, without `save`, only what need not be. */
void job_touch(struct job *job, bool save);
/* Saves and announces the jobs that were touched. */
void job_flush_changes(struct engine *engine);

/* Tells the scheduler of its team, its rank and its progress. */
void job_schedule(const struct job *job);

void job_extend_spec(struct job *job, const struct doc *members);
const struct doc *job_binding(const struct job *job, const char *pool);
const struct doc *job_recipe(const struct job *job, const char *pool);
const char *job_repository(const struct job *job);

/* `entry` is {kind, commit, agent, outcome, text}, and is taken. Its text must be masked. */
void job_log_take(struct job *job, struct doc *entry);

/* These end and free the job. */
void job_end(struct job *job, const struct doc *unmasked);
void job_fail(struct job *job, const struct error *error);
void job_pause(struct job *job);

#endif
