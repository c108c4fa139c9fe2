#include "coordinator/server/slurm/policy.h"

#include <math.h>

enum {
    FIRST_PAUSE_MS = 5 * 1000,
    LONGEST_PAUSE_MS = 10 * 60 * 1000,
};

/* Time for a long task to end, but never so much that an agent is of no use. */
static int64_t margin_ms(const struct policy_pool *pool)
{
    double limit_ms = (double)pool->time_limit_ms;
    return (int64_t)fmin(fmax(limit_ms / 10, 2 * (double)pool->long_task_ms), limit_ms / 2);
}

static enum policy_fate fate_of(const struct policy_pool *pool,
                                const struct policy_allocation *allocation, bool surplus)
{
    if (!allocation->running) {
        bool needless = pool->waiting == 0 && pool->unwaited_ms >= pool->idle_ms;
        bool outlives_key = allocation->left_ms < pool->time_limit_ms;
        return surplus || needless || outlives_key ? POLICY_CANCEL : POLICY_KEEP;
    }
    if (!allocation->online) {
        return allocation->quiet_ms >= POLICY_SILENCE_MS ? POLICY_CANCEL : POLICY_KEEP;
    }
    bool idle = !allocation->busy && allocation->quiet_ms >= pool->idle_ms;
    return surplus || idle || allocation->dismissed || allocation->set_aside ||
                   allocation->left_ms <= margin_ms(pool)
               ? POLICY_DISMISS
               : POLICY_KEEP;
}

int policy_decide(const struct policy_pool *pool, const struct policy_allocation *allocations,
                  size_t count, enum policy_fate *fates)
{
    int kept = 0;
    int coming = 0;
    /* Where the limit was lowered, those that run are the ones to keep. */
    for (int running = 1; running >= 0; running--) {
        for (size_t i = 0; i < count; i++) {
            if (allocations[i].running == running) {
                fates[i] = fate_of(pool, &allocations[i], kept >= pool->max_agents);
                kept += fates[i] == POLICY_KEEP;
                coming += fates[i] == POLICY_KEEP && !allocations[i].online;
            }
        }
    }
    /* Those about to go still count against the limit. */
    int room = pool->max_agents - (int)count;
    int wanted = pool->waiting - pool->idle_agents - coming;
    wanted = wanted < room ? wanted : room;
    wanted = wanted < POLICY_MOST_AT_ONCE ? wanted : POLICY_MOST_AT_ONCE;
    return wanted > 0 ? wanted : 0;
}

int64_t policy_pause_ms(int failures)
{
    return failures > 0 ? (int64_t)fmin(ldexp(FIRST_PAUSE_MS, failures - 1), LONGEST_PAUSE_MS) : 0;
}
