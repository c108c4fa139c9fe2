/* The table of docs/compare.md. Usage: sim_compare [TRIALS] */
#include <stdio.h>

#include "common/memory.h"
#include "tests/analysis/compare/trial.h"

#define MOST_FALSE_ALARMS 0.05
#define LEAST_FOUND 0.95

static const struct scenario {
    const char *name;
    struct trial_world world;
    bool must_find;
} SCENARIOS[] = {
    {"2 % noise", {.rows = 200, .noise = 0.02}, true},
    {"2 % noise, one row", {.rows = 1, .noise = 0.02}, true},
    {"0.5 % noise", {.rows = 200, .noise = 0.005}, true},
    {"5 % noise", {.rows = 200, .noise = 0.05}, false},
    {"2 % noise, spikes, drift",
     {.rows = 200, .noise = 0.02, .spike_share = 0.05, .drift = 0.01},
     true},
    {"2 % noise, first launch 3 % faster", {.rows = 200, .noise = 0.02, .first_bonus = 0.03}, true},
    {"two modes 10 % apart", {.rows = 200, .noise = 0.002, .slow_mode = 0.1}, false},
    {"two modes 10 % apart, one row", {.rows = 1, .noise = 0.002, .slow_mode = 0.1}, false},
    {"2 % noise, clock ticks of 5 %", {.rows = 200, .noise = 0.02, .tick = 5}, false},
    {"one launch in five is 50 % slower",
     {.rows = 200, .noise = 0.02, .change = 0.5, .changed_share = 0.2},
     true},
    {"the same, one row", {.rows = 1, .noise = 0.02, .change = 0.5, .changed_share = 0.2}, true},
    {"two of four machines are 10 % slower",
     {.rows = 20, .noise = 0.02, .change = 0.1, .hosts = 4, .showing_hosts = 2},
     true},
    {"builds have a time stamp", {.rows = 20, .noise = 0.02, .stamped = true}, true},
    {"the same, on two of four machines",
     {.rows = 20, .noise = 0.01, .change = 0.1, .hosts = 4, .showing_hosts = 2, .stamped = true},
     false},
    {"one build is 10 % slower", {.rows = 20, .noise = 0.02, .odd_build = 0.1}, false},
    {"builds differ by 3 %, one row 20 % slower",
     {.rows = 20, .noise = 0.01, .build_noise = 0.03, .change = 0.2},
     false},
    {"the same, one row", {.rows = 1, .noise = 0.01, .build_noise = 0.03, .change = 0.2}, false},
};

static bool report(const struct scenario *scenario, int trials)
{
    struct trial_world changed = scenario->world;
    changed.changed_rows = 1;
    changed.change = changed.change > 0 ? changed.change : 0.05;
    struct trial sum = {0};
    for (int seed = 0; seed < trials; seed++) {
        struct trial equal = trial_run(&scenario->world, (uint64_t)seed);
        sum.false_alarms += equal.false_alarms > 0;
        sum.unclear += equal.unclear;
        sum.seconds += equal.seconds;
        struct trial unequal = trial_run(&changed, (uint64_t)trials + (uint64_t)seed);
        sum.covered += unequal.covered;
        sum.builds += unequal.builds;
        sum.found += unequal.found;
        sum.missed += unequal.missed;
    }
    double rows = (double)scenario->world.rows * trials;
    printf("| %s | %.1f %% | %.1f %% | %.1f %% | %.1f %% | %.1f %% | %.0f | %.1f |\n",
           scenario->name, 100.0 * sum.false_alarms / trials, 100.0 * sum.found / trials,
           100.0 * sum.missed / trials, 100 * sum.unclear / rows, 100.0 * sum.covered / trials,
           sum.seconds / TRIAL_ROW_SECONDS / rows, (double)sum.builds / trials);
    return sum.false_alarms <= MOST_FALSE_ALARMS * trials &&
           (!scenario->must_find || sum.found >= LEAST_FOUND * trials);
}

int main(int argc, char **argv)
{
    int trials = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 300;
    puts("| Noise | False alarm | Found | Called the same | Unclear | Covered | Launches | Builds "
         "|\n"
         "|---|---|---|---|---|---|---|---|");
    bool met = true;
    for (size_t at = 0; at < COUNT_OF(SCENARIOS); at++) {
        met &= report(&SCENARIOS[at], trials);
    }
    return !met;
}
