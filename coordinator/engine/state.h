/* The coordinator's state, owned by the thread of one event loop. This is the lowest layer of the
 * engine; engine.h describes a turn of the loop, and lifecycle.h the life of a job. */
#ifndef COORDINATOR_ENGINE_STATE_H
#define COORDINATOR_ENGINE_STATE_H

#include "common/table.h"
#include "coordinator/config/members/members.h"
#include "coordinator/engine/workers.h"
#include "coordinator/model/job.h"
#include "coordinator/scheduler/health.h"
#include "coordinator/scheduler/scheduler.h"
#include "coordinator/store/secrets/secrets.h"
#include "coordinator/store/store.h"

#define ENGINE_LOCAL_POOL "local"

/* All that differs between a lab and one user's own machine. */
struct engine_policy {
    bool trusts_users; /* They may send any code, and name any revision. */
    bool has_projects; /* A job names a project and pools. Otherwise every pool is the local one. */
    bool enrolls_agents;    /* Agents have keys in the folder, and they and their use are stored. */
    bool one_machine;       /* All agents run on this one. */
    bool user_environment;  /* Commands get the submitter's variables, and so their toolchain. */
    bool judges_agents;     /* Failures are rechecked elsewhere, and bad agents set aside. */
    bool waits_out_trouble; /* Of the coordinator's own. Otherwise a person would rather be told. */
    int max_faults;         /* A job fails when one task has had so many, */
    size_t faulty_agents;   /* on so many agents or on all. */
};

/* The outcome of something that takes a while. `answer` is called once, on the loop, with a
 * document that it takes (NULL is an empty one) or else with an error. ERROR_UNREACHABLE means that
 * there is no answer, and the question should be asked again. */
struct callback {
    void (*answer)(void *context, struct doc *answer, const struct error *error);
    void *context;
};

/* Any member may be NULL. What they write to the store is committed with the change itself. */
struct engine_observer {
    void (*job_changed)(void *context, const struct doc *head); /* An encoded struct job_record. */
    void (*settings_changed)(void *context);
    void (*tick)(void *context); /* Every ENGINE_TICK_MS. */
    void (*halted)(void *context, const struct error *error);
    void *context;
};

/* Stands in for the event loop, the clock and the worker threads, so that a simulation decides when
 * everything happens. After engine_stop it must conclude the work that it still holds. */
struct engine_driver {
    int64_t (*now_ms)(void *context);
    void (*add_work)(void *context, struct work work);
    void *context;
};

struct save_callback {
    void (*saved)(void *context, bool saved);
    void *context;
};

struct engine {
    struct uv_loop_s *loop;
    struct engine_handles *handles;
    struct engine_driver driver; /* In place of those two, if it is set. */
    int64_t clock_offset_ms;
    bool halted;

    char *folder;
    char *mirrors, *blobs; /* Folders inside it. */
    struct engine_policy policy;
    struct doc *settings; /* Replaced on a reload: keep no pointer into it. */
    struct members members;
    struct secrets secrets; /* See masking.h. */
    struct store *store;
    struct scheduler *scheduler;
    struct health *health;
    struct workers *workers;

    struct table agents;   /* By name: struct agent. */
    struct table jobs;     /* By number: struct job, for those that neither ended nor paused. */
    struct table tasks;    /* By number: struct task. */
    struct table builders; /* By build key: the first struct task that waits for that build. */
    struct table woken;    /* The numbers of the jobs to step in this turn, */
    struct table touched;  /* and of those that have changed in it. */

    struct engine_observer *observers;
    size_t observer_count, observer_capacity;
    struct save_callback *unsaved;
    size_t unsaved_count, unsaved_capacity;

    struct {
        int64_t kept_bytes, new_bytes; /* At the last pruning, and since. */
        int64_t pruned_ms;
        bool pruning;
    } cache;

    struct {
        int64_t retried_ms, rebound_ms, usage_saved_ms;
        bool usage_changed;
    } housekeeping;
};

/* Since 1970, but never going back. The scheduler's clock too. */
int64_t engine_now_ms(const struct engine *engine);
int64_t engine_lease_ms(const struct engine *engine);
bool engine_has_halted(const struct engine *engine); /* Or was stopped. */

/* One key of a team's or a pool's settings, or NULL. */
const struct doc *engine_team_setting(const struct engine *engine, const char *team,
                                      const char *key);
