/* Everything that the search has been told: builds, launches and what they cost. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_DATASET_H
#define COORDINATOR_ANALYSIS_SEARCH_DATASET_H

#include "common/table.h"
#include "coordinator/analysis/search/search.h"

/* A block's tag names the series it was run for, so that a missing value can be told from one
 * that nobody asked for. */
#define DATASET_TAG_ALL 0
#define DATASET_TAG_LIMIT 1000000

struct dataset_build {
    size_t artifact; /* Equal for identical contents; counted from 1. */
    size_t builder;
    int64_t made_ms;
    bool stale;
};

/* A commit's builds of one kind, clean or incremental. */
struct dataset_builds {
    bool tried;
    size_t artifact;            /* Of the newest. 0: it does not build. */
    struct dataset_build *made; /* Oldest first. */
    size_t count, capacity;
    size_t failures;
};

struct dataset_commit {
    char id[SEARCH_ID_SIZE];
    bool has_inside, unlikely;
    bool suspect;                /* Known from elsewhere, or found guilty in another series. */
    bool found;                  /* Found guilty in a series of this search. */
    enum search_support support; /* Of that finding. */
    double weight;               /* See search_set_weight. */
    bool building;               /* A build of it is pending. */
    size_t quoted_by; /* 1 plus the series whose effect is measured closely for its headline. */
    bool launched;
    bool unusable, timed_out; /* It was given up, and whether for timeouts. */
    size_t timeouts;
    struct dataset_builds clean, incremental;
    bool revert_sought, only_rewritten;
    struct dataset_commit *revert; /* The commit that seems to revert it, or NULL. */
};

struct dataset_host {
    char *name;
    bool ready; /* The lab lists it. */
};

struct dataset_launch {
    size_t series_count; /* That got a value from it. */
    const struct dataset_commit *commit;
    size_t artifact;
    size_t block;
    size_t machine, host; /* Counted from 0. */
    size_t builds_before; /* Builds are the search's only sign that time has passed. */
    double seconds;
    int tag;
    bool confirmation;
};

struct dataset_sample {
    size_t launch;
    double value; /* NaN: it was asked for and did not come. */
};

struct dataset_series {
    size_t benchmark;
    bool higher_is_better;
    struct dataset_sample *samples;
    size_t sample_count, sample_capacity;
};

/* Start from {0}. */
struct dataset {
    const struct search_parameters *parameters;
    struct table commits, artifacts, builders, machines, host_numbers;
    struct dataset_host *hosts;
    size_t host_capacity;
    bool mixed_hosts;
    bool pass_or_fail;
    struct dataset_series timeouts; /* 1 or 0 for every launch. */
    struct dataset_series *series;
    size_t series_count, series_capacity;
    struct dataset_launch *launches;
    size_t launch_count, launch_capacity;
    size_t block_count;
    const struct dataset_commit **unusable; /* Those that this search met, in order. */
    size_t unusable_count, unusable_capacity;

    size_t build_count;  /* Made by this search. */
    size_t timed_builds; /* With the cached ones whose time is known. */
    double timed_build_seconds, launch_seconds, unusable_seconds, spent_seconds;

    /* Of those asked for one series: how many gave values for all benchmarks, and how many not. */
    size_t whole_launches, filtered_launches;

    bool has_weights;
    size_t weighed_benchmark;

    bool bytes_repeat; /* Two builds have given the same artifacts. */
    bool clean_only;   /* Incremental builds are not to be used. */
    size_t revision;   /* Grows whenever anything changes about a commit but `launched` and
                          `building`. */
};

void dataset_clear(struct dataset *dataset);

/* The record of a commit, made on first use. It lasts as long as the dataset. */
struct dataset_commit *dataset_commit(struct dataset *dataset, const char *id);

size_t dataset_add_series(struct dataset *dataset, size_t benchmark, bool higher_is_better);
void dataset_add_build(struct dataset *dataset, const struct search_build *build);
void dataset_add_unusable(struct dataset *dataset, const char *id, bool timed_out, double seconds);
void dataset_add_block(struct dataset *dataset, const struct search_block *block);
void dataset_set_hosts(struct dataset *dataset, const struct search_lab *lab);
void dataset_mark_found(struct dataset *dataset, struct dataset_commit *commit);
void dataset_use_clean_only(struct dataset *dataset);

/* The builds that stand for the commit while searching. */
const struct dataset_builds *dataset_builds_of(const struct dataset *dataset,
                                               const struct dataset_commit *commit);
int dataset_tag_of(size_t series);

/* Means; 0 while there are none. */
double dataset_build_seconds(const struct dataset *dataset);
double dataset_launch_seconds(const struct dataset *dataset);

/* What a launch for this series has lately taken, which a filter may have made short. */
double dataset_series_seconds(const struct dataset *dataset, const struct dataset_series *series);
/* Its own part of that, where it shared its latest launch with other series. */
double dataset_series_own_seconds(const struct dataset *dataset,
                                  const struct dataset_series *series);

#endif
