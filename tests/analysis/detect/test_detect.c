#include <math.h>
#include <stdio.h>

#include "common/memory.h"
#include "coordinator/analysis/detect/detect.h"
#include "tests/sim/tracking.h"
#include "tests/support/noise.h"
#include "tests/support/test.h"

enum {
    COMMITS = 120,
    STEP = 70
};

static double exact_count(size_t at)
{
    return at < STEP ? 1 : 1.004;
}
static double step(size_t at)
{
    return at < STEP ? 1 : 1.1;
}
static double step_with_gaps(size_t at)
{
    return at % 3 == 2 ? NAN : step(at);
}
static double outlier(size_t at)
{
    return at == STEP ? 3 : 1;
}
static double two_modes(size_t at)
{
    return at * 7919 % 11 < 4 ? 1.2 : 1;
}
static double creep(size_t at)
{
    return 1 + 0.001 * (double)at;
}

static const struct {
    double (*level)(size_t at);
    double noise;
    bool changes, steps;
} SHAPES[] = {
    {exact_count, 0, true, true},       {step, 0.01, true, true},
    {step_with_gaps, 0.01, true, true}, {outlier, 0.01, false, false},
    {two_modes, 0.01, false, false},    {creep, 0.01, true, false},
};

static struct trend trend_of(double (*level)(size_t at), double noise, bool moves)
{
    struct trend trend = {0};
    struct random random = {7};
    trend_find_series(&trend, trend_series_of("work", "ns"), &(double){0});
    for (size_t at = 0; at < COMMITS; at++) {
        char id[16];
        snprintf(id, sizeof id, "c%zu", at);
        trend_add_commit(&trend, id, moves && at >= STEP ? "new" : "old");
        trend_set(&trend, 0, at, 1e6 * level(at) * exp(noise * noise_normal(&random)));
    }
    return trend;
}

TEST_ROUNDS(steps_and_creep_are_found_and_nothing_else, COUNT_OF(SHAPES))
{
    struct trend trend = trend_of(SHAPES[_i].level, SHAPES[_i].noise, false);
    struct detect_changes changes = detect_changes(&trend);
    ck_assert_int_eq(changes.count > 0, SHAPES[_i].changes);
    if (SHAPES[_i].steps) {
        ck_assert_uint_eq(changes.count, 1);
        ck_assert_uint_eq(changes.items->commit, STEP);
        ck_assert(!changes.items->creep && !changes.items->machine_changed);
    }
    free(changes.items);
    trend_clear(&trend);
}

TEST(a_step_where_another_machine_took_over_says_so)
{
    struct trend trend = trend_of(step, 0.01, true);
    struct detect_changes changes = detect_changes(&trend);
    ck_assert(changes.count == 1 && changes.items->machine_changed);
    free(changes.items);
    trend_clear(&trend);
}

TEST(a_followed_branch_opens_its_regressions_and_no_others)
{
    struct tracking_score score = tracking_simulate((struct tracking_setup){240, 20, 4, 1});
    ck_assert_uint_eq(score.right, 4);
    ck_assert_uint_eq(score.wrong, 0);
}
