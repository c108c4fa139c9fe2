/* Allocations that are released together. Start from {0}. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_ARENA_H
#define COORDINATOR_ANALYSIS_SEARCH_ARENA_H

#include <stddef.h>

struct arena {
    void **pieces;
    size_t count, capacity;
};

/* Zeroed, and valid until arena_clear. */
__attribute__((returns_nonnull)) void *arena_array(struct arena *arena, size_t count,
                                                   size_t item_bytes);
#define ARENA_ARRAY(arena, type, count) ((type *)arena_array((arena), (count), sizeof(type)))

__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *items,
                                                  size_t count, size_t item_bytes);

/* The arena may be used again afterwards. */
void arena_clear(struct arena *arena);

#endif
