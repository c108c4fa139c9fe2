/* A scheduler for each test, with one pool named "pool" and a clock that the test moves. */
#ifndef TESTS_SCHEDULER_FLOOR_H
#define TESTS_SCHEDULER_FLOOR_H

#include "coordinator/scheduler/advice.h"

enum {
    MINUTE_MS = 60 * 1000,
    HOUR_MS = 60 * MINUTE_MS
};

struct floor {
    struct scheduler *scheduler;
    int64_t now_ms;
};

extern struct floor here;

/* Leases last a day, and use halves in an hour. */
void floor_open(const struct scheduler_team *teams, size_t team_count);

/* These fill in the pool; the agent builds and benches unless it names a role, and is asking. */
void floor_add_agent(struct scheduler_agent agent);
void floor_add_task(struct scheduler_task task);
/* With one measuring task, which has the job's number. */
void floor_add_job(struct scheduler_job job);

/* The next grant; its task is 0 if there is none. */
struct scheduler_lease floor_next(void);
/* Lets the time pass, finishes the task and has its agent ask again. */
void floor_finish(struct scheduler_lease lease, int64_t after_ms);
/* Runs the next task to its end, and gives its number. */
int64_t floor_run(int64_t duration_ms);

#define FLOOR_AGENT(...) floor_add_agent((struct scheduler_agent){.name = __VA_ARGS__})
#define FLOOR_JOB(...) floor_add_job((struct scheduler_job){.id = __VA_ARGS__})
#define FLOOR_TASK(...) floor_add_task((struct scheduler_task){.id = __VA_ARGS__})

#endif
