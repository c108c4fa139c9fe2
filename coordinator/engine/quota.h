/* A team's limits on new work. */
#ifndef COORDINATOR_ENGINE_QUOTA_H
#define COORDINATOR_ENGINE_QUOTA_H

#include "coordinator/engine/engine.h"

enum {
    /* Open jobs are held in memory, at every start too, so a script gone wrong must be stopped. */
    QUOTA_DEFAULT_MAX_JOBS = 10000
};

/* Whether the team may start one more job, on the listed pools. A refusal names the limit. */
bool quota_admit(struct engine *engine, const char *team, const struct doc *pools,
                 struct error *error);

#endif
