/* What jobs users may ask of the lab. `caller` need not be enrolled: the coordinator
 * makes one up for work that an alert starts. */
#ifndef COORDINATOR_ENGINE_ADMISSION_H
#define COORDINATOR_ENGINE_ADMISSION_H

#include "coordinator/engine/engine.h"

/* Whether the caller may send commands, files and unpushed commits. */
bool admission_own_code(const struct engine *engine, const struct member *caller);

/* Gives the job for a request of docs/protocol.md, or 0. An `automatic` job goes after those that
 * people wait for, and waits for agents that a person would be told are missing. */
int64_t admission_submit(struct engine *engine, const struct member *caller,
                         const struct doc *request, bool automatic, struct error *error);

#endif
