/* One simulated comparison: the real decisions and verdicts, on launches drawn from a model. */
#ifndef TESTS_ANALYSIS_COMPARE_TRIAL_H
#define TESTS_ANALYSIS_COMPARE_TRIAL_H

#include "coordinator/analysis/compare/compare.h"

#define TRIAL_ROW_SECONDS 0.25

/* Rows share nothing but the machine. A field left at zero adds no noise of its kind. */
struct trial_world {
    size_t rows;
    size_t changed_rows;  /* The first ones. */
    double change;        /* 0.05 is 5 % slower. */
    double changed_share; /* Of their launches, if not all. */
    const char *unit;     /* Default: ns. Values are near 100. */

    double noise;       /* The deviation of a value's logarithm. */
    double spike_share; /* Of values, which are up to 50 % slower. */
    double slow_mode;   /* Half of all values are slower by this. */
    double drift;       /* The deviation of the machine's step from one launch to the next. */
    double first_bonus; /* The first launch of a pair is faster by this. */
    double tick;        /* Values are rounded to it. */

    double build_noise;   /* The deviation of each build's own offset, in each row. */
    double odd_build;     /* The first build of the second side is slower by this. */
    bool stamped;         /* No two builds have the same bytes; the two above imply it. */
    size_t hosts;         /* Blocks go to each in turn. */
    size_t showing_hosts; /* Only so many show the change, if not all. */

    double min_effect;
    double budget_seconds; /* A row takes TRIAL_ROW_SECONDS to launch. */
};

struct trial {
    size_t found;        /* Changed rows that are called regressions. */
    size_t missed;       /* Changed rows that are called the same. */
    size_t false_alarms; /* Other rows that are called changed. */
    size_t unclear;
    size_t covered; /* Changed rows whose interval holds the true ratio. */
    size_t launches;
    size_t builds;
    double seconds;
    bool out_of_budget;
};

struct trial trial_run(const struct trial_world *world, uint64_t seed);

#endif
