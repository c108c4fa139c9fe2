/* Looks inside, since what is forgotten shows nowhere else but in the memory of a long run. */
#include <stdio.h>

#include "coordinator/scheduler/state.h"
#include "tests/scheduler/floor.h"
#include "tests/support/test.h"

static void build(int64_t number)
{
    char key[32];
    snprintf(key, sizeof key, "build %d", (int)number);
    FLOOR_TASK(number, .job = 1, .builds = (const char *[]){key, "shared"}, .build_count = 2);
    ck_assert_int_eq(floor_run(MINUTE_MS), number);
}

static void open_with_a_job(void)
{
    floor_open(NULL, 0);
    scheduler_set_job(here.scheduler, &(struct scheduler_job){.id = 1});
}

TEST(agents_that_come_and_go_leave_nothing_behind)
{
    open_with_a_job();
    size_t names = 0;
    for (int number = 1; number <= 100; number++) {
        char name[32];
        snprintf(name, sizeof name, "slurm-%d", number);
        FLOOR_AGENT(name);
        build(number);
        scheduler_remove_agent(here.scheduler, name, here.now_ms);
        names = names ? names : here.scheduler->names.count;
    }
    ck_assert_uint_eq(here.scheduler->agents.count + here.scheduler->hosts.count, 0);
    ck_assert_uint_eq(here.scheduler->affinity.holders.count, 0);
    ck_assert_uint_eq(here.scheduler->names.count, names);
}

TEST(only_an_agents_latest_builds_are_remembered)
{
    open_with_a_job();
    FLOOR_AGENT("agent");
    for (int number = 1; number <= 3 * AFFINITY_BUILDS; number++) {
        build(number);
    }
    const struct affinity *affinity = &here.scheduler->affinity;
    ck_assert_uint_eq(affinity->holders.count, AFFINITY_BUILDS);
    ck_assert_ptr_null(affinity_holders(affinity, "build 1")->agents[0]);
    ck_assert_ptr_nonnull(affinity_holders(affinity, "shared")->agents[0]);
    ck_assert_ptr_null(affinity_holders(affinity, "shared")->agents[1]);
}
