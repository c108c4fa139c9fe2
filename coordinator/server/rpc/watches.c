#include "coordinator/server/rpc/watches.h"

#include <string.h>

#include "common/memory.h"
#include "common/wire.h"

struct watch {
    struct call *call;
    int64_t job;
    int64_t deadline_ms;
    void (*handler)(struct call *call);
};

struct watches {
    struct engine *engine;
    struct watch *items; /* Oldest first. */
    size_t count;
    size_t capacity;
};

/* Handlers may add watches, so those that are due are taken out first. */
static void serve_due(struct watches *watches, int64_t job, int64_t now_ms)
{
    struct watch *due = NULL;
    size_t due_count = 0;
    size_t due_capacity = 0;
    size_t kept = 0;
    for (size_t at = 0; at < watches->count; at++) {
        struct watch watch = watches->items[at];
        if (watch.job == job || watch.deadline_ms <= now_ms) {
            *MEMORY_APPEND(due, due_count, due_capacity) = watch;
        } else {
            watches->items[kept++] = watch;
        }
    }
    watches->count = kept;
    for (size_t at = 0; at < due_count; at++) {
        due[at].handler(due[at].call);
    }
    free(due);
}

static void on_job_changed(void *context, const struct doc *head)
{
    serve_due(context, doc_integer(head, "job", 0), 0);
}

static void on_tick(void *context)
{
    struct watches *watches = context;
    serve_due(watches, 0, engine_now_ms(watches->engine));
}

struct watches *watches_new(struct engine *engine)
{
    struct watches *watches = memory_new(sizeof *watches);
    watches->engine = engine;
    engine_observe(engine, (struct engine_observer){
                               .job_changed = on_job_changed, .tick = on_tick, .context = watches});
    return watches;
}

void watches_hang_up(struct watches *watches)
{
    for (size_t at = 0; at < watches->count; at++) {
        call_defer(watches->items[at].call);
    }
    watches->count = 0;
}

void watches_free(struct watches *watches)
{
    free(watches->items);
    free(watches);
}

void watches_add(struct watches *watches, struct call *call, int64_t job,
                 void (*handler)(struct call *call))
{
    int64_t now_ms = engine_now_ms(watches->engine);
    if (watches->count >= WATCHES_MAX) {
        serve_due(watches, 0, watches->items[0].deadline_ms);
    }
    *MEMORY_APPEND(watches->items, watches->count, watches->capacity) =
        (struct watch){call, job, now_ms + WIRE_HOLD_MS, handler};
}

struct call *watches_take(struct watches *watches, int64_t number)
{
    for (size_t at = 0; at < watches->count; at++) {
        struct watch *watch = &watches->items[at];
        if (watch->job == number) {
            struct call *call = watch->call;
            memmove(watch, watch + 1, (--watches->count - at) * sizeof *watch);
            return call;
        }
    }
    return NULL;
}
