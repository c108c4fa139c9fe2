/* The scheduler's insides, shared by the files of this folder only. */
#ifndef COORDINATOR_SCHEDULER_STATE_H
#define COORDINATOR_SCHEDULER_STATE_H

#include <string.h>

#include "common/memory.h"
#include "common/table.h"
#include "coordinator/scheduler/scheduler.h"

/* Growing arrays of pointers that keep their order. */
#define POINTERS_INSERT(items, count, capacity, at, item)                              \
    do {                                                                               \
        size_t at_ = (at);                                                             \
        (items) = memory_reserve((items), &(capacity), (count) + 1, sizeof(void *));   \
        memmove((items) + at_ + 1, (items) + at_, ((count)++ - at_) * sizeof(void *)); \
        (items)[at_] = (item);                                                         \
    } while (0)

#define POINTERS_ADD(items, count, capacity, item) \
    POINTERS_INSERT(items, count, capacity, count, item)

/* The item must be there, at `from` or later. */
#define POINTERS_REMOVE(items, count, from, item)                                    \
    do {                                                                             \
        size_t at_ = (from);                                                         \
        while ((items)[at_] != (item)) {                                             \
            at_++;                                                                   \
        }                                                                            \
        memmove((items) + at_, (items) + at_ + 1, (--(count)-at_) * sizeof(void *)); \
    } while (0)

/* Machine time that is billed as it passes, and fades with a half-life. Start from {0}. */
struct usage_counter {
    double seconds;
    double total_seconds; /* Does not fade. */
    int64_t at_ms;
    int running; /* Machines in use since at_ms. Advance before changing it. */
};

/* Which agents lately held which builds. It is only a hint, so it forgets. Start from {0}. */
enum {
    AFFINITY_HOLDERS = 4, /* Remembered for each build. */
    AFFINITY_BUILDS = 64, /* Remembered for each agent. */
};

struct agent;

/* In both, the latest is first, and NULL fills the rest. */
struct holders {
    struct agent *agents[AFFINITY_HOLDERS];
};

struct holdings {
    char *builds[AFFINITY_BUILDS];
};

struct affinity {
    struct table holders; /* By build. */
};

/* Names of pools, teams, users, hosts, platforms and toolchains are interned: equal means
 * identical. Those of agents are not, since a Slurm pool makes new ones without end. */

struct team {
    const char *name;
    double share;
    int machines;
    int running;
};

enum urgency {
    URGENCY_RAISED,
    URGENCY_PERSON,
    URGENCY_AUTOMATIC,
    URGENCY_COUNT
};

/* One user's queued tasks of one urgency in one pool, in the order in which they should start. */
struct queue {
    struct seat *seat;
    enum urgency urgency;
    struct task **tasks;
    size_t count;
    size_t capacity;
};

/* A user's part of an account. */
struct seat {
    const char *user;
    struct account *account;
    struct usage_counter usage;
    double rank_key; /* As of its last update; the lowest goes first. */
    struct queue queues[URGENCY_COUNT];
};

/* A team's part of a pool. */
struct account {
    struct team *team;
    struct pool *pool;
    struct usage_counter usage;
    double rank_key;
    int64_t last_ended_ms;
    int64_t last_task_ms;
    bool shut_out; /* Has gone without any machine for too long, as of the last ranking. */
    int turns;     /* Grants since its oldest job had one out of turn. */
    struct seat **seats;
    size_t seat_count;
    size_t seat_capacity;
};

/* What a task asks of an agent. Tasks that ask the same share one, so it is looked into once. */
struct need {
    struct pool *pool;
    enum scheduler_kind kind;
    const char *platform;
    const char *toolchain;
    size_t queued;
    uint64_t unmet_pass; /* In that pass no agent is left for it. */
    /* Scratch for explanations: the agents that fit it, by state, as of `census_pass`. */
    uint64_t census_pass;
    int fitting[SCHEDULER_UNFIT + 1];
    int idle;
};

struct pool {
    const char *name;
    struct agent **agents;
    size_t agent_count;
    size_t agent_capacity;
    struct agent **spare; /* Those asking, or expected back from a task; the earliest first. */
    size_t spare_count;
    size_t spare_capacity;
    struct account **accounts;
    size_t account_count;
    size_t account_capacity;
    struct queue **queues; /* Those with tasks. */
    size_t queue_count;
    size_t queue_capacity;
    size_t asking;
    size_t needs_queued; /* How many different needs its queued tasks have. */
    double task_seconds; /* Moving averages; 0 until one has ended. */
    double task_squares;
    double job_seconds;
};

struct host {
    char *key;
    int agent_count;
    int running;
    struct agent *alone; /* The agent that is measuring and must not be disturbed. */
    /* While `claimer` waits for the host to fall quiet, only `claimant` may start anything. */
    struct agent *claimant;
    struct task *claimer;
    uint64_t kept_pass;
    bool counted; /* Scratch for advice. */
};

struct agent {
    char *name;
    struct pool *pool;
    struct host *host;
    const char *host_name;
    const char *platform;
    const char *toolchain;
    bool builds;
    bool benches;
    bool shares_host;
    enum scheduler_state state;
    bool spare;
    bool asking;
    int64_t finished_ms;
    int64_t expected_until_ms;
    struct task *task;
    struct host *occupied; /* Outlasts `task` if that is removed while it runs. */
    int64_t expires_ms;
    uint64_t kept_pass;
    struct holdings holdings;
    int fondness; /* Scratch for placement; 0 in between. */
};

/* The tasks with one share key. */
struct twins {
    char *key;
    size_t count;
    struct task *running;
};

