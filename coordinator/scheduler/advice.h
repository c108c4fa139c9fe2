/* What the scheduler can tell about its queue. Nothing here changes whose turn it is. */
#ifndef COORDINATOR_SCHEDULER_ADVICE_H
#define COORDINATOR_SCHEDULER_ADVICE_H

#include "coordinator/scheduler/scheduler.h"

enum {
    ADVICE_MOST_WIDTH = 16
};

/* How many machines of the pool the job should use at once, counting those that it has: 1 while
 * others wait, more while machines idle. */
int advice_width(const struct scheduler *scheduler, int64_t job, const char *pool);

/* These two read only a task's kind, pool, platform, toolchain, hosts and placement. */

/* How many tasks like this could run at once, were the pool's ready agents all idle. */
int advice_machines(const struct scheduler *scheduler, const struct scheduler_task *task);

/* False, with the reason (ERROR_FAILED), if none of the agents could run such a task even when
 * online, undrained and healthy. An agent whose traits are unknown might. */
bool advice_can_serve(const struct scheduler *scheduler, const struct scheduler_task *task,
                      struct error *error);

/* Every job that has a task, running jobs first and then by place:
 * [{job, team, user, pool, running, queued, raised, automatic, why, reason, place, start_seconds,
 *   waited_seconds}]. `why` is a word and `reason` a sentence. `place` counts from 1 in its pool.
 * `start_seconds` is an estimate from now, or null if there can be none. The last five are absent
 * while a task of the job runs. */
struct doc *advice_queue(struct scheduler *scheduler, int64_t now_ms);

/* The job's entry of advice_queue, or NULL. Free it. The places may be a second old. */
struct doc *advice_job(struct scheduler *scheduler, int64_t job, int64_t now_ms);

/* [{pool, team, share, recent_seconds, total_seconds, running, queued}]. `recent_seconds` is the
 * decayed use, and `total_seconds` all use since scheduler_new. */
struct doc *advice_shares(struct scheduler *scheduler, int64_t now_ms);

/* [{pool, ready, idle, running, queued, runnable, longest_wait_seconds, long_task_seconds}].
 * `ready` and `idle` count agents, the others tasks. `runnable` leaves out tasks that more agents
 * would not start. `long_task_seconds` is the mean length of tasks, each weighted by its length. */
struct doc *advice_pools(struct scheduler *scheduler, int64_t now_ms);

/* When the agent last finished a task; 0 if it never has. */
int64_t advice_last_finish_ms(const struct scheduler *scheduler, const char *agent);

/* {granted, seconds}: the grants since the start, and the sum of their waits. */
struct doc *advice_waits(const struct scheduler *scheduler);

#endif
