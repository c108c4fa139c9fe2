/* What one pool has found, digested from a job's observations: what is built, what cannot be
 * measured and why, and the values of the selected series, all in the order in which they came. */
#ifndef COORDINATOR_JOBS_MEASUREMENTS_H
#define COORDINATOR_JOBS_MEASUREMENTS_H

#include "coordinator/history/history.h"
#include "coordinator/jobs/catalog.h"

enum {
    /* Of one commit, to match another's build. A machine may be gone, or unable to make it. */
    BUILDS_MAX_REMAKES = 3,
    BUILDS_MATCH_MS = 24 * 3600 * 1000,
};

/* A build that ended well. */
struct build {
    int64_t copy;
    bool clean;
    char *content; /* The hash of its artifacts. */
    char *builder; /* NULL where nothing is compiled. */
    int64_t made_ms;
    bool stale; /* Made before this job began. */
};

/* Whether they were made in one place at about one time. Others may differ by the machine's
 * libraries or CPU, or by what was downloaded, and not by their commits. */
bool builds_match(const struct build *one, const struct build *other);

/* One commit's builds of one kind: clean or incremental. */
struct build_list {
    struct build **made; /* Oldest first. */
    size_t count, capacity;
    size_t failures;
    int64_t next_copy;
};

struct commit_state {
    struct commit_id commit;
    struct build_list clean, incremental;
    size_t remakes; /* Builds asked for to match another commit's, failed ones too. */
    bool launched;  /* A launch that is no warm-up has ended well. */
    bool measured;  /* And it gave a value. */
    size_t successes, failures, failures_in_a_row; /* Of launches. */
    size_t starts, timeouts;                       /* Of all launches, warm-ups too. */
    struct commit_failure failure;                 /* Set when the commit is given up. */
    struct observation *diagnosis;
};

/* The newest build of that kind, or NULL. */
const struct build *commit_newest(const struct commit_state *state, bool clean);

/* Its newest clean build, or else its newest incremental one, or NULL. */
const struct build *commit_best(const struct commit_state *state);

/* It has no build, and its failures may yet be chance or stale outputs: there has been only one, or
 * none of a clean build. */
bool commit_deserves_retry(const struct commit_state *state);

/* Of two commits with clean builds, the one to build again so that they match; or NULL. */
const struct commit_state *commit_to_remake(const struct commit_state *one,
                                            const struct commit_state *other);

struct sample {
    const struct commit_state *state;
    const struct build *build; /* The one that ran. */
    double seconds;
    double *values; /* By column of its block. */
};

/* A block's launches, without warm-ups and without one that failed. */
struct sample_block {
    uint64_t machine;
    char *host; /* NULL if it is not known. */
    enum task_purpose purpose;
    int64_t tag;
    bool mismatched; /* Its clean builds were still to be made to match. */
    size_t *columns; /* The series of each. */
    size_t column_count;
    struct sample *samples;
    size_t sample_count;
    double overhead_seconds; /* What a launch usually costs the machine beyond its own time. */
    struct sample timeout;   /* The launch that ended it by timing out, if its `state` is set. */
};

enum event_kind {
    EVENT_BUILD,
    EVENT_BLOCK,
    EVENT_UNUSABLE, /* The commit was given up for its launches. */
};

/* What a search or a comparison is to be told. Each remembers how many events it has taken. */
struct event {
    enum event_kind kind;
    const struct commit_state *state;
    double seconds;
    const struct build *build; /* NULL if it failed. */
    bool clean, cached;
    struct sample_block block;
};

struct measurements {
    const char *name; /* Of the pool. */
    const struct doc *recipe;
    bool builds, incremental, diagnoses; /* What the recipe has. */
    bool prebuilt;                       /* These are of builds that were made elsewhere. */
    struct observation *listing;         /* Of the commits that have such; or NULL. */
    struct catalog catalog;
    struct commit_state *baseline, *compare;
    struct table commits;
    struct event *events;
    size_t event_count, event_capacity;
    double spent_seconds;
    double timed_seconds;    /* Its part in builds, and in launches that are samples. */
    double overhead_seconds; /* Of a launch, as in sample_block; the mean of so many blocks. */
    size_t overheads_timed;
    double build_seconds, launch_seconds; /* Means; 0 until one has been timed. */
    size_t builds_timed, launches_timed;
    size_t failures_to_believe; /* Of incremental builds, before one is next made again clean. */
    size_t restarts;            /* Each one empties the events, and forgets every build. */
    int64_t restarted_ms;
    const struct commit_state *latest_clean;
    bool compared_unmatched; /* Two builds were compared that could not be made to match. */
    size_t flaky_launches;   /* They failed on commits that otherwise run. */
    struct doc *audit;       /* The latest that a block had; see audit.h. */
    struct observation **profiles;
    size_t profile_count, profile_capacity;
};

/* Borrows the name, the recipe and the request. */
void measurements_init(struct measurements *pool, const char *name, const struct doc *recipe,
                       const struct request *request, const char *baseline, const char *compare,
                       bool prebuilt);
void measurements_clear(struct measurements *pool);

/* Takes in a build, a block, a diagnosis or profiles. */
void measurements_observe(struct measurements *pool, const struct observation *observation);

/* Never NULL: an unknown commit has a blank state. It lasts as long as the measurements. */
struct commit_state *measurements_commit(struct measurements *pool, const char *commit);

/* A block's values as a row for each sample, with a place for each series of the catalog and NaN
 * where it has none. The caller frees it. */
double *measurements_spread(const struct measurements *pool, const struct sample_block *block);

#endif
