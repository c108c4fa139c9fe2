/* A coordinator cut down to its scheduler and what it would store, with the invariants of leases.
 * The books are kept apart from the scheduler, and must agree with each of its answers. */
#ifndef TESTS_SIM_BOOKS_H
#define TESTS_SIM_BOOKS_H

#include "common/random.h"
#include "coordinator/scheduler/scheduler.h"

enum {
    BOOKS_AGENTS = 6,
    BOOKS_JOBS = 8,
    BOOKS_TASKS_PER_JOB = 6,
    BOOKS_TASKS = BOOKS_JOBS * BOOKS_TASKS_PER_JOB,
    BOOKS_TEAMS = 3,
    BOOKS_LEASE_MS = 10 * 1000,
};

enum booked_state {
    BOOKED_UNWISHED,
    BOOKED_OPEN,
    BOOKED_COUNTED,
    BOOKED_DROPPED, /* Cancelled, or made needless by a twin. */
};

struct booked_task {
    struct scheduler_task known;
    enum booked_state state;
    int holder; /* -1 while it is not leased. */
    int64_t granted_ms;
    int64_t expires_ms;
    bool has_failed;
};

struct booked_agent {
    struct scheduler_agent known;
    bool asking;
    int64_t needless_idle_ms; /* Since when it could have been working; 0 if it could not. */
};

struct books {
    struct scheduler *scheduler; /* NULL while the coordinator is down. */
    int64_t now_ms;
    struct scheduler_team teams[BOOKS_TEAMS];
    struct booked_agent agents[BOOKS_AGENTS];
    struct scheduler_job jobs[BOOKS_JOBS];
    struct booked_task tasks[BOOKS_TASKS]; /* Task N is at N - 1. */
    struct doc *usage;
    double billed_seconds;
    const char *broken; /* The first invariant that did not hold. */
};

void books_init(struct books *books, struct random *random);
void books_clear(struct books *books);
void books_require(struct books *books, bool holds, const char *invariant);

void books_start(struct books *books);
void books_stop(struct books *books);

void books_wish(struct books *books, int task);
void books_cancel(struct books *books, int job);
void books_set_state(struct books *books, int agent, enum scheduler_state state);

void books_ask(struct books *books, int agent);
bool books_renew(struct books *books, int agent, int64_t task, int64_t attempt);
/* True if the result counts, or had counted. */
bool books_report(struct books *books, int agent, int64_t task, int64_t attempt, bool fault);

bool books_expire(struct books *books);
/* The task that was granted, or NULL once nothing more can start. */
const struct booked_task *books_grant(struct books *books);

#endif
