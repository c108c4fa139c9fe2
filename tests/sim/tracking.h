/* A branch that is followed: the real detector and the real search, on a simulated lab. */
#ifndef TESTS_SIM_TRACKING_H
#define TESTS_SIM_TRACKING_H

#include <stddef.h>
#include <stdint.h>

struct tracking_setup {
    size_t commits, benchmarks, regressions;
    uint64_t seed;
};

/* A launch of one benchmark takes a second, and a build five minutes. */
struct tracking_score {
    size_t right, wrong; /* Commits that were opened as regressions. */
    size_t bisects, dismissed;
    double measuring_seconds, bisecting_seconds;
};

struct tracking_score tracking_simulate(struct tracking_setup setup);

#endif
