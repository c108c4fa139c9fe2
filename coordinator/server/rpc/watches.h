/* Calls that wait for a job to change. */
#ifndef COORDINATOR_SERVER_RPC_WATCHES_H
#define COORDINATOR_SERVER_RPC_WATCHES_H

#include "coordinator/server/rpc/call.h"

enum {
    WATCHES_MAX = 10000
};

struct watches *watches_new(struct engine *engine);
void watches_hang_up(struct watches *watches);
void watches_free(struct watches *watches);

/* Serves the call again with `handler` when the job next changes, or after WIRE_HOLD_MS. Past
 * WATCHES_MAX, the call that has waited longest is served early. */
void watches_add(struct watches *watches, struct call *call, int64_t job,
                 void (*handler)(struct call *call));

/* A call that waits for something other than a job is added under a unique negative number. This
 * ends its wait and gives the call, or NULL if it has been served already. */
struct call *watches_take(struct watches *watches, int64_t number);

#endif
