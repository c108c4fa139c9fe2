/* Allocation that cannot fail: exhaustion aborts. Check sizes from outside before asking. */
#ifndef COMMON_MEMORY_H
#define COMMON_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed. Release with free(). */
__attribute__((returns_nonnull)) void *memory_new(size_t size_bytes);
__attribute__((returns_nonnull)) void *memory_array(size_t count, size_t item_bytes);
__attribute__((returns_nonnull)) void *memory_copy(const void *bytes, size_t size_bytes);

/* Makes room for `wanted` items, at least doubling *capacity when it grows. New room is zeroed. */
__attribute__((returns_nonnull)) void *memory_reserve(void *items, size_t *capacity, size_t wanted,
                                                      size_t item_bytes);

/* Adds one item to a growing array and gives its address. */
#define MEMORY_APPEND(items, count, capacity)                                       \
    ((items) = memory_reserve((items), &(capacity), (count) + 1, sizeof(*(items))), \
     &(items)[(count)++])

#endif
