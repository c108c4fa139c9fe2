/* The work behind the webhook and the poller: stored posts become threads, and threads get jobs. */
#ifndef COORDINATOR_SERVER_FORGE_RECEPTION_H
#define COORDINATOR_SERVER_FORGE_RECEPTION_H

#include "coordinator/engine/engine.h"

/* Does one small piece of it. False if there was none. */
bool reception_step(struct engine *engine);

#endif
