/* Chores: when to retry, rescue and prune, forgetting old jobs, and storing the teams' recent use.
 */
#ifndef COORDINATOR_ENGINE_UPKEEP_H
#define COORDINATOR_ENGINE_UPKEEP_H

#include "coordinator/engine/engine.h"

void upkeep_start(struct engine *engine);
void upkeep_tick(struct engine *engine);
void upkeep_save_usage(struct engine *engine);

#endif
