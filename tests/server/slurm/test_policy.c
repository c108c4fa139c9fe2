#include "common/memory.h"
#include "coordinator/server/slurm/policy.h"
#include "tests/support/test.h"

enum {
    MINUTE = 60 * 1000,
    HOUR = 60 * MINUTE
};

static const struct policy_pool POOL = {
    .max_agents = 3, .time_limit_ms = HOUR, .idle_ms = MINUTE, .waiting = 1};
static const struct policy_allocation PENDING = {.left_ms = HOUR + MINUTE};
static const struct policy_allocation BUSY = {true, true, true, .left_ms = HOUR};

static enum policy_fate fate_of(struct policy_pool pool, struct policy_allocation allocation)
{
    enum policy_fate fate;
    policy_decide(&pool, &allocation, 1, &fate);
    return fate;
}

TEST(agents_are_submitted_for_work_that_none_is_coming_for_up_to_the_limit)
{
    struct policy_pool pool = POOL;
    enum policy_fate fates[2];
    ck_assert_int_eq(policy_decide(&pool, NULL, 0, fates), 1);
    ck_assert_int_eq(policy_decide(&pool, &BUSY, 1, fates), 1);
    ck_assert_int_eq(policy_decide(&pool, &PENDING, 1, fates), 0);
    pool.idle_agents = 1;
    ck_assert_int_eq(policy_decide(&pool, NULL, 0, fates), 0);
    pool.waiting = 100;
    ck_assert_int_eq(policy_decide(&pool, (struct policy_allocation[]){BUSY, PENDING}, 2, fates),
                     1);
}

TEST(an_agent_leaves_when_idle_or_set_aside)
{
    struct policy_allocation agent = BUSY;
    agent.quiet_ms = MINUTE;
    ck_assert_int_eq(fate_of(POOL, agent), POLICY_KEEP);
    agent.busy = false;
    ck_assert_int_eq(fate_of(POOL, agent), POLICY_DISMISS);
    agent.quiet_ms--;
    ck_assert_int_eq(fate_of(POOL, agent), POLICY_KEEP);
    agent.set_aside = true;
    ck_assert_int_eq(fate_of(POOL, agent), POLICY_DISMISS);
}

TEST(an_agent_leaves_earlier_before_its_time_limit_where_tasks_are_long)
{
    static const struct {
        int task_minutes;
        int margin_minutes;
    } cases[] = {{0, 6}, {10, 20}, {100, 30}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct policy_pool pool = POOL;
        struct policy_allocation agent = BUSY;
        pool.long_task_ms = (int64_t)cases[i].task_minutes * MINUTE;
        agent.left_ms = (int64_t)cases[i].margin_minutes * MINUTE;
        ck_assert_int_eq(fate_of(pool, agent), POLICY_DISMISS);
        agent.left_ms++;
        ck_assert_int_eq(fate_of(pool, agent), POLICY_KEEP);
    }
}

TEST(a_job_is_cancelled_if_it_is_needless_silent_or_would_outlive_its_key)
{
    struct policy_pool calm = POOL;
    calm.waiting = 0;
    ck_assert_int_eq(fate_of(calm, PENDING), POLICY_KEEP);
    calm.unwaited_ms = MINUTE;
    ck_assert_int_eq(fate_of(calm, PENDING), POLICY_CANCEL);
    ck_assert_int_eq(fate_of(POOL, (struct policy_allocation){.left_ms = HOUR - 1}), POLICY_CANCEL);
    struct policy_allocation silent = {.running = true, .quiet_ms = POLICY_SILENCE_MS};
    ck_assert_int_eq(fate_of(POOL, silent), POLICY_CANCEL);
}

TEST(a_lowered_limit_takes_pending_jobs_first_and_cuts_no_task)
{
    struct policy_pool pool = POOL;
    pool.max_agents = 1;
    enum policy_fate fates[3];
    struct policy_allocation allocations[] = {PENDING, BUSY, BUSY};
    ck_assert_int_eq(policy_decide(&pool, allocations, 3, fates), 0);
    ck_assert(fates[0] == POLICY_CANCEL && fates[1] == POLICY_KEEP && fates[2] == POLICY_DISMISS);
}

TEST(pauses_after_failures_grow_to_ten_minutes)
{
    ck_assert_int_eq(policy_pause_ms(2), 2 * policy_pause_ms(1));
    ck_assert_int_eq(policy_pause_ms(5000), (int64_t)10 * MINUTE);
}
