/* The real scheduler in a modelled lab of 200 machines in 4 pools, shared by 6 teams. A job is a
 * chain of tasks with a pause to plan after each, and agents take a moment to ask again. */
#ifndef TESTS_SIM_FAIRNESS_H
#define TESTS_SIM_FAIRNESS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    FAIRNESS_TEAMS = 6,
    FAIRNESS_POOLS = 4,
    FAIRNESS_FLOOD_JOBS = 1000,
};

struct fairness_team {
    const char *name;
    double share;
    double shortest_seconds; /* Of its tasks. */
    double longest_seconds;
    double jobs_per_machine; /* How many it keeps submitted under contention. */
};

extern const struct fairness_team FAIRNESS_TEAM[FAIRNESS_TEAMS];

enum fairness_load {
    FAIRNESS_CONTENTION, /* Every team wants more than its share of every pool, all the time. */
    FAIRNESS_WORKDAYS,   /* People by day and alerts at all hours, with a flood every two days. */
    FAIRNESS_FLOOD, /* One team keeps 1,000 jobs in each pool; the others submit one now and then.
                     */
};

struct fairness_trial {
    enum fairness_load load;
    bool first_come;
    int hours;
    uint64_t seed;
};

struct fairness_result {
    int64_t tasks;
    double used[FAIRNESS_TEAMS]; /* Its part of all machine time. */
    double worst_error;          /* Of any team in any pool: |use / share - 1|. */
    double busy;                 /* The part of a pool's machines at work while its tasks wait. */
    /* Of the jobs that people submit. One that never starts has waited until the end. */
    int64_t jobs;
    int64_t passed_over; /* How many saw a machine go to another job first. */
    double median_wait_seconds;
    double slow_wait_seconds; /* The 95th percentile. */
    double median_stretch;    /* Time to the answer over the job's own machine time. */
};

struct fairness_result fairness_run(const struct fairness_trial *trial);

#endif
