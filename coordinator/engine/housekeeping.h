/* The engine's periodic work: retrying and rebinding jobs, pruning blobs, forgetting old jobs, and
 * storing the teams' recent use. */
#ifndef COORDINATOR_ENGINE_HOUSEKEEPING_H
#define COORDINATOR_ENGINE_HOUSEKEEPING_H

#include "coordinator/engine/state.h"

void housekeeping_tick(struct engine *engine);

void housekeeping_restore_usage(struct engine *engine);
void housekeeping_save_usage(struct engine *engine);

/* Logs the teams that have gained or lost `own_code` since the settings were last read. */
void housekeeping_log_rights(struct engine *engine);

/* Removes those of the listed blobs that the disk has damaged, so that they are made again. */
void housekeeping_inspect_blobs(struct engine *engine, const struct doc *hashes);

#endif
