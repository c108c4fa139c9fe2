#include <math.h>

#include "common/memory.h"
#include "tests/analysis/search/expect.h"
#include "tests/support/test.h"

#define GUILTY 77

static void one_step(struct trial *trial, uint64_t seed, double step)
{
    expect_quiet_world(trial, seed);
    world_slow(&trial->world, GUILTY, 200, step);
}

TEST(a_step_among_broken_commits_is_a_range_of_just_those)
{
    struct trial trial;
    one_step(&trial, 1, 0.2);
    for (size_t i = 74; i < 80; i++) {
        trial.world.commits[i].broken = true;
    }
    ck_assert_uint_eq(expect_range(&trial, GUILTY, SEARCH_REASON_UNUSABLE)->candidate_count, 7);
    ck_assert_uint_eq(search_verdict(trial.search)->unusable_count, 6);
    trial_clear(&trial);
}

TEST(a_spent_budget_leaves_a_range)
{
    struct trial trial;
    one_step(&trial, 1, 0.2);
    trial.options.budget_seconds = 130;
    ck_assert_uint_le(expect_range(&trial, GUILTY, SEARCH_REASON_BUDGET)->candidate_count, 50);
    ck_assert(search_verdict(trial.search)->out_of_budget);
    ck_assert_double_le(search_verdict(trial.search)->spent_seconds, 150);
    trial_clear(&trial);
}

TEST_ROUNDS(not_reproduced_rules_out_what_was_expected, 5)
{
    struct trial trial;
    expect_quiet_world(&trial, _i);
    trial.options.expect = 0.03;
    const struct search_verdict *verdict = trial_finish(&trial);
    ck_assert_int_eq(verdict->status, SEARCH_STATUS_NOT_REPRODUCED);
    ck_assert_double_lt(verdict->ruled_out, 0.03);
    trial_clear(&trial);
}

TEST(a_false_alarm_is_never_called_a_regression_by_chance)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct trial trial;
        expect_quiet_world(&trial, seed);
        trial.options.expect = 0.37;
        ck_assert_int_ne(trial_finish(&trial)->benchmarks[0].change, SEARCH_CHANGE_REGRESSION);
        trial_clear(&trial);
    }
}

TEST(an_improvement_is_hunted_only_when_asked_for)
{
    struct trial trial;
    one_step(&trial, 1, -0.2);
    ck_assert_int_eq(trial_finish(&trial)->status, SEARCH_STATUS_NOT_REPRODUCED);
    ck_assert_int_eq(search_verdict(trial.search)->benchmarks->change, SEARCH_CHANGE_IMPROVEMENT);
    trial.options.improvements = true;
    trial_restart(&trial);
    ck_assert(expect_only(&trial, GUILTY)->sought);
    trial_clear(&trial);
}

TEST(the_minimum_effect_says_which_steps_are_blamed)
{
    struct trial trial;
    trial_init(&trial, &(struct scenario){.unreported = true}, 1);
    world_slow(&trial.world, GUILTY, 200, 0.5);
    world_slow(&trial.world, 150, 200, 0.06);
    expect_only(&trial, GUILTY);
    trial.options.min_effect = 0.05;
    trial_restart(&trial);
    expect_named(trial_finish(&trial), 150);
    trial.options.min_effect = 0.7;
    trial_restart(&trial);
    ck_assert_int_eq(trial_finish(&trial)->status, SEARCH_STATUS_NOT_REPRODUCED);
    trial_clear(&trial);
}

TEST(a_rate_that_falls_is_a_regression)
{
    struct trial trial;
    one_step(&trial, 1, 0.25);
    trial.higher_is_better = true;
    const struct search_effect *effect = expect_only(&trial, GUILTY)->effects;
    ck_assert_int_eq(effect->change, SEARCH_CHANGE_REGRESSION);
    ck_assert_double_eq_tol(effect->ratio, 0.8, 0.06);
    ck_assert(effect->ratio_low < effect->ratio && effect->ratio < effect->ratio_high);
    trial_clear(&trial);
}

static double allocations(double value, size_t commit, size_t series)
{
    (void)value;
    (void)series;
    return commit < GUILTY ? 0 : 24;
}

TEST(a_count_that_rises_from_zero_has_a_culprit_but_no_ratio)
{
    struct trial trial;
    expect_quiet_world(&trial, 1);
    trial.distort = allocations;
    const struct search_effect *effect = expect_only(&trial, GUILTY)->effects;
    ck_assert_double_eq(effect->before, 0);
    ck_assert_double_eq(effect->after, 24);
    ck_assert_double_nan(effect->ratio);
    trial_clear(&trial);
}

static double coarse_timer(double value, size_t commit, size_t series)
{
    (void)commit;
    (void)series;
    return round(value / 100);
}

TEST_ROUNDS(a_coarse_timer_still_shows_the_step, 5)
{
    struct trial trial;
    one_step(&trial, _i, 0.2);
    trial.distort = coarse_timer;
    expect_only(&trial, GUILTY);
    trial_clear(&trial);
}

static double second_series_is_new(double value, size_t commit, size_t series)
{
    return series == 1 && commit < 30 ? NAN : value;
}

