/* A trend is a table of results: a value for each series at each commit, with gaps. Start from {0}.
 */
#ifndef COORDINATOR_RESULTS_TREND_H
#define COORDINATOR_RESULTS_TREND_H

#include "common/doc.h"
#include "common/table.h"

enum {
    TREND_MAX_SERIES = 100000,
    TREND_MAX_VALUES = 20000000, /* Series times commits. */
};

struct trend_series {
    const char *benchmark, *metric, *unit;
    bool higher_is_better;
};

struct trend_commit {
    char *id;
    char *machine;  /* What measured it, or NULL. */
    double *values; /* By series. Those from `count` on are gaps, as are NaNs. */
    size_t count, capacity;
};

struct trend {
    struct trend_series *series;
    size_t series_count, series_capacity;
    struct trend_commit *commits; /* Oldest first. */
    size_t commit_count, commit_capacity;
    struct table numbers;
};

void trend_clear(struct trend *trend);

/* The number of a series, which is added if it is new. `factor` gets what to multiply a value in
 * this unit by. A unit of another kind makes another series. */
size_t trend_find_series(struct trend *trend, struct trend_series series, double *factor);

bool trend_has_series(const struct trend *trend, const char *benchmark, const char *metric,
                      size_t *number);

size_t trend_add_commit(struct trend *trend, const char *id, const char *machine);
void trend_set(struct trend *trend, size_t series, size_t commit, double value);
double trend_value(const struct trend *trend, size_t series, size_t commit);

/* Fails once it has passed a limit. */
bool trend_check_size(const struct trend *trend, struct error *error);

/* Between a commit's values and a list of {benchmark, metric, unit, better, value}. */
bool trend_add_results(struct trend *trend, size_t commit, const struct doc *results,
                       struct error *error);
struct doc *trend_results(const struct trend *trend, size_t commit); /* The caller frees it. */

/* Sets all of those but `value`. */
void trend_describe(const struct trend_series *series, struct doc *map);

/* The series for a result that has only a name and a unit. It borrows both. */
struct trend_series trend_series_of(const char *benchmark, const char *unit);

/* Reads CSV, or the data.js of github-action-benchmark; docs/tracking.md describes both. */
bool trend_read(struct trend *trend, const char *bytes, size_t size, struct error *error);
bool trend_read_path(struct trend *trend, const char *path, struct error *error); /* Or "-". */

#endif
