#include "coordinator/engine/housekeeping.h"

#include "common/log.h"
#include "coordinator/engine/cache.h"
#include "coordinator/engine/leases.h"
#include "coordinator/engine/retry.h"
#include "coordinator/engine/rebind.h"
#include "coordinator/store/accounts.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/jobs.h"

#define USAGE_NAME "usage"

enum {
    CHARGE_LIFE_SECONDS = 35 * 24 * 3600,
    SAVE_USAGE_EVERY_MS = 5000,
    RESCUE_EVERY_LEASES = 4,
    PRUNE_EVERY_LEASES = 10,
};

/* Gives whether there may be more to forget. */
static bool forget_the_past(struct engine *engine)
{
    int64_t now_ms = engine_now_ms(engine);
    int64_t retention_seconds = (int64_t)doc_number(engine->settings, "retention", 0);
    bool is_short = retention_seconds > 0 && retention_seconds < CHARGE_LIFE_SECONDS;
    store_forget_charges(engine->store,
                         now_ms - 1000 * (is_short ? retention_seconds : CHARGE_LIFE_SECONDS));
    if (retention_seconds == 0) {
        return false;
    }
    size_t count = store_forget_jobs(engine->store, now_ms / 1000 - retention_seconds);
    if (count > 0) {
        log_info("jobs-forgotten", "count=%zu", count);
    } else {
        store_forget_builds(engine->store, now_ms / 1000 - retention_seconds);
    }
    return count > 0;
}

void housekeeping_start(struct engine *engine)
{
    struct doc *saved = store_value(engine->store, USAGE_NAME);
    int64_t now_ms = engine_now_ms(engine);
    int64_t age_ms = now_ms - doc_integer(saved, "time_ms", now_ms);
    scheduler_restore_usage(engine->scheduler, doc_get(saved, "usage"), age_ms > 0 ? age_ms : 0,
                            now_ms);
    doc_free(saved);
}

void housekeeping_save_usage(struct engine *engine)
{
    if (!engine->housekeeping.usage_changed || engine->local) {
        return;
    }
    int64_t now_ms = engine_now_ms(engine);
    struct doc *saved = doc_new_map();
    doc_set_integer(saved, "time_ms", now_ms);
    doc_set_take(saved, "usage", scheduler_export_usage(engine->scheduler, now_ms));
    store_set_value(engine->store, USAGE_NAME, saved);
    doc_free(saved);
    engine->housekeeping.usage_changed = false;
    engine->housekeeping.usage_saved_ms = now_ms;
}

/* Chores are timed in leases, so that one setting gives a lab its pace. */
static bool is_due(const struct engine *engine, int64_t last_ms, int leases)
{
    return engine_now_ms(engine) - last_ms >= leases * leases_length_ms(engine);
}

void housekeeping_tick(struct engine *engine)
{
    int64_t now_ms = engine_now_ms(engine);
    if (now_ms - engine->housekeeping.usage_saved_ms >= SAVE_USAGE_EVERY_MS) {
        housekeeping_save_usage(engine);
    }
    if (is_due(engine, engine->housekeeping.retried_ms, 1)) {
        engine->housekeeping.retried_ms = now_ms;
        retry_all(engine);
    }
    if (!engine->local && is_due(engine, engine->housekeeping.rescued_ms, RESCUE_EVERY_LEASES)) {
        engine->housekeeping.rescued_ms = now_ms;
        rebind_jobs(engine);
    }
    bool due =
        is_due(engine, engine->cache.pruned_ms, PRUNE_EVERY_LEASES) || cache_has_grown(engine);
    if (due && !engine->cache.pruning && !forget_the_past(engine)) {
        cache_prune(engine);
    }
}
