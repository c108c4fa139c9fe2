#include "agent/cache.h"

#include "agent/checkouts.h"
#include "agent/platform/platform.h"
#include "common/clock.h"
#include "common/files.h"
#include "common/lock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"

#define LOCK_NAME "culprit-agent.lock"

enum {
    LOCK_PATIENCE_MS = 3000,
    LOCK_RETRY_MS = 10,
    SIZE_LIFE_MS = 60 * 1000, /* Walking a large tree after every task would cost too much. */
    FULL_BYTES = 1 << 20,
    RESERVE_BYTES = 256 << 20,
    MAX_SLOTS = 10000, /* Small ones would use up the disk's inodes, and slow every trim. */
};

static const char *const SHELVES[SHELF_COUNT] = {"blobs",     "sources", "trees",
                                                 "harnesses", "runs",    "scratch"};

struct slot {
    char *path;
    int64_t size_bytes;
    int64_t sized_ms;
    int64_t used_ms;
    bool in_use;
    bool grown; /* It was used since it was measured, so it may have grown. */
    bool open;
};

struct cache {
    char *root;
    char *checkout;
    char *shelves[SHELF_COUNT];
    struct lock *lock;
    int64_t limit_bytes;
    int64_t total_bytes;
    struct table slots; /* By path. */
};

static bool is_ours_to_fill(const struct cache *cache, const char *lock_path, struct error *error)
{
    for (int shelf = 0; !files_exist(lock_path) && shelf < SHELF_COUNT; shelf++) {
        if (files_exist(cache->shelves[shelf])) {
            return error_set(error, ERROR_INPUT,
                             "%s was not made by an agent; give --work a folder of its own",
                             cache->shelves[shelf]);
        }
    }
    return true;
}

/* An agent that was just killed may still be ending its command. */
static bool take_lock(struct cache *cache, const char *path, struct error *error)
{
    int64_t deadline_ms = clock_steady_ms() + LOCK_PATIENCE_MS;
    while (!(cache->lock = lock_take(path, LOCK_EXCLUSIVE, false, error))) {
        if (error->kind != ERROR_DENIED) {
            return false;
        }
        if (clock_steady_ms() > deadline_ms) {
            return error_set(error, ERROR_INPUT,
                             "another agent is using %s; give each its own --work", cache->root);
        }
        clock_sleep_ms(LOCK_RETRY_MS);
    }
    return true;
}

struct cache *cache_open(const char *root, int64_t limit_bytes, struct error *error)
{
    if (!files_make_folder(root, error)) {
        return NULL;
    }
    struct cache *cache = memory_new(sizeof *cache);
    char *real = files_real_path(root);
    cache->root = real ? real : text_copy(root);
    cache->limit_bytes = limit_bytes;
    cache->checkout = text_format("%s/" CHECKOUTS_FOLDER, cache->root);
    for (int shelf = 0; shelf < SHELF_COUNT; shelf++) {
        cache->shelves[shelf] = text_format("%s/%s", cache->root, SHELVES[shelf]);
    }
    char *lock_path = text_format("%s/" LOCK_NAME, cache->root);
    if (!is_ours_to_fill(cache, lock_path, error) || !take_lock(cache, lock_path, error)) {
        cache_close(cache);
        cache = NULL;
    }
    free(lock_path);
    return cache;
}

static struct slot *find_slot(struct cache *cache, const char *path)
{
    struct slot *slot = table_get(&cache->slots, path);
    if (!slot) {
        slot = memory_new(sizeof *slot);
        slot->path = text_copy(path);
        table_put(&cache->slots, path, slot);
    }
    return slot;
}

static bool adopt_slot(const char *path, const char *name, void *cache, struct error *error)
{
    (void)name;
    struct file_status status = files_link_status(path);
    find_slot(cache, path)->used_ms = status.modified_ns / 1000000;
    return status.kind != FILE_FOLDER || platform_admit(path, false, error);
}

bool cache_prepare(struct cache *cache, struct error *error)
{
    bool ok = checkouts_prepare(cache->root, error);
    for (int shelf = 0; ok && shelf < SHELF_COUNT; shelf++) {
        const char *path = cache->shelves[shelf];
        ok = (shelf < SHELF_RUNS || platform_remove(path, error)) &&
             files_make_folder(path, error) && platform_admit(path, shelf != SHELF_BLOBS, error) &&
             files_each(path, adopt_slot, cache, error);
    }
    return ok;
}

void cache_adopt_strays(struct cache *cache)
{
    files_each(cache->shelves[SHELF_BLOBS], adopt_slot, cache, &(struct error){0});
}

static void free_slot(void *slot)
{
    free(((struct slot *)slot)->path);
    free(slot);
}

void cache_close(struct cache *cache)
{
    if (cache) {
        table_clear(&cache->slots, free_slot);
        lock_release(cache->lock);
        for (int shelf = 0; shelf < SHELF_COUNT; shelf++) {
            free(cache->shelves[shelf]);
        }
        free(cache->checkout);
        free(cache->root);
        free(cache);
    }
}

