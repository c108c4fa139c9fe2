/* Seeded simulations of the comparison and the scheduler. */
#include <inttypes.h>

#include "common/memory.h"
#include "tests/analysis/compare/trial.h"
#include "tests/golden/golden.h"
#include "tests/sim/fairness.h"
#include "tests/support/test.h"

TEST(comparisons_end_as_recorded)
{
    static const struct trial_world WORLDS[] = {
        {.rows = 1, .changed_rows = 1, .change = 0.05, .noise = 0.02},
        {.rows = 20, .changed_rows = 2, .change = 0.05, .noise = 0.02, .spike_share = 0.05},
        {.rows = 20, .noise = 0.02, .drift = 0.01, .first_bonus = 0.03},
        {.rows = 5, .changed_rows = 1, .change = 0.05, .noise = 0.002, .slow_mode = 0.1},
        {.rows = 5, .changed_rows = 1, .change = 0.1, .noise = 0.02, .tick = 5},
        {.rows = 5, .changed_rows = 1, .change = 0.02, .noise = 0.05, .budget_seconds = 30},
    };
    for (size_t at = 0; at < COUNT_OF(WORLDS); at++) {
        for (int seed = 0; seed < 4; seed++) {
            struct trial trial = trial_run(&WORLDS[at], (uint64_t)seed);
            golden_print("world %zu, seed %d: found %zu, missed %zu, false %zu, unclear %zu, "
                         "covered %zu, launches %zu, %g s\n",
                         at, seed, trial.found, trial.missed, trial.false_alarms, trial.unclear,
                         trial.covered, trial.launches, trial.seconds);
        }
    }
    golden_check("compare");
}

TEST(machines_are_shared_as_recorded)
{
    for (enum fairness_load load = FAIRNESS_CONTENTION; load <= FAIRNESS_FLOOD; load++) {
        struct fairness_result result = fairness_run(&(struct fairness_trial){load, false, 2, 1});
        golden_print("load %d: %" PRId64 " tasks, %" PRId64 " jobs, busy %.5f, wait %.5g s, use",
                     (int)load, result.tasks, result.jobs, result.busy, result.median_wait_seconds);
        for (int team = 0; team < FAIRNESS_TEAMS; team++) {
            golden_print(" %.5f", result.used[team]);
        }
        golden_print("\n");
    }
    golden_check("fairness");
}
