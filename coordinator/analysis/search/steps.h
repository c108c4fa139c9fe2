/* Where the steps of one series lie on one line. Hypotheses that differ only in steps too small to
 * matter give the same answer, and it is answers that the search must tell apart. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_STEPS_H
#define COORDINATOR_ANALYSIS_SEARCH_STEPS_H

#include "coordinator/analysis/search/beam.h"

/* Sizes are on the model's scale, and positive. */
struct steps_prior {
    struct offsets_belief offsets;
    double expected;     /* The change that was reported, or 0. */
    double min_effect;   /* 0: a fifth of the whole change, less while a fifth is unexplained. */
    double whole_change; /* Of the range, where this is a side line. Otherwise 0. */
};

struct steps_answer {
    struct beam_set set; /* The steps that matter. */
    double sizes[BEAM_MAX_STEPS];
    double chance;
};

struct steps {
    struct offsets offsets;
    struct beam_model model;
    struct beam beam;
    const struct steps_answer **answer_of; /* By hypothesis. */
    struct steps_answer **answers;         /* Likeliest first. */
    size_t answer_count;

    double *in_gap; /* The chance of a step that matters, by gap. */
    double chance_of_none;
    double chance_of_creep; /* Apart from all the other chances, which assume that there is none. */
    struct offsets_belief learned;
};

/* Needs at least two nodes. The steps must not be moved afterwards. */
void steps_init(struct steps *steps, struct arena *arena, const struct survey *survey,
                const struct fit *fit, const struct steps_prior *prior);

/* The step of the best answer that is sure of its gap and dwarfs the others, or SIZE_MAX. It is
 * finished first, since it is what a search that is cut short should name. */
size_t steps_dominant(const struct steps *steps);

struct steps_span {
    size_t first, last; /* Gaps. */
};

/* The fewest commits around a step of the best answer that hold a step with the chance `wanted`; a
 * single commit must be sure. False if none do without taking in another of its steps. */
bool steps_span(const struct steps *steps, const struct survey *survey, size_t step, double wanted,
                struct steps_span *span);

#endif
