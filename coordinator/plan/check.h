/* A `check` job: builds and launches each end once, and says what a search would cost. */
#ifndef COORDINATOR_PLAN_CHECK_H
#define COORDINATOR_PLAN_CHECK_H

#include "coordinator/plan/turn.h"

void check_think(struct turn *turn);

#endif
