#include "coordinator/analysis/search/arena.h"

#include <string.h>

#include "common/memory.h"

void *arena_array(struct arena *arena, size_t count, size_t item_bytes)
{
    void *piece = memory_array(count, item_bytes);
    *MEMORY_APPEND(arena->pieces, arena->count, arena->capacity) = piece;
    return piece;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t item_bytes)
{
    void *copy = arena_array(arena, count, item_bytes);
    return count ? memcpy(copy, items, count * item_bytes) : copy;
}

void arena_clear(struct arena *arena)
{
    for (size_t i = 0; i < arena->count; i++) {
        free(arena->pieces[i]);
    }
    free(arena->pieces);
    *arena = (struct arena){0};
}
