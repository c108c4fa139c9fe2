/* One request being served. It is answered exactly once, which ends it; the answer goes out when
 * all that it changed is on disk. */
#ifndef COORDINATOR_SERVER_RPC_CALL_H
#define COORDINATOR_SERVER_RPC_CALL_H

#include "coordinator/engine/engine.h"

struct reply {
    const struct doc *body; /* NULL if it failed. */
    const struct buffer *data;
    const struct error *error; /* ERROR_UNREACHABLE: no answer now; ask again. */
};

/* Where an answer goes. `deliver` gives false if nobody is there any more. */
struct reply_sink {
    bool (*deliver)(void *context, const struct reply *reply);
    void *context;
};

struct call {
    struct service *service;
    struct engine *engine;
    struct member caller;
    struct doc *body;
    struct buffer data;

    struct reply_sink sink;
    struct doc *answer;
    struct buffer answer_data; /* Fill it before answering. */
    struct error error;
};

/* Takes the answer; NULL is an empty one. */
void call_answer(struct call *call, struct doc *answer);
void call_fail(struct call *call, const struct error *error);
PRINTF_LIKE(3) void call_refuse(struct call *call, enum error_kind kind, const char *format, ...);

/* The answer if there is one, else the error. */
void call_conclude(struct call *call, struct doc *answer, const struct error *error);

/* Makes the caller ask again later. */
void call_defer(struct call *call);

struct callback call_callback(struct call *call);

#endif
