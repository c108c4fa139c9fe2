/* Stored jobs. A job's head is the small, changing part of docs/json.md; its spec is what was asked
 * and pinned; its report is what its plan concluded. The caller frees what is returned. */
#ifndef COORDINATOR_STORE_JOBS_H
#define COORDINATOR_STORE_JOBS_H

#include "coordinator/store/store.h"

/* Gives the new job's number; save its head and spec next. `request_key` may be NULL. */
int64_t store_add_job(struct store *store, const char *request_key);
int64_t store_job_with_key(struct store *store, const char *request_key); /* 0 if none. */

void store_save_head(struct store *store, const struct doc *head);
void store_save_spec(struct store *store, int64_t job, const struct doc *spec);

/* Also makes the job findable by its benchmarks and commits, and lists its culprits. A NULL report
 * takes all that back. */
void store_save_report(struct store *store, int64_t job, const struct doc *report,
                       const char *repository, const char *pool);
/* A NULL term is left out. */
void store_add_term(struct store *store, int64_t job, const char *kind, const char *term);

/* NULL if there is none. */
struct doc *store_head(struct store *store, int64_t job);
struct doc *store_spec(struct store *store, int64_t job);
struct doc *store_report(struct store *store, int64_t job);

struct doc *store_unended_jobs(struct store *store); /* Their numbers, oldest first. */
struct doc *store_all_jobs(struct store *store);     /* Likewise. */

void store_forget_job(struct store *store, int64_t job); /* With all that is its own. */

/* Removes a few of the jobs that ended before then, with all that is theirs. Gives how many. */
size_t store_forget_jobs(struct store *store, int64_t before_seconds);

#endif
