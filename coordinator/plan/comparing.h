/* A `compare` job: a duel on each pool. */
#ifndef COORDINATOR_PLAN_COMPARING_H
#define COORDINATOR_PLAN_COMPARING_H

#include "coordinator/plan/duel.h"

/* Start from {0}. */
struct comparing {
    struct duel **duels; /* By pool. */
    size_t count;
};

void comparing_clear(struct comparing *comparing);
void comparing_think(struct comparing *comparing, struct turn *turn);

#endif