const struct doc *engine_pool_setting(const struct engine *engine, const char *pool,
                                      const char *key);

void engine_observe(struct engine *engine, struct engine_observer observer);

#define ENGINE_TELL_OBSERVERS(engine, event, ...)                        \
    for (size_t at = 0; at < (engine)->observer_count; at++) {           \
        struct engine_observer observer = (engine)->observers[at];       \
        if (observer.event) {                                            \
            observer.event(observer.context __VA_OPT__(, ) __VA_ARGS__); \
        }                                                                \
    }

/* Calls back once all that was written so far is on disk, or with false if it never will be. */
void engine_when_saved(struct engine *engine, void (*callback)(void *context, bool saved),
                       void *context);

struct number_key {
    char text[24];
};
struct number_key engine_key(int64_t number);

enum job_state {
    JOB_STATE_LOADED,
    JOB_STATE_PINNING,  /* A worker fetches its repository and resolves its revisions. */
    JOB_STATE_BINDING,  /* It waits until each of its pools has had an agent connect. */
    JOB_STATE_PLANNING, /* A worker has its plan. */
    JOB_STATE_WORKING,  /* It waits for one of its tasks to end. */
    JOB_STATE_RETRYING, /* It waits out trouble on the coordinator's side. */
    JOB_STATE_CLOSED,   /* It has ended or paused, and only a worker may still hold it. */
};

/* What a job is to do at its next step, whatever it is waiting for. */
enum job_signal {
    JOB_SIGNAL_NONE,
    JOB_SIGNAL_RETRY,
    JOB_SIGNAL_REBIND,
    JOB_SIGNAL_PAUSE,
    JOB_SIGNAL_FAIL,
};

struct failed_launch {
    char agent[sizeof((struct member){0}).name];
    char reason[200];
    bool judged; /* It has been held against its agent, or is not going to be. */
};

/* A job in memory: one that has neither ended nor been paused. */
struct job {
    struct engine *engine;
    int64_t id;
    struct job_record record;
    struct job_spec spec;
    struct doc *local;      /* The request's `local`. It holds secrets, so it is never stored. */
    struct secrets secrets; /* To mask in whatever its commands and git print. */

    enum job_state state; /* Only lifecycle.c sets it. */
    enum job_signal signal;
    struct error *failure; /* For JOB_SIGNAL_FAIL. */
    bool stopping;         /* It was cancelled, and is about to report what it knows. */
    struct stage *stage;   /* While it is pinning or planning. */
    bool remote;           /* Pinning fetches from a URL, which may take long. */
    char *waiting_pool;    /* The pool that it waits for while binding. */
    char *retry_reason;
    int64_t retry_since_ms; /* Since when it has made no headway. */
    bool lacked_agents;     /* When housekeeping last looked whether to bind it anew. */

    struct plan *plan;
    struct doc *news;       /* Encoded observations that the plan has not been given. */
    bool plan_due;          /* It has news that call for a decision. */
    struct table builds;    /* See builds.h. */
    int64_t offered_ms;     /* When its plan heard of other jobs' builds. */
    struct table failed_on; /* By commit: its latest struct failed_launch. */
    struct doc *builders;   /* The agents that have built for it, in order. */

    struct task **tasks;
    size_t task_count, task_capacity;

    bool unsaved;
    double saved_fraction; /* Of the progress in its stored record. */
};

struct job *job_find(const struct engine *engine, int64_t id);

/* Has the loop step the job before it next sleeps. */
void job_wake(struct job *job);
/* Of several signals in one turn, the last in the enum counts. */
void job_signal(struct job *job, enum job_signal signal);

/* Its record has changed and is to be saved; or, without `save`, only what need not be. */
void job_touch(struct job *job, bool save);
void job_save_spec(const struct job *job);

/* Tells the scheduler of its team, its rank and its progress. */
void job_schedule(const struct job *job, int64_t waiting_since_ms);

/* Has the plan consider an observation that the caller has stored. */
void job_tell(struct job *job, const struct doc *observation);

/* Any member may be NULL. The text must be masked. */
struct job_log_entry {
    const char *kind, *commit, *agent, *outcome, *text;
};

void job_log(struct job *job, struct job_log_entry entry);

#endif
