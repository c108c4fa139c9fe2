/* Whose turn it is, on which agent, and for how long. No I/O and no clock: `now_ms` is any one
 * clock that `submitted_ms` is on too. Texts are copied. Unknown names and numbers are ignored.
 *
 * After every event, and again at scheduler_wake_ms, the owner does:
 *
 *     while (scheduler_expire(scheduler, now_ms, &lease)) { note the loss }
 *     while (scheduler_next(scheduler, now_ms, &lease))   { store the lease, then send the task }
 *
 * advice.h explains the queue; health.h judges agents. */
#ifndef COORDINATOR_SCHEDULER_SCHEDULER_H
#define COORDINATOR_SCHEDULER_SCHEDULER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/doc.h"

struct scheduler;

enum {
    SCHEDULER_HALF_LIFE_MS = 6 * 3600 * 1000,
    SCHEDULER_LEASE_MS = 60 * 1000,
};

struct scheduler_team {
    const char *name;
    double share; /* 0: 1. */
    int machines; /* Tasks at once, over all pools. 0: no limit. */
};

struct scheduler_settings {
    int64_t half_life_ms;               /* 0: SCHEDULER_HALF_LIFE_MS. */
    int64_t lease_ms;                   /* 0: SCHEDULER_LEASE_MS. */
    const struct scheduler_team *teams; /* Any other team has share 1 and no limit. */
    size_t team_count;
    bool first_come; /* Oldest job first and no shares: the yardstick of the simulation. */
};

struct scheduler *scheduler_new(void);
void scheduler_free(struct scheduler *scheduler);
void scheduler_configure(struct scheduler *scheduler, const struct scheduler_settings *settings,
                         int64_t now_ms);

/* Agents. */

/* Only a ready agent is granted tasks. A change of state never ends a lease. */
enum scheduler_state {
    SCHEDULER_READY,
    SCHEDULER_OFFLINE, /* Enrolled but not connected; its traits may be unknown (NULL). */
    SCHEDULER_DRAINED,
    SCHEDULER_SET_ASIDE,
    SCHEDULER_UNFIT, /* Lacks what its pool requires. */
};

struct scheduler_agent {
    const char *name;
    const char *pool;
    const char *host;     /* NULL: a machine of its own. */
    const char *platform; /* "linux-x64" */
    const char *toolchain;
    bool builds;
    bool benches;
    bool shares_host; /* May measure while others on its host work. */
    enum scheduler_state state;
};

/* Adds the agent or changes it. Its lease and whether it is asking stay. */
void scheduler_set_agent(struct scheduler *scheduler, const struct scheduler_agent *agent,
                         int64_t now_ms);
/* Gives the task that it held and that is queued again, or 0. */
int64_t scheduler_remove_agent(struct scheduler *scheduler, const char *agent, int64_t now_ms);

/* The agent is idle until it is granted a task or scheduler_stop_asking. Asking gives up its
 * lease: the answer is the task that is queued again, or 0. */
int64_t scheduler_ask(struct scheduler *scheduler, const char *agent, int64_t now_ms);
void scheduler_stop_asking(struct scheduler *scheduler, const char *agent);

/* Jobs and tasks. Their numbers are above 0. */

struct scheduler_job {
    int64_t id;
    const char *team; /* Team and user are fixed by the first call. */
    const char *user;
    bool automatic; /* Nobody is waiting for it. */
    bool raised;    /* By an admin: goes before all others, and is billed as usual. */
    int64_t submitted_ms;
    double done; /* 0 to 1. */

    /* What the job had behind it before a restart. Only the first call counts. */
    double spent_seconds;
    int64_t waiting_since_ms; /* Its tasks count as queued since then, until one runs. 0: now. */
};

/* Adds the job or changes it. */
void scheduler_set_job(struct scheduler *scheduler, const struct scheduler_job *job);
/* Removes its tasks too, as scheduler_remove_task does. */
void scheduler_remove_job(struct scheduler *scheduler, int64_t job, int64_t now_ms);

