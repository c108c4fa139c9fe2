#include "common/memory.h"
#include "common/random.h"
#include "coordinator/scheduler/health.h"
#include "tests/support/noise.h"
#include "tests/support/test.h"

TEST(an_agent_that_keeps_failing_rests_longer_each_time)
{
    struct health *health = health_new();
    ck_assert(!health_note_fault(health, "agent", "lost", 0));
    health_note_success(health, "agent");
    ck_assert(!health_note_fault(health, "agent", "lost", 0));
    ck_assert(!health_note_fault(health, "agent", "lost", 0));
    ck_assert(health_note_fault(health, "agent", "the disk is full", 0));
    ASSERT_CONTAINS(health_reason(health, "agent", 29000), "the disk is full");
    ck_assert_ptr_null(health_reason(health, "agent", 30000));
    ck_assert(health_note_fault(health, "agent", "the disk is full", 30000));
    ck_assert_ptr_nonnull(health_reason(health, "agent", 89000));
    health_forget(health, "agent");
    ck_assert_ptr_null(health_reason(health, "agent", 31000));
    health_free(health);
}

struct pool_model {
    double noise;
    double last_noise; /* Of the last of four agents. */
    double spikes;
    int ready_agents;
    bool one_job;
};

/* The first agent to be set aside in 2,000 blocks, or "none". */
static const char *first_set_aside(struct pool_model model)
{
    static const char *const names[] = {"first", "second", "third", "last"};
    struct health *health = health_new();
    struct random random = {1};
    const char *found = NULL;
    for (int turn = 0; turn < 2000 && !found; turn++) {
        size_t agent = random_below(&random, COUNT_OF(names));
        struct health_launch launches[6];
        for (size_t i = 0; i < COUNT_OF(launches); i++) {
            double noise = noise_normal(&random) * (agent == 3 ? model.last_noise : model.noise);
            double spike = random_unit(&random) < model.spikes ? 0.5 : 0;
            launches[i] = (struct health_launch){i % 2, (double)(i % 2) + noise + spike};
        }
        struct health_block block = {names[agent],      "pool",   model.one_job ? 1 : turn / 3,
                                     "parse",           launches, COUNT_OF(launches),
                                     model.ready_agents};
        found = health_note_block(health, &block, turn) ? names[agent] : NULL;
    }
    health_free(health);
    return found ? found : "none";
}

TEST(an_agent_far_noisier_than_its_pool_is_set_aside)
{
    ck_assert_str_eq(first_set_aside((struct pool_model){0.01, 0.1, 0, 4, false}), "last");
}

TEST(ordinary_differences_spikes_and_the_last_agent_are_left_alone)
{
    ck_assert_str_eq(first_set_aside((struct pool_model){0.01, 0.02, 0, 4, false}), "none");
    ck_assert_str_eq(first_set_aside((struct pool_model){0.01, 0.01, 0.05, 4, false}), "none");
    ck_assert_str_eq(first_set_aside((struct pool_model){0, 0.005, 0, 4, false}), "none");
    ck_assert_str_eq(first_set_aside((struct pool_model){0.01, 0.1, 0, 1, false}), "none");
}

TEST(no_single_job_can_set_an_agent_aside)
{
    ck_assert_str_eq(first_set_aside((struct pool_model){0.01, 0.1, 0, 4, true}), "none");
}
