/* Finds stored jobs by what users remember of them. */
#ifndef COORDINATOR_STORE_JOB_LIST_H
#define COORDINATOR_STORE_JOB_LIST_H

#include "coordinator/store/store.h"

enum {
    STORE_DEFAULT_PAGE = 50,
    STORE_LARGEST_PAGE = 1000
};

/* {jobs: [heads], next}, by the filters of the `jobs` request. The caller frees it. */
struct doc *store_list_jobs(struct store *store, const struct doc *filters);

#endif
