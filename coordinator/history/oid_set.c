#include "coordinator/history/oid_set.h"

#include <string.h>

#include "common/memory.h"

enum {
    FIRST_CAPACITY = 64
};

/* An id is a hash already. The zero id, which no object has, marks a free slot. */
static git_oid *slot_for(const struct oid_set *set, const git_oid *oid)
{
    size_t at = 0;
    memcpy(&at, oid->id, sizeof at);
    for (;; at++) {
        git_oid *slot = &set->slots[at & (set->capacity - 1)];
        if (git_oid_is_zero(slot) || git_oid_equal(slot, oid)) {
            return slot;
        }
    }
}

static void grow(struct oid_set *set)
{
    struct oid_set old = *set;
    set->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    set->slots = memory_array(set->capacity, sizeof *set->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (!git_oid_is_zero(&old.slots[i])) {
            *slot_for(set, &old.slots[i]) = old.slots[i];
        }
    }
    free(old.slots);
}

bool oid_set_add(struct oid_set *set, const git_oid *oid)
{
    if (2 * set->count >= set->capacity) {
        grow(set);
    }
    git_oid *slot = slot_for(set, oid);
    if (!git_oid_is_zero(slot)) {
        return false;
    }
    *slot = *oid;
    set->count++;
    return true;
}

bool oid_set_has(const struct oid_set *set, const git_oid *oid)
{
    return set->count > 0 && !git_oid_is_zero(slot_for(set, oid));
}

void oid_set_clear(struct oid_set *set)
{
    free(set->slots);
    *set = (struct oid_set){0};
}
