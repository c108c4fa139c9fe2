/* Drives the real search on a simulated world, and checks its task specs on the way. */
#ifndef TESTS_ANALYSIS_SEARCH_TRIAL_H
#define TESTS_ANALYSIS_SEARCH_TRIAL_H

#include "coordinator/analysis/search/arena.h"
#include "tests/analysis/search/world.h"

struct trial_observation;
struct trial_task;

struct trial {
    struct world world;

    /* These may be changed, like the world, until the first round. */
    struct search_options options;
    size_t width;
    bool overlaps;     /* It runs in a lab of `width` machines, where tasks end in any order. */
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
    struct trial_task *tasks; /* Those under way. */
    size_t task_count, task_capacity;
    double now, machine_time; /* In launches of one series. */
    double (*estimates)[2];   /* At each decision: the time, and the time that it said was left. */
    size_t estimate_count, estimate_capacity;
};

void trial_init(struct trial *trial, const struct scenario *scenario, uint64_t seed);
void trial_clear(struct trial *trial);

/* Tells the search of a build that another job left. */
void trial_cache(struct trial *trial, size_t commit);

/* Grants the search's next task specs; where they overlap, until the first of them ends. False once
 * it has finished. */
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
    double time;      /* To the answer. */
    double forecasts; /* 1 if the time left at the midpoint was within a factor of two. */
};

struct trial_score trial_judge(struct trial *trial);

#endif
