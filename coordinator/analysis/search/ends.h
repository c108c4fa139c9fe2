/* Whether the two ends of a line differ: worth a search, not reproduced, or too early to say. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_ENDS_H
#define COORDINATOR_ANALYSIS_SEARCH_ENDS_H

#include "coordinator/analysis/search/effect.h"
#include "coordinator/analysis/search/tails.h"

/* Sizes are on the model's scale, positive, and 0 where none was given. */
struct ends_question {
    const struct search_parameters *parameters;
    double direction; /* 1 to look for what made it worse, -1 for better. */
    double expected, min_effect;
    size_t questions; /* Each series and each host is another chance of a false start. */
    double launches_per_build;
    bool thorough; /* A change in some launches only must be excluded too. */
    bool brief; /* It is one host of several, which share the launches that a fine bound takes. */
};

enum ends_finding {
    ENDS_UNCLEAR,
    ENDS_DIFFER,
    ENDS_DIFFER_IN_SHARE, /* In how many of their launches are slow. */
    ENDS_LOOK_ALIKE,      /* In their typical launches; the others are too few to say. */
    ENDS_ALIKE,
};

struct ends {
    enum ends_finding finding;
    bool looks_intermittent;
    struct tails tails;
    struct effect effect;
    double ruled_out; /* The change in the direction sought is surely less than this. */
    double snr;       /* The change in that direction, in deviations of one launch. */
};

/* From the typical launches alone, as the fit sees them. */
struct ends ends_judge(const struct survey *survey, const struct fit *fit,
                       const struct ends_question *question);

/* Revises that judgement by the slow launches. */
void ends_count_slow_launches(struct ends *ends, struct arena *arena, const struct survey *survey,
                              const struct ends_question *question);

#endif
