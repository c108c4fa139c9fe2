/* The agents that a local coordinator starts, each with a fresh key and a work folder that lasts.
 */
#ifndef COORDINATOR_SERVER_LOCAL_LOCAL_AGENTS_H
#define COORDINATOR_SERVER_LOCAL_LOCAL_AGENTS_H

#include "coordinator/engine/engine.h"

struct local_agents;

/* `lab` has the address and the lab's public key. */
struct local_agents *local_agents_new(struct engine *engine, const struct key_file *lab);

/* Makes this many agents take tasks, starting those that are missing. False if one cannot be kept
 * running. */
bool local_agents_provide(struct local_agents *local_agents, size_t count, struct error *error);

/* Stops the agents and waits for them. */
void local_agents_free(struct local_agents *local_agents);

#endif
