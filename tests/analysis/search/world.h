/* A simulated history with a known answer, and noisy machines to measure it on. */
#ifndef TESTS_ANALYSIS_SEARCH_WORLD_H
#define TESTS_ANALYSIS_SEARCH_WORLD_H

#include "common/random.h"
#include "coordinator/analysis/search/search.h"

#define WORLD_MAX_STEPS 8
#define WORLD_MAX_MACHINES 16
#define WORLD_MAX_SIDES 200
#define WORLD_SIDE_COMMITS 1200

enum world_noise {
    WORLD_NORMAL,
    WORLD_SPIKES,
    WORLD_BIMODAL,
    WORLD_RECORDED, /* Launch times of real programs on a busy machine. */
    WORLD_BURSTS,   /* A neighbour comes and goes, and slows a machine by 30 % meanwhile. */
};

/* Sizes are fractions: 0.05 is 5 %. A count or a cost of 0 stands for the usual one. */
struct scenario {
    const char *name;
    double steps[WORLD_MAX_STEPS]; /* With several series, each is hit by one of them. */
    double sigma;                  /* From launch to launch. */
    double drift;                  /* Of each machine's speed. */
    double layout;                 /* The lasting offset of each build. */
    double broken;                 /* The share of commits that do not build. */
    size_t commits;                /* 200 */
    size_t machines;               /* 4 */
    size_t series;                 /* 1 */
    double build_cost;             /* 20, in launches of one series. */
    size_t slack;                  /* 1: how many commits a right answer may list. */
    enum world_noise noise;
    double odd_builds;   /* The share of builds that come out 10 to 50 % slow. */
    double build_spread; /* From one build of a commit to the next. */
    double world_step;   /* A tool changes during the job, and later builds are so much slower. */
    double slow_share;   /* If not 0, the steps show only in this share of launches, */
    size_t showing;      /* or only on so many of the machines. */
    double hang_share;   /* From the first culprit on, this share of launches hangs. */
    bool stamped;        /* No two builds have the same bytes. */
    bool unreported;     /* The search is not told what change to expect. */
};

struct world_build {
    char hash[48]; /* Empty until it is made. */
    size_t number; /* How many were made before it. */
    double offset; /* What it adds to its commit's level. */
};

struct world_commit {
    size_t artifact;
    bool broken, times_out;
    struct world_build incremental, clean; /* The latest of each kind. */
    double stale;                          /* How much slower an incremental build is. */
    double odd_once;                       /* And its first build. */
    size_t reverted_by, rewritten_by;
};

struct world_side {
    size_t merge;
    struct search_line line;
};

/* Commits 0 to scenario.commits are the range. Those of side lines follow. */
struct world {
    struct scenario scenario;
    struct random random;
    size_t count;
    struct search_commit *history;
    struct world_commit *commits;
    double *levels; /* Logarithms, by commit and then by series. */
    size_t culprits[WORLD_MAX_STEPS];
    size_t culprit_count;
    double claimed; /* The smallest slowdown that an alert would report: roughly the true one. */
    struct world_side sides[WORLD_MAX_SIDES];
    size_t side_count;

    double speeds[WORLD_MAX_MACHINES], drifts[WORLD_MAX_MACHINES];
    bool crowded[WORLD_MAX_MACHINES];
    size_t cursors[WORLD_MAX_MACHINES];
    const double *trace;
    size_t builds, runs;
    size_t tool_changes_at; /* The count of builds. */
};

void world_init(struct world *world, const struct scenario *scenario, uint64_t seed);
void world_clear(struct world *world);

size_t world_commit_of(const char *id);
double *world_level(const struct world *world, size_t commit, size_t series);
bool world_is_guilty(const struct world *world, size_t commit, size_t series);

/* Makes the commits from `first` to `last` slower by `step`, in every series. */
void world_slow(struct world *world, size_t first, size_t last, double step);

/* Has `merge` bring in `count` commits that start from `base`, at its level. Gives the first. */
size_t world_add_side(struct world *world, size_t merge, size_t base, size_t count);

struct search_history world_history(struct world *world);

/* Replaces the commit's build of that kind. */
const struct world_build *world_build(struct world *world, size_t commit, bool clean);
bool world_hangs(struct world *world, size_t commit);
double world_run(struct world *world, size_t machine, size_t commit, size_t series);

#endif
