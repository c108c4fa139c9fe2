/* Each project's results over the commits of its branch, and what has been suspected and found in
 * them. The caller frees what is returned. */
#ifndef COORDINATOR_STORE_TRENDS_H
#define COORDINATOR_STORE_TRENDS_H

#include "coordinator/results/trend.h"
#include "coordinator/store/store.h"

/* The branch. These two are the `known` and the answer of history/branch.h. */
struct doc *store_branch_positions(struct store *store, const char *project);
void store_save_survey(struct store *store, const char *project, const struct doc *survey);

struct doc *store_branch_tags(struct store *store, const char *project); /* The commit of each. */
int64_t store_branch_position(struct store *store, const char *project,
                              const char *commit); /* Or 0. */

/* Results */

struct trend_place {
    const char *project, *pool;
};

struct doc *store_trend_pools(struct store *store, const char *project);

/* Its commits' ids are full ones. A value replaces any that the series had at that commit. */
bool store_add_trend(struct store *store, struct trend_place place, const struct trend *news,
                     struct error *error);

/* Whether the commit has been measured, with or without results. */
bool store_has_readings(struct store *store, struct trend_place place, const char *commit);

/* Adds the series to an empty trend. */
void store_load_series(struct store *store, struct trend_place place, struct trend *trend);

/* [{row, commit, machine, position, time, title}] of the latest commits of the branch that have
 * results, oldest first. */
struct doc *store_trend_rows(struct store *store, struct trend_place place, int64_t limit);

/* Reads the values of `count` series of such a row, from the number `first` on. */
void store_read_row(struct store *store, const struct doc *row, size_t first, size_t count,
                    double *values);

/* Adds such a row to a trend that has its series. */
void store_load_row(struct store *store, const struct doc *row, struct trend *trend);

/* Suspicions: {job, project, pool, baseline, compare, improves, series (numbers), regression}. */

void store_add_suspicion(struct store *store, const struct doc *suspicion);
struct doc *store_suspicion(struct store *store, int64_t job); /* Or NULL. */

/* [{low, high, improves, series}] of those whose range is on the branch, and ends after `position`.
 */
struct doc *store_suspicions(struct store *store, struct trend_place place, int64_t position);
int64_t store_count_open_suspicions(struct store *store, const char *project);

/* Regressions, as in docs/tracking.md */

void store_save_regression(struct store *store,
                           struct doc *regression);            /* A new one gets its `id`. */
struct doc *store_regression(struct store *store, int64_t id); /* Or NULL. */
struct doc *store_regression_of(struct store *store, const char *project, const char *commit);

/* Newest first. `project` and `state` may be NULL. */
struct doc *store_regressions(struct store *store, const char *project, const char *state,
                              int64_t before, int64_t limit);

/* Those that are open or accepted, and have a commit. */
struct doc *store_unfixed_regressions(struct store *store, const char *project);

#endif
