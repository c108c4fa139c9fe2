/* Chores: when to retry, rescue and prune, forgetting old jobs, and storing the teams' recent use.
 */
#ifndef COORDINATOR_ENGINE_HOUSEKEEPING_H
#define COORDINATOR_ENGINE_HOUSEKEEPING_H

#include "coordinator/engine/engine.h"

void housekeeping_start(struct engine *engine);
void housekeeping_tick(struct engine *engine);
void housekeeping_save_usage(struct engine *engine);

#endif
