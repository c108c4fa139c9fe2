/* A `check` job: builds and launches each end once, and says what a search would cost. */
#ifndef COORDINATOR_JOBS_CHECK_H
#define COORDINATOR_JOBS_CHECK_H

#include "coordinator/jobs/turn.h"

void check_decide(struct turn *turn);

#endif
