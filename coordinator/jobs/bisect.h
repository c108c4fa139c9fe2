/* A `bisect` job: the driver of coordinator/analysis/search, and then of what follows a verdict. */
#ifndef COORDINATOR_JOBS_BISECT_H
#define COORDINATOR_JOBS_BISECT_H

#include "coordinator/jobs/turn.h"

/* Start from {0}. */
struct bisect {
    struct search *search;
    double budget_seconds; /* These two as they were when the search was made. */
    size_t restarts;
    bool has_new_suspects;
    enum search_stage stage;
    size_t candidates, inner_candidates; /* Of the range, and of the lines opened since. */
    size_t notes_taken, series_taken;
    struct history *history;
    const char *compare;
    struct commit_id revert; /* The latest answer to the search's revert_of. */
    struct doc *openings;    /* As verdict_report takes them. */
    struct table reverts;
};

void bisect_clear(struct bisect *bisect);

void bisect_decide(struct bisect *bisect, struct turn *turn);

#endif
