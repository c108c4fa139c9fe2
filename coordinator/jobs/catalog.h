/* The series that a job is about: those of the harness's output that its options select. Series and
 * benchmarks are numbered in the order first seen. */
#ifndef COORDINATOR_JOBS_CATALOG_H
#define COORDINATOR_JOBS_CATALOG_H

#include "common/meters.h"
#include "common/table.h"
#include "coordinator/model/observation.h"
#include "coordinator/model/request.h"

enum {
    CATALOG_MAX_SEARCHED = 50000, /* A search takes about 15 KB for each series. */
    CATALOG_MAX_COMPARED = 100000
};

struct catalog {
    struct series *series;
    size_t count, capacity, limit;
    bool overflowed;   /* More were selected than its limit. */
    char **benchmarks; /* Their names, by number. */
    size_t benchmark_count, benchmark_capacity;
    struct table numbers; /* Of benchmarks, by name. */
    struct table indexes; /* Of series, by metric and name. */

    const struct job_options *options;
    const struct doc *recipe;
    const char *format; /* The recipe's, which says how names are spelt. */
    enum meter_kind
        meter;          /* If there is one, it measures whole launches and names select nothing. */
    bool every_metric;  /* Unless the options name some. Otherwise the main one. */
    bool apart;         /* Each benchmark runs by itself, since one of them crashes. */
    bool by_method;     /* The harness of some launch could not select by parameters. */
    struct table asked; /* The keys (results/names.h) of the options' names. */
    struct table found; /* The keys of the benchmarks. */
    struct claim *claims;
    struct table claims_by_key;                /* Of struct claim_list. */
    struct table globs;                        /* Those of `asked` that have a wildcard. */
    struct doc *passed_names, *passed_metrics; /* What was read but not selected, as keys. */
};

/* Borrows the request and the pool's recipe. */
void catalog_init(struct catalog *catalog, const struct request *request, const struct doc *recipe);
void catalog_clear(struct catalog *catalog);

/* With `may_add`, a new series is added if it is selected. */
bool catalog_find(struct catalog *catalog, const struct observed_series *entry, bool may_add,
                  size_t *index);

/* A task spec's `benchmarks`, for these benchmark numbers; none means all that are selected. Until
 * `settled`, more may turn up. The caller frees it. */
struct doc *catalog_wanted(const struct catalog *catalog, const size_t *benchmarks, size_t count,
                           bool settled);

/* For an end whose launches keep failing: from now on each benchmark runs by itself, on every
 * commit alike. False if that is already so, or could not help. */
bool catalog_run_apart(struct catalog *catalog);

/* The options' names and globs that have selected nothing. The caller frees the list. */
struct doc *catalog_unmatched(const struct catalog *catalog);

#endif
