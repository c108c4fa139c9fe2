/* Slow work that several calls may wait for. A request is repeated until it is answered, so without
 * this each repeat would start the work anew. */
#ifndef COORDINATOR_SERVER_RPC_SINGLE_FLIGHT_H
#define COORDINATOR_SERVER_RPC_SINGLE_FLIGHT_H

#include "coordinator/server/rpc/service.h"

/* True if work of this name is under way, and the call now waits for it too. */
bool single_flight_join(struct call *call, const char *name);

struct flight_steps {
    /* On a worker. Gives the answer, or NULL with the error. */
    struct doc *(*run)(const struct doc *input, struct error *error);
    /* On the loop, for each call. It borrows the answer, and must end the call. */
    void (*finish)(struct call *call, const struct doc *answer, const struct error *error);
    bool fetches; /* It may wait on the network. */
};

/* Takes the input. */
void single_flight_start(struct call *call, const char *name, struct flight_steps steps,
                         struct doc *input);

#endif
