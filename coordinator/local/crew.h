/* The agents that a local coordinator starts, each with a fresh key and a work folder that lasts.
 */
#ifndef COORDINATOR_LOCAL_CREW_H
#define COORDINATOR_LOCAL_CREW_H

#include "coordinator/engine/engine.h"

struct crew;

/* `lab` has the address and the lab's public key. */
struct crew *crew_new(struct engine *engine, const struct key_file *lab);

/* Makes this many agents take tasks, starting those that are missing. False if one cannot be kept
 * running. */
bool crew_provide(struct crew *crew, size_t count, struct error *error);

/* Stops the agents and waits for them. */
void crew_free(struct crew *crew);

#endif
