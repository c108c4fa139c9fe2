/* The commits that jobs have blamed. The caller frees what is returned. */
#ifndef COORDINATOR_STORE_CULPRITS_H
#define COORDINATOR_STORE_CULPRITS_H

#include "coordinator/store/store.h"

enum {
    CULPRITS_DEFAULT_PAGE = 20,
    CULPRITS_LARGEST_PAGE = 100,
    CULPRITS_MAX_JOBS = 50, /* Listed for one commit. */
};

/* Keeps a culprit of a report, if it is a single commit whose regression was not undone. */
void store_add_culprit(struct store *store, int64_t job, const struct doc *culprit,
                       const char *repository, const char *pool);

/* Commits that jobs on this repository have blamed, the latest first. */
struct doc *store_suspects(struct store *store, const char *repository);
/* Those that the job blames, and no other job on its repository does. */
struct doc *store_new_suspects(struct store *store, int64_t job);
/* [{job, pool, benchmarks}] for the other jobs that blame the commit. */
struct doc *store_blamed_elsewhere(struct store *store, const char *commit, int64_t job);

/* The answer to the request `culprits`. */
struct doc *store_list_culprits(struct store *store, const struct doc *question);

#endif