struct task {
    int64_t id; /* 0 for a placeholder, which stands in line while its job is planning. */
    struct job *job;
    struct need *need;
    struct twins *twins;
    struct seat *seat;
    struct queue *queue; /* While queued. */
    struct agent *agent; /* While running. */
    struct host *claim;
    struct task *sibling;
    char *avoid;
    char *prefer;
    const char **hosts;
    size_t host_count;
    enum scheduler_placement placement;
    char **builds;
    size_t build_count;
    double seconds;
    int64_t attempt;
    int64_t since_ms; /* When it was queued or granted. */
};

struct job {
    int64_t id;
    struct team *team;
    const char *user;
    bool automatic;
    bool raised;
    int64_t submitted_ms;
    double done;
    double spent_seconds;
    int64_t waiting_since_ms; /* From before a restart; 0 once a task of it has run. */
    struct task *tasks;
    struct task placeholder; /* Asks for what the last task that ended did. */
    int64_t patience_ms;
    int64_t planning_until_ms;
    size_t place; /* From the last wait estimate; 0 if it was not waiting then. */
    double start_seconds;
};

struct scheduler {
    int64_t half_life_ms;
    int64_t lease_ms;
    bool first_come;
    struct table names, teams, pools, hosts, needs, agents, jobs, tasks, twins;
    struct affinity affinity;
    uint64_t pass; /* Counts the searches for a grant. */
    size_t claim_count;
    int64_t first_expiry_ms; /* No lease ends earlier. */
    int64_t kept_until_ms;   /* When the first agent that is kept for a job is let go. */
    int64_t wait_estimate_ms;
    int64_t granted;
    double waited_seconds;
};

/* The files below are listed from the lowest layer up: none calls one that comes after it. */

/* affinity.c */
void affinity_note(struct affinity *affinity, const char *build, struct agent *agent);
const struct holders *affinity_holders(const struct affinity *affinity, const char *build);
/* Before the agent is freed. */
void affinity_forget(struct affinity *affinity, struct agent *agent);
void affinity_clear(struct affinity *affinity);

/* accounting.c: who has used what. The first four make what is missing. */
const char *accounting_name(struct scheduler *scheduler, const char *name);
struct team *accounting_team(struct scheduler *scheduler, const char *name);
struct pool *accounting_pool(struct scheduler *scheduler, const char *name);
struct seat *accounting_seat(struct pool *pool, struct team *team, const char *user);
void accounting_count_running(struct scheduler *scheduler, struct seat *seat, int change,
                              int64_t now_ms);
double accounting_long_task_seconds(const struct pool *pool);
void accounting_update_rank_key(struct scheduler *scheduler, struct seat *seat, int64_t now_ms);
/* Brings the pool's rank keys up to date and sorts its queues by whose turn it is. */
void accounting_rank(struct scheduler *scheduler, struct pool *pool, int64_t now_ms);
/* Whether the queue goes before those of teams that stand lower. */
bool accounting_is_overdue(const struct queue *queue);
/* Below 0 if `left` goes first, among one user's jobs of one urgency. */
int accounting_compare_jobs(const struct job *left, const struct job *right);
void usage_counter_advance(struct usage_counter *usage, int64_t half_life_ms, int64_t now_ms);
bool accounting_at_limit(const struct team *team);
void accounting_clear_accounts(struct scheduler *scheduler);

/* roster.c: agents and their hosts. */
bool roster_fits(const struct agent *agent, const struct need *need);
bool roster_serves(const struct agent *agent, const struct need *need); /* Fits, and is ready. */
void roster_occupy(struct scheduler *scheduler, struct agent *agent, enum scheduler_kind kind);
void roster_vacate(struct agent *agent);
void roster_expect(struct agent *agent, int64_t now_ms);
void roster_claim(struct scheduler *scheduler, struct agent *agent, struct task *task);
void roster_drop_claim(struct scheduler *scheduler, struct host *host);
void roster_note_asking(struct agent *agent);
void roster_delete(struct scheduler *scheduler, struct agent *agent); /* That has no task. */
void roster_clear(struct scheduler *scheduler);

/* backlog.c: jobs and their tasks. */
struct job *backlog_job(const struct scheduler *scheduler, int64_t id);
struct task *backlog_task(const struct scheduler *scheduler, int64_t id);
enum urgency backlog_urgency(const struct job *job);
void backlog_enqueue(struct task *task);
void backlog_dequeue(struct scheduler *scheduler, struct task *task);
/* Sets a task's `avoid` or `prefer`; `agent` may be NULL. */
void backlog_name_agent(char **field, const char *agent);
/* For a task that is neither queued nor running. */
void backlog_delete(struct scheduler *scheduler, struct task *task);
void backlog_delete_job(struct scheduler *scheduler, struct job *job); /* That has no task. */
void backlog_clear(struct scheduler *scheduler);

/* leases.c: grants, and all that can end one. */
void leases_grant(struct scheduler *scheduler, struct task *task, struct agent *agent,
                  int64_t now_ms);

/* placement.c: the agent that should start the task now, or NULL. Otherwise it may keep an agent
 * or claim a host for the task, or mark its need as unmet for this pass. */
struct agent *placement_find(struct scheduler *scheduler, struct task *task, int64_t now_ms);

/* Whether the task may run only on hosts that have no ready agent for it. */
bool placement_lacks_host(const struct task *task);

/* wait_estimate.c: sets every job's `place` and `start_seconds`. */
void wait_estimate_update(struct scheduler *scheduler, int64_t now_ms);
/* The task that speaks for the job: one that runs, else the one that has waited longest. */
struct task *wait_estimate_lead_task(const struct job *job);

#endif
