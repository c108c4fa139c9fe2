/* A job is stranded when its pool has agents, but none with the toolchain or platform that it is
 * bound to, as after an upgrade. New builds could not be compared with its old ones, so it begins
 * again, after a while in which a matching agent might have come back. */
#ifndef COORDINATOR_ENGINE_REBIND_H
#define COORDINATOR_ENGINE_REBIND_H

#include "coordinator/engine/engine.h"

/* Restarts the jobs that are stranded now and were at the last call. */
void rebind_jobs(struct engine *engine);

#endif
