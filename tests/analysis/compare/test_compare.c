#include <math.h>

#include "common/memory.h"
#include "tests/analysis/compare/trial.h"
#include "tests/support/test.h"

/* The verdict on one row whose sides always give the same two values. */
static struct compare_effect effect_of(double before, double after, const char *unit,
                                       bool higher_is_better, double min_effect)
{
    struct comparison *comparison =
        compare_new(&(struct compare_options){.min_effect = min_effect});
    compare_describe_builds(comparison, (struct compare_builds){.reproducible = true});
    compare_add_row(comparison, &(struct compare_row){0, "metric", unit, higher_is_better});
    const double values[] = {[COMPARE_BEFORE] = before, [COMPARE_AFTER] = after};
    const struct compare_decision *task_spec = NULL;
    while (!(task_spec = compare_decide(comparison, (struct compare_budget){0}, 1))->finished) {
        struct compare_launch *launches = memory_array(task_spec->launch_count, sizeof(*launches));
        for (size_t at = 0; at < task_spec->launch_count; at++) {
            launches[at] =
                (struct compare_launch){task_spec->order[at], 1, &values[task_spec->order[at]], 1};
        }
        compare_add_block(comparison, launches, task_spec->launch_count);
        free(launches);
    }
    ck_assert(!task_spec->out_of_budget);
    struct compare_effect effect = compare_effect(comparison, 0);
    compare_free(comparison);
    return effect;
}

static const struct exact {
    double before, after;
    const char *unit;
    bool higher_is_better;
    enum compare_change change;
    double min_effect;
    double ratio;
    size_t launches;
} EXACTS[] = {
    {1000, 1001, "instructions", false, COMPARE_REGRESSION, 0, 1.001, 4},
    {1000, 1000, "instructions", false, COMPARE_SAME, 0, 1, 48},
    {1000, 1001, "instructions", false, COMPARE_SAME, 0.01, 1.001, 48},
    {1000, 981, "instructions", false, COMPARE_SAME, 0.0191, 0.981, 48},
    {100, 200, "ops/s", true, COMPARE_IMPROVEMENT, 0, 2, 48},
    {100, 100.5, "ms", false, COMPARE_REGRESSION, 0, 1.005, 8},
    {16, 17, "ms/frame", false, COMPARE_REGRESSION, 0, 1.0625, 8},
    {0, 0, "bytes", false, COMPARE_SAME, 0, 1, 48},
    {0, 24, "bytes", false, COMPARE_REGRESSION, 0.05, NAN, 4},
    {24, 0, "bytes", false, COMPARE_IMPROVEMENT, 0, 0, 48},
    {-5, -4, "points", true, COMPARE_IMPROVEMENT, 0, NAN, 48},
    {NAN, 7, "bytes", false, COMPARE_MISSING, 0, NAN, 2},
    {7, NAN, "ns", false, COMPARE_MISSING, 0, NAN, 2},
};

TEST_ROUNDS(values_that_never_vary_are_decided_in_the_fewest_launches, COUNT_OF(EXACTS))
{
    const struct exact *row = &EXACTS[_i];
    struct compare_effect effect =
        effect_of(row->before, row->after, row->unit, row->higher_is_better, row->min_effect);
    ck_assert_str_eq(compare_change_name(effect.change), compare_change_name(row->change));
    ck_assert_uint_eq(effect.launches, row->launches);
    ck_assert(isnan(row->ratio) ? isnan(effect.ratio) : effect.ratio == row->ratio);
    ck_assert(isnan(row->ratio) ||
              (effect.ratio_low == row->ratio && effect.ratio_high == row->ratio));
}

static const struct trial_world EQUAL_BUILDS[] = {
    {.rows = 200, .noise = 0.02},
    {.rows = 200, .noise = 0.02, .spike_share = 0.05, .drift = 0.01},
    {.rows = 200, .noise = 0.001, .slow_mode = 0.2},
    {.rows = 200, .noise = 0.001, .tick = 10},
    {.rows = 200, .noise = 0.001, .tick = 1, .unit = "allocs"},
    {.rows = 200, .noise = 0.005, .first_bonus = 0.05},
};

TEST_ROUNDS(equal_builds_seldom_show_a_change, COUNT_OF(EQUAL_BUILDS))
{
    int alarms = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        alarms += trial_run(&EQUAL_BUILDS[_i], seed).false_alarms > 0;
    }
    ck_assert_int_le(alarms, 2);
}

TEST(five_percent_is_found_under_two_percent_of_noise)
{
    struct trial_world world = {.rows = 200, .changed_rows = 100, .change = 0.05, .noise = 0.02};
    struct trial trial = trial_run(&world, 1);
    ck_assert_uint_ge(trial.found, 98);
    ck_assert_uint_ge(trial.covered, 88);
    ck_assert(!trial.out_of_budget);
}

TEST(a_slowdown_of_one_launch_in_five_is_found)
{
    struct trial_world world = {
        .rows = 100, .changed_rows = 100, .change = 0.5, .changed_share = 0.2, .noise = 0.01};
    struct trial trial = trial_run(&world, 1);
    ck_assert_uint_ge(trial.found, 95);
    ck_assert_uint_le(trial.missed, 3);
    ck_assert_uint_ge(trial.covered, 85);
}

