#include "coordinator/engine/upkeep.h"

#include "common/blobs.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/engine/leases.h"
#include "coordinator/engine/setback.h"
#include "coordinator/engine/stranded.h"
#include "coordinator/engine/task.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"

#define USAGE_NAME "usage"
#define CHARGE_LIFE_MS (INT64_C(35) * 24 * 3600 * 1000)

enum {
    SAVE_USAGE_EVERY_MS = 5000,
    RESCUE_EVERY_LEASES = 4,
    PRUNE_EVERY_LEASES = 10,
    PRUNE_AFTER_PARTS = 20, /* Also when a twentieth of the cache is new. */
};

struct pruning {
    struct engine *engine;
    char *folder;
    struct table keep;
    int64_t limit_bytes;
    int64_t spare_ms;
    int64_t left_bytes;
};

static void keep_all(struct table *keep, const struct doc *hashes)
{
    DOC_EACH (hash, hashes) {
        table_put_index(keep, doc_as_text(hash), 0);
    }
}

static void prune(void *context)
{
    struct pruning *pruning = context;
    pruning->left_bytes =
        blobs_prune(pruning->folder, pruning->limit_bytes, &pruning->keep, pruning->spare_ms);
}

static void after_pruning(void *context, bool live)
{
    struct pruning *pruning = context;
    pruning->engine->upkeep.pruning = false;
    if (live && pruning->left_bytes > pruning->limit_bytes) {
        log_warning("cache-full", "jobs still need %s, more than the cache_size of %s",
                    quantity_size(pruning->left_bytes).text,
                    quantity_size(pruning->limit_bytes).text);
    }
    table_clear(&pruning->keep, NULL);
    free(pruning->folder);
    free(pruning);
}

static void start_pruning(struct engine *engine, int64_t limit_bytes)
{
    struct pruning *pruning = memory_new(sizeof *pruning);
    *pruning = (struct pruning){
        .engine = engine,
        .folder = text_copy(engine->blobs),
        .limit_bytes = limit_bytes,
        /* A blob arrives a little before the request that says what it is for. */
        .spare_ms = 2 * leases_length_ms(engine),
    };
    struct doc *needed = store_needed_blobs(engine->store);
    keep_all(&pruning->keep, needed);
    doc_free(needed);
    TABLE_EACH (entry, &engine->tasks) {
        keep_all(&pruning->keep, ((struct task *)entry->value)->blobs);
    }
    engine->upkeep.pruning = true;
    engine->upkeep.new_blob_bytes = 0;
    engine->upkeep.pruned_ms = engine_now_ms(engine);
    workers_add(engine->workers, (struct work){WORK_DISK, prune, after_pruning, pruning});
}

/* Gives whether there may be more to forget. */
static bool forget_the_past(struct engine *engine)
{
    int64_t now_ms = engine_now_ms(engine);
    int64_t retention_seconds = (int64_t)doc_number(engine->settings, "retention", 0);
    store_forget_charges(engine->store, now_ms - CHARGE_LIFE_MS);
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

void upkeep_start(struct engine *engine)
{
    struct doc *saved = store_value(engine->store, USAGE_NAME);
    int64_t now_ms = engine_now_ms(engine);
    int64_t age_ms = now_ms - doc_integer(saved, "time_ms", now_ms);
    scheduler_restore_usage(engine->scheduler, doc_get(saved, "usage"), age_ms > 0 ? age_ms : 0,
                            now_ms);
    doc_free(saved);
}

void upkeep_save_usage(struct engine *engine)
{
    if (!engine->upkeep.usage_changed || engine->local) {
        return;
    }
    int64_t now_ms = engine_now_ms(engine);
    struct doc *saved = doc_new_map();
    doc_set_integer(saved, "time_ms", now_ms);
    doc_set_take(saved, "usage", scheduler_export_usage(engine->scheduler, now_ms));
    store_set_value(engine->store, USAGE_NAME, saved);
    doc_free(saved);
    engine->upkeep.usage_changed = false;
    engine->upkeep.usage_saved_ms = now_ms;
}

/* Chores are timed in leases, so that one setting gives a lab its pace. */
static bool is_due(const struct engine *engine, int64_t last_ms, int leases)
{
    return engine_now_ms(engine) - last_ms >= leases * leases_length_ms(engine);
}

void upkeep_tick(struct engine *engine)
{
    int64_t now_ms = engine_now_ms(engine);
    if (now_ms - engine->upkeep.usage_saved_ms >= SAVE_USAGE_EVERY_MS) {
        upkeep_save_usage(engine);
    }
    if (is_due(engine, engine->upkeep.retried_ms, 1)) {
        engine->upkeep.retried_ms = now_ms;
        setback_retry_all(engine);
        task_unpin_stuck(engine);
    }
    if (!engine->local && is_due(engine, engine->upkeep.rescued_ms, RESCUE_EVERY_LEASES)) {
        engine->upkeep.rescued_ms = now_ms;
        stranded_rescue(engine);
    }
    int64_t limit_bytes = doc_integer(engine->settings, "cache_size", INT64_MAX);
    bool due = is_due(engine, engine->upkeep.pruned_ms, PRUNE_EVERY_LEASES) ||
               engine->upkeep.new_blob_bytes > limit_bytes / PRUNE_AFTER_PARTS;
    if (due && !engine->upkeep.pruning && !forget_the_past(engine)) {
        start_pruning(engine, limit_bytes);
    }
}
