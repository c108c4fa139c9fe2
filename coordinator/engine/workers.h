/* Threads for what the loop must not wait on. Each queue has its own, so that slow fetches cannot
 * hold up a search, as they would in libuv's one pool. */
#ifndef COORDINATOR_ENGINE_WORKERS_H
#define COORDINATOR_ENGINE_WORKERS_H

#include <stdbool.h>

struct uv_loop_s;
struct workers;

enum work_queue {
    WORK_QUICK,   /* Searching and parsing. */
    WORK_DISK,    /* Packing, hashing and pruning. */
    WORK_NETWORK, /* Fetching, and other programs. */
    WORK_QUEUES
};

struct work {
    enum work_queue queue;
    /* On a worker. It may touch only its context. */
    void (*run)(void *context);
    /* Back on the loop. `live` is false at shutdown: then only clean up, as `run` may not have run.
     */
    void (*done)(void *context, bool live);
    void *context;
};

struct workers *workers_new(struct uv_loop_s *loop);
/* Without threads: all work goes to `add`, whose owner runs and concludes it. */
struct workers *workers_new_driven(void (*add)(void *context, struct work work), void *context);
void workers_add(struct workers *workers, struct work work);

/* Gives running work a few seconds. What takes longer is abandoned, and never sees `done`. */
void workers_free(struct workers *workers);

#endif
