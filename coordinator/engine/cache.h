/* Looks after the lab's blobs, on a worker. */
#ifndef COORDINATOR_ENGINE_CACHE_H
#define COORDINATOR_ENGINE_CACHE_H

#include "coordinator/engine/engine.h"

/* By a twentieth of `cache_size`, since the last pruning. */
bool cache_has_grown(const struct engine *engine);

/* Removes what does not fit and no open job needs. */
void cache_prune(struct engine *engine);

/* Removes those of the listed blobs that the disk has damaged, so that they are made again. */
void cache_inspect(struct engine *engine, const struct doc *hashes);

#endif
