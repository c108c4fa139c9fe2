/* A slice of `make sim-fairness`. */
#include "tests/sim/fairness.h"
#include "tests/support/test.h"

TEST(under_contention_teams_get_their_shares_and_machines_stay_busy)
{
    struct fairness_result result =
        fairness_run(&(struct fairness_trial){FAIRNESS_CONTENTION, false, 72, 1});
    ck_assert_double_le(result.worst_error, 0.05);
    ck_assert_double_ge(result.busy, 0.98);
}

TEST_ROUNDS(only_fair_share_lets_a_visitor_past_a_flood, 2)
{
    bool first_come = _i;
    struct fairness_result result =
        fairness_run(&(struct fairness_trial){FAIRNESS_FLOOD, first_come, 6, 1});
    ck_assert_int_eq(result.jobs, 12);
    ck_assert_int_eq(result.passed_over, first_come ? result.jobs : 0);
}
