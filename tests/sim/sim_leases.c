/* The engine under loss, duplication, delay and restarts. Usage: sim_leases [COUNT [FIRST_SEED]]
 * KEEP_SCRATCH=1 keeps the log and the last seed's store. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/chaos.h"
#include "tests/support/figure.h"
#include "tests/support/scratch.h"

enum {
    SEEDS = 500
};

int main(int argc, char **argv)
{
    uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : SEEDS;
    uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    scratch_start();
    struct chaos_tally tally = {0};
    int broken = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        struct error error;
        if (!chaos_run(seed, &tally, &error)) {
            printf("%s\n", error.message);
            broken++;
        }
    }
    printf("%" PRIu64 " seeds: %" PRId64 " verdicts, %" PRId64 " results counted, %" PRId64
           " refused as stale, %" PRId64 " leases expired\n%" PRId64 " messages lost, %" PRId64
           " repeated; %" PRId64 " coordinator restarts, %" PRId64 " agent crashes\n",
           count, tally.verdicts, tally.results, tally.stale_results, tally.expiries, tally.lost,
           tally.repeated, tally.restarts, tally.crashes);
    figure_at_most("seeds that broke an invariant", broken, 0, "seeds");
    return figure_exit_code();
}
