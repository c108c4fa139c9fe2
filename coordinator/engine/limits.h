/* A team's limits on new work. */
#ifndef COORDINATOR_ENGINE_LIMITS_H
#define COORDINATOR_ENGINE_LIMITS_H

#include "coordinator/engine/engine.h"

/* Whether the team may start one more job, on the listed pools. A refusal names the limit. */
bool limits_admit(struct engine *engine, const char *team, const struct doc *pools,
                  struct error *error);

#endif
