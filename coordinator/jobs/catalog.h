/* The series that a job is about: those of the harness's output that its options select. A series
 * is one metric of one benchmark. Series and benchmarks are numbered in the order first seen. */
#ifndef COORDINATOR_JOBS_CATALOG_H
#define COORDINATOR_JOBS_CATALOG_H

#include "common/doc.h"
#include "common/table.h"

enum {
    CATALOG_MAX_SEARCHED = 50000, /* A search takes about 15 KB for each series. */
    CATALOG_MAX_COMPARED = 100000
};

struct series {
    const char *name;
    size_t benchmark;
    char *metric;
    char *unit; /* The first one seen; later values are converted to it. */
    bool higher_is_better;
    bool main;
    struct doc *claims; /* The rows of an alert that may be about it; NULL without any. */
};

struct catalog {
    struct series *series;
    size_t count, capacity, limit;
    bool overflowed;        /* More were selected than its limit. */
    struct doc *benchmarks; /* Their names, by number. */
    struct table numbers;   /* Of benchmarks, by name. */
    struct table indexes;   /* Of series, by metric and name. */

    const struct doc *options, *recipe;
    bool every_metric;  /* Unless the options name some. Otherwise the main one. */
    bool metered;       /* The agent measures the whole launch, so its name selects nothing. */
    bool apart;         /* Each benchmark runs by itself, since one of them crashes. */
    bool by_method;     /* The harness of some launch could not select by parameters. */
    struct table asked; /* The keys (results/names.h) of the options' names. */
    struct table found; /* The keys of the benchmarks. */
    struct doc *claims; /* Lists of the alert's rows, by key. */
    struct doc *globs;
    struct doc *passed_names, *passed_metrics; /* What was read but not selected, as keys. */
};

/* Borrows the request's `options`. */
void catalog_init(struct catalog *catalog, const struct doc *options, bool compares, bool metered);
/* Borrows the pool's recipe, whose format says how names are spelt. Call it before the rest. */
void catalog_set_recipe(struct catalog *catalog, const struct doc *recipe);
void catalog_clear(struct catalog *catalog);

/* Finds an entry of a block's `series`. With `may_add`, a new one is added if it is selected. */
bool catalog_find(struct catalog *catalog, const struct doc *entry, bool may_add, size_t *index);

/* A task spec's `benchmarks`, for these benchmark numbers; none means all that are selected. Until
 * `settled`, more may turn up. The caller frees it. */
struct doc *catalog_wanted(const struct catalog *catalog, const size_t *benchmarks, size_t count,
                           bool settled);

/* For an end whose launches keep failing: from now on each benchmark runs by itself, on every
 * commit alike. False if that is already so, or could not help. */
bool catalog_run_apart(struct catalog *catalog);

/* What the alert claims of a series, as after / before in the series' own metric; or NaN. Of
 * several rows of one name, the one whose value is nearest to our `after` is taken. */
double catalog_claimed_ratio(const struct series *series, double after);

/* A series' benchmark, as a sentence would call it. */
const char *catalog_name(const struct catalog *catalog, const struct series *series);

/* The options' names and globs that have selected nothing. The caller frees the list. */
struct doc *catalog_unmatched(const struct catalog *catalog);

/* Why nothing is selected, and what could be. The caller frees it. */
char *catalog_explain_empty(const struct catalog *catalog);

#endif