const char *cache_root(const struct cache *cache)
{
    return cache->root;
}

const char *cache_checkout(const struct cache *cache)
{
    return cache->checkout;
}

const char *cache_shelf(const struct cache *cache, enum shelf shelf)
{
    return cache->shelves[shelf];
}

const char *cache_slot(struct cache *cache, enum shelf shelf, const char *name)
{
    char *path = text_format("%s/%s", cache->shelves[shelf], name);
    struct slot *slot = find_slot(cache, path);
    free(path);
    slot->in_use = true;
    slot->used_ms = clock_unix_ms();
    return slot->path;
}

const char *cache_open_slot(struct cache *cache, enum shelf shelf, const char *name,
                            struct error *error)
{
    struct slot *slot = find_slot(cache, cache_slot(cache, shelf, name));
    slot->open = files_make_folder(slot->path, error) && platform_admit(slot->path, true, error);
    if (slot->open && shelf < SHELF_RUNS) {
        files_touch(slot->path); /* So that a restarted agent knows which slots were used last. */
    }
    return slot->open ? slot->path : NULL;
}

/* A slot that was measured recently is not measured again, and stays `grown` for a later trim. */
static void settle(struct cache *cache, struct slot *slot, int64_t now_ms)
{
    if (slot->open) {
        platform_admit(slot->path, false, &(struct error){0});
        slot->open = false;
    }
    slot->grown |= slot->in_use;
    bool is_due = slot->grown && llabs(now_ms - slot->sized_ms) > SIZE_LIFE_MS;
    bool is_gone = slot->in_use && !files_exist(slot->path);
    if (!slot->size_bytes || is_due || is_gone) {
        int64_t size_bytes = files_tree_bytes(slot->path);
        cache->total_bytes += size_bytes - slot->size_bytes;
        slot->size_bytes = size_bytes;
        slot->sized_ms = now_ms;
        slot->grown = false;
    }
}

static int by_last_use(const void *left, const void *right)
{
    int64_t left_ms = (*(struct slot *const *)left)->used_ms;
    int64_t right_ms = (*(struct slot *const *)right)->used_ms;
    return (left_ms > right_ms) - (left_ms < right_ms);
}

static void forget(struct cache *cache, struct slot *slot)
{
    cache->total_bytes -= slot->size_bytes;
    free_slot(table_remove(&cache->slots, slot->path));
}

/* Moved away first, so that a crash cannot leave half a slot that looks whole. */
static void evict(struct cache *cache, struct slot *slot)
{
    struct error error;
    char *trash = text_format("%s/trash", cache->shelves[SHELF_SCRATCH]);
    bool moved = platform_move(slot->path, trash, &error);
    if (!platform_remove(moved ? trash : slot->path, &error)) {
        log_warning("cache-stuck", "reason=%s", error.message);
    }
    free(trash);
    forget(cache, slot);
}

/* Gives the number of slots that may go, which it lists in `idle`. */
static size_t settle_all(struct cache *cache, struct slot **idle)
{
    size_t count = 0;
    int64_t now_ms = clock_unix_ms();
    bool full = cache_disk_is_full(cache);
    TABLE_EACH (entry, &cache->slots) {
        struct slot *slot = entry->value;
        settle(cache, slot, now_ms);
        if (!slot->in_use || full) {
            idle[count++] = slot;
        }
        slot->in_use = false;
    }
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        if (!idle[at]->size_bytes && !files_exist(idle[at]->path)) {
            forget(cache, idle[at]);
        } else {
            idle[kept++] = idle[at];
        }
    }
    return kept;
}

static bool is_overfull(const struct cache *cache, int64_t limit_bytes)
{
    return cache->total_bytes > limit_bytes || cache->slots.count > MAX_SLOTS;
}

void cache_trim(struct cache *cache)
{
    struct slot **idle = memory_array(cache->slots.count, sizeof *idle);
    size_t count = settle_all(cache, idle);
    int64_t free_bytes = files_free_bytes(cache->root);
    int64_t room_bytes =
        free_bytes < 0 ? INT64_MAX : cache->total_bytes + free_bytes - RESERVE_BYTES;
    int64_t limit_bytes = room_bytes < cache->limit_bytes ? room_bytes : cache->limit_bytes;
    if (is_overfull(cache, limit_bytes)) {
        qsort(idle, count, sizeof *idle, by_last_use);
    }
    for (size_t at = 0; at < count && is_overfull(cache, limit_bytes); at++) {
        evict(cache, idle[at]);
    }
    free(idle);
}

int64_t cache_bytes(const struct cache *cache)
{
    return cache->total_bytes;
}

bool cache_disk_is_full(const struct cache *cache)
{
    int64_t free_bytes = files_free_bytes(cache->root);
    return free_bytes >= 0 && free_bytes < FULL_BYTES;
}
