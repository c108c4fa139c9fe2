/* The turn of the coordinator's loop.
 *
 * Whatever happens in a turn changes memory and the store's open transaction. Before the loop
 * sleeps, the engine steps the jobs that were woken, grants leases, commits, and only then lets
 * answers out. If the commit fails, memory is ahead of the disk: the engine halts, and its owner
 * starts a new one. */
#ifndef COORDINATOR_ENGINE_ENGINE_H
#define COORDINATOR_ENGINE_ENGINE_H

#include "coordinator/engine/state.h"

enum {
    ENGINE_TICK_MS = 250
};

/* Opens the folder's store and takes up its jobs. NULL on failure. A `local` engine serves one
 * user on one machine. */
struct engine *engine_new(struct uv_loop_s *loop, const char *folder, const struct doc *settings,
                          bool local, struct error *error);

/* A lab's engine without a loop. Its driver calls engine_tick every ENGINE_TICK_MS, and
 * engine_settle after whatever happens and again at the time which that returns. */
struct engine *engine_new_driven(struct engine_driver driver, const char *folder,
                                 const struct doc *settings, struct error *error);
void engine_tick(struct engine *engine);
int64_t engine_settle(struct engine *engine);

void engine_reconfigure(struct engine *engine, const struct doc *settings);

/* Nothing more is saved or answered. What this turn wrote is lost, as in a crash. */
void engine_halt(struct engine *engine, const struct error *error);

/* Saves, and ends all work and all waiting. Call it before freeing any observer or callback. The
 * store can still be read until engine_free, after which the loop must turn once more. */
void engine_stop(struct engine *engine);
void engine_free(struct engine *engine);

#endif