/* Call with true when a task of the job has ended and its next task specs are being worked out, and
 * with false once they are added. If it is that job's turn, an agent is kept for it for a moment.
 */
void scheduler_set_planning(struct scheduler *scheduler, int64_t job, bool planning,
                            int64_t now_ms);

enum scheduler_kind {
    SCHEDULER_BUILD,
    SCHEDULER_MEASURE, /* Anything that needs a bench agent and a quiet host. */
};

/* How firmly a task keeps to the hosts that it names. */
enum scheduler_placement {
    SCHEDULER_WHILE_READY, /* Unless none has a ready agent that the task need not avoid. */
    SCHEDULER_PREFERRED,   /* Likewise, and only until it has waited for about two tasks. */
    SCHEDULER_ONLY,
};

struct scheduler_task {
    int64_t id;
    int64_t job;
    enum scheduler_kind kind;
    const char *pool;
    const char *platform;     /* NULL: any. */
    const char *toolchain;    /* NULL: any. */
    const char *const *hosts; /* The best first. None: any. */
    size_t host_count;
    enum scheduler_placement placement;
    double seconds;     /* An estimate, for explanations only. 0: unknown. */
    const char *avoid;  /* An agent that gets it only if no other ready one could. */
    const char *prefer; /* An agent that gets it if idle. */
    /* The builds that it runs or makes. An idle agent that has held them is preferred. */
    const char *const *builds;
    size_t build_count;
    /* Of all tasks with one key, one runs at a time, and its job pays. When it has finished,
     * remove its twins before the next scheduler_next. NULL: shared with none. */
    const char *share_key;
    int64_t attempt; /* Its last stored attempt, after a restart; otherwise 0. */
};

/* Queues a task of a known job. For a task that is already there, only `avoid` and `prefer`
 * change. */
void scheduler_add_task(struct scheduler *scheduler, const struct scheduler_task *task,
                        int64_t now_ms);
/* If it runs, its time is billed and its lease goes stale. Its agent's host counts as busy until
 * that agent asks again or the lease would have ended. */
void scheduler_remove_task(struct scheduler *scheduler, int64_t task, int64_t now_ms);

/* Leases. */

struct scheduler_lease {
    int64_t task;
    int64_t attempt;   /* Grows with every grant of the task. */
    const char *agent; /* From the connection's key. In answers, valid until it is removed. */
};

/* False when nothing more can start now. */
bool scheduler_next(struct scheduler *scheduler, int64_t now_ms, struct scheduler_lease *lease);

/* After a restart: add agents (offline will do), jobs and tasks, then restore each stored lease.
 * It runs for a whole lease length from now. False if the task or the agent is unknown or taken. */
bool scheduler_restore_lease(struct scheduler *scheduler, const struct scheduler_lease *lease,
                             int64_t now_ms);

/* These three answer false, and change nothing, if the lease is stale. */
bool scheduler_renew(struct scheduler *scheduler, const struct scheduler_lease *lease,
                     int64_t now_ms);
/* Bills the time and removes the task, so it is true once for each task. */
bool scheduler_finish(struct scheduler *scheduler, const struct scheduler_lease *lease,
                      int64_t now_ms);
/* Queues the task again. After a `fault` it avoids that agent. */
bool scheduler_give_back(struct scheduler *scheduler, const struct scheduler_lease *lease,
                         bool fault, int64_t now_ms);

/* Ends one lease that was not renewed in time and queues its task again. False if there is none. */
bool scheduler_expire(struct scheduler *scheduler, int64_t now_ms, struct scheduler_lease *lease);

/* When time alone may next give scheduler_expire or scheduler_next something; INT64_MAX: never. */
int64_t scheduler_wake_ms(const struct scheduler *scheduler);

/* Decayed usage, to be stored now and then and at shutdown: [{pool, team, user, seconds}]. */
struct doc *scheduler_export_usage(struct scheduler *scheduler, int64_t now_ms);
/* Adds what was exported `age_ms` ago. Configure first. */
void scheduler_restore_usage(struct scheduler *scheduler, const struct doc *usage, int64_t age_ms,
                             int64_t now_ms);

#endif
