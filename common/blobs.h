/* A folder of files named by their hash. Nothing here keeps state, so any thread may call it.
 * Paths that are returned are the caller's to free. */
#ifndef COMMON_BLOBS_H
#define COMMON_BLOBS_H

#include <stdint.h>

#include "common/hash.h"
#include "common/table.h"

/* Where the blob is or would be; NULL if `hash` is not one. */
char *blobs_path(const char *folder, const char *hash);

/* -1 if absent. Asking counts as a use, which keeps the blob from being pruned early. */
int64_t blobs_size(const char *folder, const char *hash);

/* Where to write a file that will become a blob. `name` (letters, digits, dashes) finds the same
 * draft again after a break; NULL gives a new one. NULL on failure. */
char *blobs_draft(const char *folder, const char *name, struct error *error);

/* Hashes a draft and moves it in, durably. If `expected` is not NULL and differs, the draft is
 * removed and this fails. */
bool blobs_adopt(const char *folder, const char *draft, const char *expected, struct hash *hash,
                 struct error *error);

/* Reads a blob, and removes it if it is not what its name says. Gives whether it did. */
bool blobs_drop_if_damaged(const char *folder, const char *hash);

/* Removes the least recently used blobs until the rest fit, and drafts a day old. Spares the keys
 * of `keep` and whatever was used in the last `spare_ms`. Gives the bytes that are left. */
int64_t blobs_prune(const char *folder, int64_t limit_bytes, const struct table *keep,
                    int64_t spare_ms);

#endif
