/* Reads the open issues that carry a label, and their comments, for labs that a forge cannot call.
 * What it finds is stored as the webhook would have stored it. */
#ifndef COORDINATOR_SERVER_FORGE_POLLER_H
#define COORDINATOR_SERVER_FORGE_POLLER_H

#include "coordinator/server/forge/api.h"

struct poller;

/* `wake` is called when a call of its own has been answered. */
struct poller *poller_new(struct store *store, struct api *api, void (*wake)(void *),
                          void *context);
void poller_free(struct poller *poller);

/* Makes the next call, if one is due; the API must be ready. `settings` are the forge's. */
bool poller_step(struct poller *poller, const struct doc *settings);

#endif
