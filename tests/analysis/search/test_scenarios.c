#include "tests/analysis/search/expect.h"
#include "tests/support/test.h"

#define SLICE_TRIALS 6

/* A search that is right 99 times in 100 may still miss once here, but not twice. */
TEST_ROUNDS(a_seeded_slice_of_each_scenario_blames_no_innocent_commit, SCENARIOS_COUNT)
{
    const struct scenario *scenario = &SCENARIOS[_i];
    double right = 0;
    for (uint64_t seed = 500; seed < 500 + SLICE_TRIALS; seed++) {
        struct trial trial;
        trial_init(&trial, scenario, seed);
        trial.one_machine = seed % 2;
        struct trial_score score = trial_judge(&trial);
        ck_assert_msg(score.wrong + score.missed == 0, "%s, seed %d", scenario->name, (int)seed);
        right += score.right;
        trial_clear(&trial);
    }
    double misses = scenario->slack > 1 ? 2 : 1;
    ck_assert_msg(right > SLICE_TRIALS - misses - 0.01, "%s: %g right", scenario->name, right);
}

TEST(a_clear_step_takes_few_launches_and_its_intervals_hold_the_truth)
{
    struct trial_score sum = {0};
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct trial trial;
        trial_init(&trial, scenarios_find("clear"), seed);
        struct trial_score score = trial_judge(&trial);
        sum.builds += score.builds;
        sum.runs += score.runs;
        sum.covered += score.covered;
        trial_clear(&trial);
    }
    ck_assert_double_lt(sum.builds / 100, 10);
    ck_assert_double_lt(sum.runs / 100, 30);
    ck_assert_double_ge(sum.covered, 89);
}

TEST_ROUNDS(a_width_of_seven_names_a_clear_step_in_four_rounds_of_builds, 20)
{
    struct trial trial;
    trial_init(&trial, scenarios_find("clear"), _i);
    trial.width = 7;
    expect_only(&trial, trial.world.culprits[0]);
    ck_assert_uint_le(trial.build_rounds, 4);
    trial_clear(&trial);
}

TEST_ROUNDS(restarting_before_every_decision_repeats_nothing, 4)
{
    const char *names[] = {"clear", "two-steps", "broken", "alert-16"};
    struct trial steady;
    struct trial shaken;
    trial_init(&steady, scenarios_find(names[_i]), 7);
    trial_init(&shaken, scenarios_find(names[_i]), 7);
    const struct search_verdict *verdict = trial_finish(&steady);
    while (trial_round(&shaken)) {
        trial_restart(&shaken);
    }
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        expect_named(search_verdict(shaken.search), world_commit_of(verdict->culprits[i].after));
    }
    ck_assert_uint_eq(shaken.world.builds, steady.world.builds);
    /* With many series, the order in which they finished decides what the later ones suspect. */
    ck_assert_uint_le(shaken.world.runs, steady.world.runs * (_i < 3 ? 1 : 1.2));
    trial_clear(&steady);
    trial_clear(&shaken);
}

TEST_ROUNDS(an_agent_that_never_ran_the_baseline_does_not_make_a_step_intermittent, 30)
{
    struct trial trial;
    trial_init(&trial, &(struct scenario){.steps = {0.5}, .commits = 8, .machines = 8}, _i);
    trial.one_machine = trial.shares_hosts = true;
    ck_assert_double_eq(expect_only(&trial, trial.world.culprits[0])->effects->slow_after, 0);
    trial_clear(&trial);
}

TEST_ROUNDS(blocks_that_are_cut_short_do_no_harm, 10)
{
    struct trial trial;
    trial_init(&trial, scenarios_find("clear"), _i);
    trial.cut_chance = 0.5;
    expect_only(&trial, trial.world.culprits[0]);
    trial_clear(&trial);
}

TEST(a_verdict_asked_for_early_names_no_commit_but_holds_the_culprit)
{
    struct trial trial;
    trial_init(&trial, scenarios_find("clear"), 1);
    while (trial.world.builds < 6) {
        trial_round(&trial);
    }
    const struct search_verdict *verdict = search_verdict(trial.search);
    ck_assert_int_eq(verdict->status, SEARCH_STATUS_NARROWED);
    ck_assert_int_eq(verdict->culprits->reason, SEARCH_REASON_UNFINISHED);
    ck_assert_uint_lt(world_commit_of(verdict->culprits->before), trial.world.culprits[0]);
    ck_assert_uint_ge(world_commit_of(verdict->culprits->after), trial.world.culprits[0]);
    trial_clear(&trial);
}

TEST(nothing_new_is_wished_while_work_is_pending)
{
    struct trial trial;
    trial_init(&trial, scenarios_find("clear"), 1);
    trial_restart(&trial);
    struct search_task_spec task_spec =
        *search_decide(trial.search, &(struct search_lab){0})->task_specs;
    const struct search_decision *decision = search_decide(
        trial.search, &(struct search_lab){.pending = &task_spec, .pending_count = 1, .width = 4});
    ck_assert_uint_eq(decision->task_spec_count, 0);
    ck_assert_int_eq(decision->progress.stage, SEARCH_STAGE_ENDPOINTS);
    ck_assert_int_eq(search_verdict(trial.search)->status, SEARCH_STATUS_UNDECIDED);
    trial_clear(&trial);
}