TEST(a_series_that_one_end_lacks_is_missing_and_the_others_go_on)
{
    struct trial trial;
    trial_init(&trial, &(struct scenario){.steps = {0.3}, .sigma = 0.02, .series = 3}, 1);
    trial.distort = second_series_is_new;
    ck_assert_uint_eq(expect_only(&trial, trial.world.culprits[0])->effect_count, 2);
    ck_assert_int_eq(search_verdict(trial.search)->benchmarks[1].change, SEARCH_CHANGE_MISSING);
    trial_clear(&trial);
}

static double only_the_first_moves(double value, size_t commit, size_t series)
{
    (void)value;
    return series == 0 && commit >= GUILTY ? 150 : 100;
}

TEST(a_round_number_that_never_moved_is_the_same)
{
    struct trial trial;
    trial_init(&trial, &(struct scenario){.series = 2}, 1);
    trial.distort = only_the_first_moves;
    expect_only(&trial, GUILTY);
    ck_assert_int_eq(search_verdict(trial.search)->benchmarks[1].change, SEARCH_CHANGE_SAME);
    trial_clear(&trial);
}

TEST_ROUNDS(an_odd_build_of_either_end_does_not_rule_out_a_regression, 2)
{
    struct trial trial;
    one_step(&trial, 1, 0.2);
    trial.world.commits[_i ? 200 : 0].odd_once = _i ? -0.3 : 0.4;
    expect_only(&trial, GUILTY);
    trial_clear(&trial);
}

static double parent_starts_in_the_slow_mode(double value, size_t commit, size_t series)
{
    static size_t of_parent, of_others;
    (void)series;
    bool slow = commit == GUILTY - 1 ? of_parent++ < 5 : of_others++ % 3 == 1;
    return slow ? 1.25 * value : value;
}

TEST_ROUNDS(a_run_of_launches_in_a_slow_mode_does_not_blame_the_culprits_parent, 8)
{
    struct trial trial;
    one_step(&trial, _i, 0.2);
    trial.one_machine = true;
    trial.distort = parent_starts_in_the_slow_mode;
    expect_only(&trial, GUILTY);
    trial_clear(&trial);
}

TEST_ROUNDS(a_baseline_that_is_odd_by_just_the_step_does_not_hide_it, 4)
{
    struct trial trial;
    one_step(&trial, _i, 0.2);
    trial.world.scenario.stamped = _i % 2;
    trial.world.commits[0].odd_once = 0.2;
    expect_only(&trial, GUILTY);
    trial_clear(&trial);
}

TEST_ROUNDS(one_odd_build_is_not_blamed_wherever_it_falls, 9)
{
    static const size_t BUILT[] = {200, 100, 50, 75, 87, 81, 78, 76, 77};
    struct trial trial;
    one_step(&trial, 1, 0.2);
    trial.world.commits[BUILT[_i]].odd_once = 0.5;
    const struct search_verdict *verdict = trial_finish(&trial);
    expect_named(verdict, GUILTY);
    ck_assert_uint_eq(verdict->culprit_count, 1);
    trial_clear(&trial);
}

TEST(commits_with_identical_artifacts_are_one_point)
{
    struct trial trial;
    one_step(&trial, 1, 0.2);
    for (size_t i = 0; i <= 200; i++) {
        trial.world.commits[i].artifact = i < GUILTY ? 0 : GUILTY;
    }
    expect_only(&trial, GUILTY);
    ck_assert_uint_le(trial.world.runs, 14);
    trial_clear(&trial);
}

TEST(identical_ends_are_not_reproduced_at_once)
{
    struct trial trial;
    expect_quiet_world(&trial, 1);
    trial.world.commits[200].artifact = 0;
    ck_assert_int_eq(trial_finish(&trial)->status, SEARCH_STATUS_NOT_REPRODUCED);
    ck_assert_uint_le(trial.world.runs, 4);
    trial_clear(&trial);
}

TEST(the_builds_of_an_earlier_job_are_enough_for_the_next)
{
    struct trial first;
    struct trial second;
    one_step(&first, 1, 0.2);
    one_step(&second, 2, 0.2);
    trial_finish(&first);
    for (size_t number = 0; number < first.world.builds; number++) {
        for (size_t i = 0; i <= 200; i++) {
            const struct world_build *build = &first.world.commits[i].clean;
            if (build->hash[0] && build->number == number) {
                trial_cache(&second, i);
            }
        }
    }
    expect_only(&second, GUILTY);
    ck_assert_uint_eq(second.world.builds, 0);
    trial_clear(&first);
    trial_clear(&second);
}

TEST_ROUNDS(a_suspect_is_tried_first_and_blamed_only_if_guilty, 2)
{
    struct trial trial;
    one_step(&trial, 1, 0.2);
    trial.world.history[GUILTY - _i].suspect = true;
    ck_assert_uint_ge(expect_only(&trial, GUILTY)->effects->after_count, 2);
    ck_assert_uint_le(trial.world.builds, _i ? 13 : 4);
    trial_clear(&trial);
}

