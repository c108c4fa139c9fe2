#include <math.h>

#include "tests/analysis/search/expect.h"
#include "tests/support/test.h"

#define KINDS 9

static int kind;
static struct random chance;

static double odd(double value, size_t commit, size_t series)
{
    bool rare = random_below(&chance, 10) == 0;
    const double values[KINDS] = {
        0,
        -value,
        value - 1100,
        value * 1e300,
        value * 1e-300,
        rare ? NAN : value,
        rare ? 0 : value,
        rare ? value * 1e6 : value,
        (commit + series) % 3 ? value : INFINITY,
    };
    return values[kind];
}

static void check_effect(const struct search_effect *effect)
{
    ck_assert(isnan(effect->ratio) ||
              (effect->ratio_low <= effect->ratio && effect->ratio <= effect->ratio_high));
}

TEST_ROUNDS(odd_values_end_in_a_sound_verdict, 4 * KINDS)
{
    kind = _i % KINDS;
    chance.state = _i;
    struct scenario scenario = {
        .steps = {0.3},
        .sigma = random_below(&chance, 3) ? 0.02 : 0,
        .commits = 1 + random_below(&chance, 40),
        .series = 1 + random_below(&chance, 2),
        .unreported = random_below(&chance, 2),
    };
    struct trial trial;
    trial_init(&trial, &scenario, _i);
    trial.distort = odd;
    trial.width = 1 + random_below(&chance, 3);
    trial.options.budget_seconds = 1500;
    trial.options.incremental = random_below(&chance, 2);
    const struct search_verdict *verdict = trial_finish(&trial);
    for (size_t i = 0; i < verdict->benchmark_count; i++) {
        check_effect(&verdict->benchmarks[i]);
    }
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        check_effect(culprit->effects);
        ck_assert_uint_lt(world_commit_of(culprit->before), trial.world.culprits[0]);
        ck_assert_uint_ge(world_commit_of(culprit->after), trial.world.culprits[0]);
    }
    for (size_t i = 0; i < verdict->level_count; i++) {
        ck_assert(!isnan(verdict->levels[i].value));
    }
    trial_clear(&trial);
}
