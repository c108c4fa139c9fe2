#include "coordinator/engine/cache.h"

#include "common/blobs.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/engine/leases.h"
#include "coordinator/store/evidence.h"

enum {
    PRUNE_AFTER_PARTS = 20
};

static int64_t limit_of(const struct engine *engine)
{
    return doc_integer(engine->settings, "cache_size", INT64_MAX);
}

bool cache_has_grown(const struct engine *engine)
{
    return engine->cache.new_bytes > limit_of(engine) / PRUNE_AFTER_PARTS;
}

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
    pruning->engine->cache.pruning = false;
    if (live && pruning->left_bytes > pruning->limit_bytes) {
        log_warning("cache-full", "jobs still need %s, more than the cache_size of %s",
                    quantity_size(pruning->left_bytes).text,
                    quantity_size(pruning->limit_bytes).text);
    }
    table_clear(&pruning->keep, NULL);
    free(pruning->folder);
    free(pruning);
}

void cache_prune(struct engine *engine)
{
    struct pruning *pruning = memory_new(sizeof *pruning);
    *pruning = (struct pruning){
        .engine = engine,
        .folder = text_copy(engine->blobs),
        .limit_bytes = limit_of(engine),
        /* A blob arrives a little before the request that says what it is for. */
        .spare_ms = 2 * leases_length_ms(engine),
    };
    struct doc *needed = store_needed_blobs(engine->store);
    keep_all(&pruning->keep, needed);
    doc_free(needed);
    TABLE_EACH (entry, &engine->tasks) {
        keep_all(&pruning->keep, ((struct task *)entry->value)->blobs);
    }
    engine->cache.pruning = true;
    engine->cache.new_bytes = 0;
    engine->cache.pruned_ms = engine_now_ms(engine);
    workers_add(engine->workers, (struct work){WORK_DISK, prune, after_pruning, pruning});
}

struct inspection {
    char *folder;
    struct doc *hashes;
};

static void inspect(void *context)
{
    const struct inspection *inspection = context;
    DOC_EACH (hash, inspection->hashes) {
        if (blobs_drop_if_damaged(inspection->folder, doc_as_text(hash))) {
            log_error("blob-damaged", "blob=%s it has been removed", doc_as_text(hash));
        }
    }
}

static void after_inspecting(void *context, bool live)
{
    (void)live;
    struct inspection *inspection = context;
    doc_free(inspection->hashes);
    free(inspection->folder);
    free(inspection);
}

void cache_inspect(struct engine *engine, const struct doc *hashes)
{
    struct inspection *inspection = memory_new(sizeof *inspection);
    *inspection = (struct inspection){text_copy(engine->blobs), doc_copy(hashes)};
    workers_add(engine->workers, (struct work){WORK_DISK, inspect, after_inspecting, inspection});
}
