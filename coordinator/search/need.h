/* What a hunt wants done next. Start from {0}, which asks for nothing. */
#ifndef COORDINATOR_SEARCH_NEED_H
#define COORDINATOR_SEARCH_NEED_H

#include "coordinator/search/ledger.h"

#define NEED_MAX_COMMITS 64
/* The fewest rounds that say anything about the noise. */
#define NEED_FIRST_ROUNDS 2

struct need {
    const struct ledger_commit *commits[NEED_MAX_COMMITS];
    size_t count;
    size_t rounds; /* Launches of each commit, in one block. 0: build them instead. */
    bool clean;
    bool restart; /* As in a wish. */
    enum search_stage stage;
    enum search_placement placement;
    size_t hosts[SEARCH_MAX_HOSTS];
    size_t host_count;
};

#endif
