/* A set of object ids, 20 bytes a slot. Start from {0}. */
#ifndef COORDINATOR_HISTORY_OID_SET_H
#define COORDINATOR_HISTORY_OID_SET_H

#include "coordinator/history/repo.h"

struct oid_set {
    git_oid *slots;
    size_t count;
    size_t capacity;
};

/* False if it was there already. */
bool oid_set_add(struct oid_set *set, const git_oid *oid);
bool oid_set_has(const struct oid_set *set, const git_oid *oid);
void oid_set_clear(struct oid_set *set);

#endif
