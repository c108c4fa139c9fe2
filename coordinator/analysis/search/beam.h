/* A hypothesis is a set of gaps that hold a step. Step sizes have a normal prior, so each one has a
 * closed-form likelihood under each setting. A beam search finds the likely ones. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_BEAM_H
#define COORDINATOR_ANALYSIS_SEARCH_BEAM_H

#include "coordinator/analysis/search/offsets.h"

#define BEAM_MAX_STEPS 32

struct beam_set {
    size_t count;
    uint16_t gaps[BEAM_MAX_STEPS]; /* In order. */
};

struct beam_hypothesis {
    struct beam_set set;
    double chance;
    double *shares; /* Of its chance, by setting. */
};

struct beam_model {
    const struct search_parameters *parameters;
    const struct offsets *offsets;
    size_t gap_count;
    const double *masses; /* Each gap's prior share of a step. */
    double step_variance;
    double first_step_odds; /* Against no step at all. */
};

struct beam {
    struct beam_hypothesis *hypotheses; /* Likeliest first. */
    size_t count;
    double log_evidence; /* Of them all together. */
};

/* The sizes of a set's steps under one setting. */
struct beam_sizes {
    double mean[BEAM_MAX_STEPS];
    double factor[BEAM_MAX_STEPS * BEAM_MAX_STEPS]; /* Cholesky's, of their precision. */
};

void beam_init(struct beam *beam, struct arena *arena, const struct beam_model *model);
void beam_sizes(const struct beam_model *model, const struct beam_set *set, size_t setting,
                struct beam_sizes *sizes);

/* The standard error of one of `count` sizes. */
double beam_error(const struct beam_sizes *sizes, size_t count, size_t step);

/* Whether the set has any gap from `first` to `last`. */
bool beam_set_meets(const struct beam_set *set, size_t first, size_t last);

#endif
