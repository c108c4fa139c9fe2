/* The coordinator's state, owned by the thread of one event loop.
 *
 * Whatever happens in a turn of the loop changes memory and the store's open transaction. Before
 * the loop sleeps, the engine grants leases, commits, and only then lets answers out. If the commit
 * fails, memory is ahead of the disk: the engine halts, and its owner starts a new one. */
#ifndef COORDINATOR_ENGINE_ENGINE_H
#define COORDINATOR_ENGINE_ENGINE_H

#include "common/table.h"
#include "coordinator/engine/workers.h"
#include "coordinator/config/members/members.h"
#include "coordinator/scheduler/health.h"
#include "coordinator/scheduler/scheduler.h"
#include "coordinator/store/secrets/secrets.h"
#include "coordinator/store/store.h"

#define ENGINE_LOCAL_POOL "local"

enum {
    ENGINE_TICK_MS = 250
};

struct engine {
    struct uv_loop_s *loop;
    char *folder;
    char *mirrors; /* Folders inside it. */
    char *blobs;
    bool local; /* A lab of one machine and one user. */

    struct doc *settings; /* Replaced on a reload: keep no pointer into it. */
    struct members members;
    struct secrets secrets; /* See masking.h. */
    struct store *store;
    struct scheduler *scheduler;
    struct health *health;
    struct workers *workers;

    struct table agents;   /* By name: struct agent. */
    struct table jobs;     /* By number: struct job, for those that neither ended nor paused. */
    struct table tasks;    /* By number: struct task. */
    struct table builders; /* By build key: the first struct task that waits for that build. */
    struct table touched;  /* By number: the jobs that have changed in this turn. */

    struct {
        int64_t new_bytes; /* Since the last pruning. */
        int64_t pruned_ms;
        bool pruning;
    } cache;

    struct {
        int64_t retried_ms;
        int64_t rescued_ms;
        int64_t usage_saved_ms;
        bool usage_changed;
    } housekeeping;

    struct engine_turns *turns;
};

/* The outcome of something that takes a while. `answer` is called once, on the loop, with a
 * document that it takes (NULL is an empty one) or else with an error. ERROR_UNREACHABLE means that
 * there is no answer, and the question should be asked again. */
struct callback {
    void (*answer)(void *context, struct doc *answer, const struct error *error);
    void *context;
};

/* Any member may be NULL. What they write to the store is committed with the change itself. */
struct engine_observer {
    void (*job_changed)(void *context, const struct doc *head); /* See store/jobs.h. */
    void (*settings_changed)(void *context);
    void (*tick)(void *context); /* Every ENGINE_TICK_MS. */
    void (*halted)(void *context, const struct error *error);
    void *context;
};

/* Opens the folder's store and takes up its jobs. NULL on failure. */
struct engine *engine_new(struct uv_loop_s *loop, const char *folder, const struct doc *settings,
                          bool local, struct error *error);

/* Stands in for the event loop, the clock and the worker threads, so that a simulation decides when
 * everything happens. After engine_stop it must conclude the work that it still holds. */
struct engine_driver {
    int64_t (*now_ms)(void *context);
    void (*add_work)(void *context, struct work work);
    void *context;
};

/* A lab's engine without a loop. Its driver calls engine_tick every ENGINE_TICK_MS, and
 * engine_settle after whatever happens and again at the time which that returns. */
struct engine *engine_new_driven(struct engine_driver driver, const char *folder,
                                 const struct doc *settings, struct error *error);
void engine_tick(struct engine *engine);
int64_t engine_settle(struct engine *engine);

/* Nothing more is saved or answered. What this turn wrote is lost, as in a crash. */
void engine_halt(struct engine *engine, const struct error *error);

/* Saves, and ends all work and all waiting. Call it before freeing any observer or callback. The
 * store can still be read until engine_free, after which the loop must turn once more. */
void engine_stop(struct engine *engine);
void engine_free(struct engine *engine);
bool engine_has_halted(const struct engine *engine); /* Or was stopped. */

void engine_observe(struct engine *engine, struct engine_observer observer);
void engine_reconfigure(struct engine *engine, const struct doc *settings);

/* Since 1970, but never going back. The scheduler's clock too. */
int64_t engine_now_ms(const struct engine *engine);

/* Calls back once all that was written so far is on disk, or with false if it never will be. */
void engine_when_saved(struct engine *engine, void (*callback)(void *context, bool saved),
                       void *context);

/* For the files of this folder. */
void engine_note_job(struct engine *engine, const struct doc *head);

struct number_key {
    char text[24];
};
struct number_key engine_key(int64_t number);

#endif
