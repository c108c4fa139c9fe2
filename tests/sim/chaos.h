/* The real engine, with its store, scheduler and searches, under a virtual clock. Simulated agents
 * and users speak the protocol to it over a network that loses, repeats and delays, while both
 * sides crash. tests/sim/invariants.h checks every step. It works in the scratch folder. */
#ifndef TESTS_SIM_CHAOS_H
#define TESTS_SIM_CHAOS_H

#include <stdint.h>

#include "common/error.h"

/* What a run went through; each run adds to it. */
struct chaos_tally {
    int64_t verdicts;
    int64_t results;
    int64_t stale_results;
    int64_t expiries;
    int64_t lost;
    int64_t repeated;
    int64_t restarts;
    int64_t crashes;
};

/* False, naming the seed and the invariant, if one was broken. */
bool chaos_run(uint64_t seed, struct chaos_tally *tally, struct error *error);

#endif
