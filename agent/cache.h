/* The work folder. What is worth keeping lies in slots: files or folders on a few shelves, of
 * which the least recently used go when their sum passes the limit. Paths are absolute, and are
 * borrowed until the next cache_trim. */
#ifndef AGENT_CACHE_H
#define AGENT_CACHE_H

#include <stdint.h>

#include "common/error.h"

enum shelf {
    SHELF_BLOBS,
    SHELF_SOURCES,   /* Git objects, by repository. */
    SHELF_TREES,     /* Incremental checkouts between their builds. */
    SHELF_HARNESSES, /* Set up and ready; and what `install` commands have made. */
    SHELF_RUNS,    /* Unpacked artifacts. Not trusted after a restart, which may be a power cut. */
    SHELF_SCRATCH, /* Emptied at each start too, and not counted. */
    SHELF_COUNT
};

struct cache;

/* Makes and locks the folder; NULL on failure. */
struct cache *cache_open(const char *root, int64_t limit_bytes, struct error *error);
/* Clears what an earlier agent left half done. Call it after platform_start. */
bool cache_prepare(struct cache *cache, struct error *error);
void cache_close(struct cache *cache);

const char *cache_root(const struct cache *cache);
const char *cache_checkout(const struct cache *cache);
const char *cache_shelf(const struct cache *cache, enum shelf shelf);

/* Where a slot is or would be. The next cache_trim spares it. */
const char *cache_slot(struct cache *cache, enum shelf shelf, const char *name);

/* Makes a slot's folder if need be, and lets commands in until the next cache_trim. NULL on
 * failure. */
const char *cache_open_slot(struct cache *cache, enum shelf shelf, const char *name,
                            struct error *error);

/* Makes slots of the files that were put among the blobs by other means. */
void cache_adopt_strays(struct cache *cache);

/* After each task. On a nearly full disk it gives up more than the limit asks. */
void cache_trim(struct cache *cache);

int64_t cache_bytes(const struct cache *cache); /* At the last cache_trim. */

/* Whether the disk has so little room that a failure is likely to be its fault. */
bool cache_disk_is_full(const struct cache *cache);

#endif
