/* A `compare` job: a paired comparison on each pool. */
#ifndef COORDINATOR_JOBS_COMPARING_H
#define COORDINATOR_JOBS_COMPARING_H

#include "coordinator/jobs/paired.h"

/* Start from {0}. */
struct comparing {
    struct paired_comparison **paired; /* By pool. */
    size_t count;
};

void comparing_clear(struct comparing *comparing);
void comparing_decide(struct comparing *comparing, struct turn *turn);

#endif
