/* Growing arrays of pointers that keep their order. */
#ifndef COORDINATOR_SCHEDULER_POINTERS_H
#define COORDINATOR_SCHEDULER_POINTERS_H

#include <string.h>

#include "common/memory.h"

#define POINTERS_INSERT(items, count, capacity, at, item)                              \
    do {                                                                               \
        size_t at_ = (at);                                                             \
        (items) = memory_reserve((items), &(capacity), (count) + 1, sizeof(void *));   \
        memmove((items) + at_ + 1, (items) + at_, ((count)++ - at_) * sizeof(void *)); \
        (items)[at_] = (item);                                                         \
    } while (0)

#define POINTERS_ADD(items, count, capacity, item) \
    POINTERS_INSERT(items, count, capacity, count, item)

/* The item must be there, at `from` or later. */
#define POINTERS_REMOVE(items, count, from, item)                                    \
    do {                                                                             \
        size_t at_ = (from);                                                         \
        while ((items)[at_] != (item)) {                                             \
            at_++;                                                                   \
        }                                                                            \
        memmove((items) + at_, (items) + at_ + 1, (--(count)-at_) * sizeof(void *)); \
    } while (0)

#endif
