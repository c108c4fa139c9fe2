/* The commits that jobs have blamed. */
#ifndef COORDINATOR_STORE_CULPRITS_H
#define COORDINATOR_STORE_CULPRITS_H

#include "coordinator/store/store.h"

enum {
    CULPRITS_DEFAULT_PAGE = 20,
    CULPRITS_LARGEST_PAGE = 100,
    CULPRITS_MAX_JOBS = 50, /* Listed for one commit. */
};

/* The answer to the request `culprits`, which the caller frees. */
struct doc *store_list_culprits(struct store *store, const struct doc *question);

#endif