TEST_ROUNDS(commits_that_touch_only_ignored_paths_are_tried_last, 2)
{
    struct trial trial;
    one_step(&trial, 1, 0.2);
    for (size_t i = 0; i <= 200; i++) {
        trial.world.history[i].unlikely = (i + _i) % 25 != GUILTY % 25;
    }
    expect_only(&trial, GUILTY);
    ck_assert_uint_le(trial.world.builds, _i ? 14 : 8);
    trial_clear(&trial);
}

TEST(incremental_builds_are_confirmed_on_clean_ones)
{
    struct trial trial;
    one_step(&trial, 1, 0.2);
    trial.options.incremental = true;
    expect_only(&trial, GUILTY);
    for (size_t i = 0; i <= 200; i++) {
        ck_assert_int_eq(trial.world.commits[i].clean.hash[0] != 0, i == GUILTY || i == GUILTY - 1);
    }
    trial_clear(&trial);
}

TEST_ROUNDS(stale_incremental_builds_blame_no_innocent_commit, 4)
{
    struct trial trial;
    one_step(&trial, _i, 0.2);
    trial.options.incremental = true;
    for (size_t i = 40; i < GUILTY; i++) {
        trial.world.commits[i].stale = 0.2;
    }
    while (trial_round(&trial)) {
        if (_i % 2) {
            trial_restart(&trial);
        }
    }
    expect_only(&trial, GUILTY);
    trial_clear(&trial);
}

TEST(a_short_range_is_confirmed_by_building_a_side_again)
{
    struct trial trial;
    trial_init(&trial, scenarios_find("two-commits"), 1);
    ck_assert_int_eq(expect_only(&trial, trial.world.culprits[0])->support,
                     SEARCH_SUPPORT_SAME_BYTES);
    trial_clear(&trial);
}

TEST(ends_that_differ_only_as_any_builds_do_have_no_lasting_step)
{
    struct trial trial;
    trial_init(&trial, scenarios_find("wide-offsets"), 1);
    const struct search_verdict *verdict = trial_finish(&trial);
    ck_assert_int_eq(verdict->status, SEARCH_STATUS_NO_LASTING_STEP);
    ck_assert_double_eq_tol(verdict->build_spread, 0.05, 0.025);
    trial_clear(&trial);
}

TEST_ROUNDS(a_steady_creep_is_no_step, 2)
{
    struct trial trial;
    trial_init(&trial,
               &(struct scenario){.sigma = 0.01 * _i, .commits = _i ? 200 : 24, .unreported = true},
               1);
    for (size_t i = 1; i <= trial.world.scenario.commits; i++) {
        world_slow(&trial.world, i, trial.world.scenario.commits,
                   0.24 / trial.world.scenario.commits);
    }
    const struct search_verdict *verdict = trial_finish(&trial);
    ck_assert_int_eq(verdict->status, SEARCH_STATUS_NO_LASTING_STEP);
    ck_assert(verdict->creeps);
    trial_clear(&trial);
}

TEST_ROUNDS(a_remainder_near_the_size_that_matters_is_not_chased_for_long, 2)
{
    struct scenario scenario = {
        .steps = {0.25, 0.04}, .sigma = 0.1, .build_cost = 40, .unreported = true};
    struct trial trial;
    trial_init(&trial, &scenario, _i ? 35 : 38);
    trial.one_machine = _i;
    expect_named(trial_finish(&trial), trial.world.culprits[0]);
    ck_assert_uint_lt(trial.world.runs, 1400);
    trial_clear(&trial);
}

TEST_ROUNDS(a_large_step_is_named_before_small_ones_are_chased, 3)
{
    static const double SMALL[] = {0.043, 0.027, 0.02, 0.011, 0.012, 0.01, -0.01, 0.008};
    enum {
        COMMITS = 3000,
        MERGE = 944,
        BUILDS_FOR_ONE_STEP = 22
    };
    struct scenario scenario = {
        .sigma = 0.0015, .layout = 0.002, .commits = COMMITS, .unreported = true};
    struct trial trial;
    trial_init(&trial, &scenario, _i);
    for (size_t i = 0; i < COUNT_OF(SMALL); i++) {
        world_slow(&trial.world, 40 + i * 331 % 880, COMMITS, SMALL[i]);
    }
    size_t side = world_add_side(&trial.world, MERGE, MERGE - 1, 6);
    world_slow(&trial.world, side + 3, side + 5, 0.245);
    world_slow(&trial.world, MERGE, COMMITS, 0.245);

    while (trial.world.builds < BUILDS_FOR_ONE_STEP && trial_round(&trial)) {
    }
    expect_named(search_verdict(trial.search), side + 3);
    trial_clear(&trial);
}

TEST_ROUNDS(cheap_launches_buy_an_effect_that_can_be_quoted, 5)
{
    struct scenario scenario = {.name = "dear", .steps = {0.08}, .sigma = 0.03, .build_cost = 500};
    struct trial trial;
    trial_init(&trial, &scenario, (uint64_t)_i);
    const struct search_effect *effect = trial_finish(&trial)->culprits->effects;
    ck_assert_double_le(log(effect->ratio_high / effect->ratio), log(effect->ratio) / 4);
    trial_clear(&trial);
}
