/* Admits the connections of enrolled keys: the lab's ZAP handler. An admitted peer's messages
 * carry its key as their User-Id. */
#ifndef COORDINATOR_DAEMON_GATE_H
#define COORDINATOR_DAEMON_GATE_H

#include "coordinator/engine/engine.h"

struct gate {
    struct engine *engine;
    void *socket; /* A REP socket, bound to GATE_ADDRESS before the port opens. */
    int64_t refusal_logged_ms;
};

#define GATE_ADDRESS "inproc://zeromq.zap.01"

/* False if nobody was waiting. */
bool gate_answer_one(struct gate *gate);

#endif
