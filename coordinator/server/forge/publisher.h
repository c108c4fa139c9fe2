/* Keeps each thread's comment up to date. News goes first. Mere progress is shown every
 * `edit_every`, and less often when many jobs run, which leaves most of the rate limit to news. */
#ifndef COORDINATOR_SERVER_FORGE_PUBLISHER_H
#define COORDINATOR_SERVER_FORGE_PUBLISHER_H

#include "coordinator/engine/engine.h"
#include "coordinator/server/forge/api.h"

struct publisher;

/* `wake` is called when a call of its own has been answered. */
struct publisher *publisher_new(struct engine *engine, struct api *api, void (*wake)(void *),
                                void *context);
void publisher_free(struct publisher *publisher);

/* Makes a call, or finds that a thread needs none; false if none is due. The API must be ready. */
bool publisher_step(struct publisher *publisher);

#endif
