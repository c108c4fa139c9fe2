/* A slice of `make sim-leases`. */
#include "tests/sim/chaos.h"
#include "tests/support/test.h"

TEST(the_engine_holds_under_loss_duplication_delay_and_restarts)
{
    struct chaos_tally tally = {0};
    struct error error;
    for (uint64_t seed = 0; seed < 10; seed++) {
        ASSERT_OK(chaos_run(seed, &tally, &error));
    }
    ck_assert(tally.verdicts > 0 && tally.stale_results > 0 && tally.expiries > 0 &&
              tally.restarts > 0);
}