TEST(a_count_that_is_sometimes_higher_is_found)
{
    struct trial_world world = {
        .rows = 100, .changed_rows = 100, .change = 1, .changed_share = 0.2, .unit = "failures"};
    struct trial trial = trial_run(&world, 1);
    ck_assert_uint_ge(trial.found, 95);
    ck_assert_uint_le(trial.missed, 3);
}

TEST(a_slowdown_on_one_machine_in_four_is_found)
{
    struct trial_world world = {
        .rows = 1, .changed_rows = 1, .change = 0.2, .noise = 0.01, .hosts = 4, .showing_hosts = 1};
    for (uint64_t seed = 0; seed < 20; seed++) {
        ck_assert_uint_eq(trial_run(&world, seed).found, 1);
    }
}

static const struct trial_world MISLEADING_BUILDS[] = {
    {.rows = 1, .noise = 0.01, .odd_build = 0.3},
    {.rows = 1, .odd_build = 0.01, .unit = "instructions"},
    {.rows = 1, .noise = 0.01, .build_noise = 0.03},
    {.rows = 1, .build_noise = 0.03, .unit = "instructions"},
    {.rows = 20, .noise = 0.01, .build_noise = 0.03},
};

TEST_ROUNDS(a_difference_between_builds_is_seldom_called_a_change, COUNT_OF(MISLEADING_BUILDS))
{
    int alarms = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct trial trial = trial_run(&MISLEADING_BUILDS[_i], seed);
        alarms += trial.false_alarms > 0;
        ck_assert_uint_le(trial.builds / 2, 1 + COMPARE_MAX_REBUILDS);
    }
    ck_assert_int_le(alarms, 3);
}

TEST(only_a_change_costs_rebuilds)
{
    struct trial_world world = {.rows = 3, .change = 0.5, .noise = 0.005};
    ck_assert_uint_eq(trial_run(&world, 1).builds, 2);
    world.changed_rows = 1;
    for (int stamped = 0; stamped < 2; stamped++) {
        world.stamped = stamped;
        struct trial trial = trial_run(&world, 1);
        ck_assert_uint_eq(trial.found, 1);
        ck_assert_uint_eq(trial.builds, 4);
    }
}

TEST(decided_rows_are_not_launched_again)
{
    struct trial trial = trial_run(&(struct trial_world){.rows = 200, .noise = 0.02}, 1);
    ck_assert_double_lt(trial.seconds, 0.5 * 200 * TRIAL_ROW_SECONDS * (double)trial.launches);
}

TEST(changes_below_the_smallest_effect_are_the_same)
{
    struct trial_world world = {
        .rows = 20, .changed_rows = 20, .change = 0.02, .noise = 0.005, .min_effect = 0.05};
    ck_assert_uint_eq(trial_run(&world, 1).missed, 20);
}

TEST(a_spent_budget_leaves_rows_unclear)
{
    struct trial trial =
        trial_run(&(struct trial_world){.rows = 10, .noise = 0.3, .budget_seconds = 52}, 1);
    ck_assert(trial.out_of_budget);
    ck_assert_double_eq(trial.seconds, 50);
    ck_assert_uint_eq(trial.unclear, 10);
}

TEST(there_is_a_budget_by_default)
{
    struct trial trial = trial_run(&(struct trial_world){.rows = 10, .noise = 1}, 1);
    ck_assert(trial.out_of_budget);
    ck_assert_uint_eq(trial.launches, 128);
}

TEST(blocks_that_bring_nothing_end_the_comparison)
{
    struct comparison *comparison = compare_new(&(struct compare_options){0});
    int blocks = 0;
    for (; !compare_decide(comparison, (struct compare_budget){0}, 1)->finished; blocks++) {
        ck_assert_int_lt(blocks, 10);
        compare_add_block(comparison, NULL, 0);
    }
    ck_assert_int_gt(blocks, 1);
    compare_free(comparison);
}

TEST(neither_side_goes_first_more_often)
{
    int before_leads = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct comparison *comparison = compare_new(&(struct compare_options){.seed = seed});
        const enum compare_side *order =
            compare_decide(comparison, (struct compare_budget){0}, 1)->order;
        ck_assert(order[0] != order[1] && order[1] == order[2] && order[3] == order[0]);
        before_leads += order[0] == COMPARE_BEFORE;
        compare_free(comparison);
    }
    ck_assert(before_leads > 30 && before_leads < 70);
}

TEST(the_summary_is_of_percent_changes)
{
    const double ratios[] = {1.1, NAN, 0.5, 2, 1, 0};
    struct compare_summary summary = compare_summarize(ratios, COUNT_OF(ratios));
    ck_assert_uint_eq(summary.count, 5);
    ck_assert_double_eq_tol(summary.geomean_ratio, pow(1.1, 0.25), 1e-9);
    ck_assert_double_eq_tol(summary.mean_percent, -8, 1e-9);
    ck_assert_double_eq_tol(summary.stdev_percent, sqrt(5570), 1e-9);
    ck_assert_double_eq_tol(summary.quartiles_percent[0], -75, 1e-9);
    ck_assert_double_eq_tol(summary.quartiles_percent[1], 0, 1e-9);
    ck_assert_double_eq_tol(summary.quartiles_percent[2], 55, 1e-9);
    ck_assert(isnan(compare_summarize(ratios, 1).stdev_percent));
    ck_assert(isnan(compare_summarize(ratios, 0).quartiles_percent[1]));
}
