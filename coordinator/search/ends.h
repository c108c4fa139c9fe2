/* Whether the two ends of a line differ: worth a hunt, not reproduced, or too early to say. */
#ifndef COORDINATOR_SEARCH_ENDS_H
#define COORDINATOR_SEARCH_ENDS_H

#include "coordinator/search/effect.h"

/* Sizes are on the model's scale, positive, and 0 where none was given. */
struct ends_question {
    double direction; /* 1 to look for what made it worse, -1 for better. */
    double expected, min_effect;
    size_t series_count; /* Each one is another chance of a false start. */
    double launches_per_build;
};

enum ends_finding {
    ENDS_UNCLEAR,
    ENDS_DIFFER,
    ENDS_ALIKE,
};

struct ends {
    enum ends_finding finding;
    bool looks_small; /* Too small to hunt, though perhaps on too few launches to say so. */
    struct effect effect;
    double ruled_out; /* The change in the direction sought is surely less than this. */
    double clarity;   /* The change in that direction, in deviations of one launch. */
};

struct ends ends_judge(const struct survey *survey, const struct fit *fit,
                       const struct ends_question *question);

#endif
