/* Drives the real search on a simulated world, and checks its task specs on the way. */
#ifndef TESTS_ANALYSIS_SEARCH_TRIAL_H
#define TESTS_ANALYSIS_SEARCH_TRIAL_H

#include "coordinator/analysis/search/arena.h"
#include "tests/analysis/search/world.h"

struct trial_observation;

struct trial {
    struct world world;

    /* These may be changed, like the world, until the first round. */
    struct search_options options;
    size_t width;
    bool one_machine;  /* Every block goes to the same machine, rather than to any. */
    bool shares_hosts; /* Whatever its host, a block may go to any machine. */
    double cut_chance; /* That a block ends early. */
    bool higher_is_better;
    bool prints; /* Each build and block. */
    double (*distort)(double value, size_t commit, size_t series);

    struct search *search;
    struct arena arena;
    struct trial_observation *observations;
    size_t observation_count, observation_capacity;
    bool has_timed_out;
    size_t build_rounds; /* Without those that only confirm a step. */
    size_t builds_recorded;
};

void trial_init(struct trial *trial, const struct scenario *scenario, uint64_t seed);
void trial_clear(struct trial *trial);

/* Tells the search of a build that another job left. */
void trial_cache(struct trial *trial, size_t commit);

/* Grants the search's next task specs. False once it has finished. */
bool trial_round(struct trial *trial);
const struct search_verdict *trial_finish(struct trial *trial);

/* Replaces the search by a new one, which is told all observations at once. */
void trial_restart(struct trial *trial);

struct trial_score {
    double right;  /* The share of series whose culprits were all named. */
    double wrong;  /* 1 if an innocent commit was named, or a range without a guilty one. */
    double missed; /* 1 if a real regression was ruled out. */
    double builds, runs, cost;
    double intervals, covered;
};

struct trial_score trial_judge(struct trial *trial);

#endif
