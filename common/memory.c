#include "common/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static void *required(void *block)
{
    if (!block) {
        fputs("culprit: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_new(size_t size_bytes)
{
    return memory_array(1, size_bytes);
}

void *memory_array(size_t count, size_t item_bytes)
{
    return required(calloc(count ? count : 1, item_bytes ? item_bytes : 1));
}

void *memory_copy(const void *bytes, size_t size_bytes)
{
    void *copy = memory_new(size_bytes);
    return size_bytes ? memcpy(copy, bytes, size_bytes) : copy;
}

void *memory_reserve(void *items, size_t *capacity, size_t wanted, size_t item_bytes)
{
    if (items && wanted <= *capacity) {
        return items;
    }
    size_t kept = items ? *capacity : 0;
    size_t grown = 2 * kept + 4 > wanted ? 2 * kept + 4 : wanted;
    char *block =
        required(grown > SIZE_MAX / item_bytes ? NULL : realloc(items, grown * item_bytes));
    memset(block + kept * item_bytes, 0, (grown - kept) * item_bytes);
    *capacity = grown;
    return block;
}
