/* Every fact that the search has been told: builds, launches and what they cost. */
#ifndef COORDINATOR_SEARCH_LEDGER_H
#define COORDINATOR_SEARCH_LEDGER_H

#include "common/table.h"
#include "coordinator/search/search.h"

/* A block's tag names the series it was wished for, so that a missing value can be told from one
 * that nobody asked for. */
#define LEDGER_TAG_ALL 0
#define LEDGER_TAG_LIMIT 1000000

struct ledger_build {
    size_t artifact; /* Equal for identical contents; counted from 1. */
    size_t builder;
    int64_t made_ms;
    bool stale;
};

/* A commit's builds of one kind, clean or incremental. */
struct ledger_builds {
    bool tried;
    size_t artifact;           /* Of the newest. 0: it does not build. */
    struct ledger_build *made; /* Oldest first. */
    size_t count, capacity;
    size_t failures;
};

struct ledger_commit {
    char id[SEARCH_ID_SIZE];
    bool has_inside, unlikely;
    bool suspect;                /* Known from elsewhere, or found guilty in another series. */
    bool found;                  /* Found guilty in a series of this search. */
    enum search_support support; /* Of that finding. */
    bool launched;
    bool unusable, timed_out; /* It was given up, and whether for timeouts. */
    size_t timeouts;
    struct ledger_builds clean, incremental;
    bool revert_sought;
    struct ledger_commit *revert; /* The commit that seems to revert it, or NULL. */
};

struct ledger_host {
    char *name;
    bool ready; /* The lab lists it. */
};

struct ledger_launch {
    const struct ledger_commit *commit;
    size_t artifact;
    size_t block;
    size_t machine, host; /* Counted from 0. */
    size_t builds_before; /* Builds are the search's only sign that time has passed. */
    double seconds;
    int tag;
    bool confirmation;
};

struct ledger_sample {
    size_t launch;
    double value; /* NaN: it was asked for and did not come. */
};

struct ledger_series {
    size_t benchmark;
    bool higher_is_better;
    struct ledger_sample *samples;
    size_t sample_count, sample_capacity;
};

/* Start from {0}. */
struct ledger {
    const struct search_parameters *parameters;
    struct table commits, artifacts, builders, machines, host_numbers;
    struct ledger_host *hosts;
    size_t host_capacity;
    bool mixed_hosts;
    struct ledger_series timeouts; /* 1 or 0 for every launch. */
    struct ledger_series *series;
    size_t series_count, series_capacity;
    struct ledger_launch *launches;
    size_t launch_count, launch_capacity;
    size_t block_count;
    const struct ledger_commit **unusable; /* Those that this search met, in order. */
    size_t unusable_count, unusable_capacity;

    size_t build_count;  /* Made by this search. */
    size_t timed_builds; /* With the cached ones whose time is known. */
    double timed_build_seconds, launch_seconds, unusable_seconds, spent_seconds;

    bool bytes_repeat; /* Two builds have given the same artifacts. */
    bool clean_only;   /* Incremental builds are not to be used. */
    size_t revision;   /* Grows whenever anything changes about a commit but `launched`. */
};

void ledger_clear(struct ledger *ledger);

/* The record of a commit, made on first use. It lasts as long as the ledger. */
struct ledger_commit *ledger_commit(struct ledger *ledger, const char *id);

size_t ledger_add_series(struct ledger *ledger, size_t benchmark, bool higher_is_better);
void ledger_add_build(struct ledger *ledger, const struct search_build *build);
void ledger_add_unusable(struct ledger *ledger, const char *id, bool timed_out, double seconds);
void ledger_add_block(struct ledger *ledger, const struct search_block *block);
void ledger_set_hosts(struct ledger *ledger, const struct search_lab *lab);
void ledger_mark_found(struct ledger *ledger, struct ledger_commit *commit);
void ledger_use_clean_only(struct ledger *ledger);

/* The builds that stand for the commit while searching. */
const struct ledger_builds *ledger_builds_of(const struct ledger *ledger,
                                             const struct ledger_commit *commit);
int ledger_tag_of(size_t series);

/* Means; 0 while there are none. */
double ledger_build_seconds(const struct ledger *ledger);
double ledger_launch_seconds(const struct ledger *ledger);

/* What a launch for this series has lately taken, which a filter may have made short. */
double ledger_series_seconds(const struct ledger *ledger, const struct ledger_series *series);

#endif
