/* What one pool has found, digested from a job's observations: what is built, what cannot be
 * measured and why, and the values of the selected series, all in the order in which they came. */
#ifndef COORDINATOR_JOBS_MEASUREMENTS_H
#define COORDINATOR_JOBS_MEASUREMENTS_H

#include "coordinator/jobs/catalog.h"
#include "coordinator/jobs/commit_state.h"

enum purpose {
    PURPOSE_SEARCH,
    PURPOSE_CONFIRMATION,
    PURPOSE_REVERT,
    PURPOSE_COMPARISON,
    PURPOSE_CHECK,
};

const char *purpose_name(enum purpose purpose);
enum purpose purpose_named(const char *name);

struct sample {
    const struct commit_state *state;
    const struct build *build; /* The one that ran. */
    double seconds;
    double *values; /* By column of its block. */
};

/* Without warm-ups, and without a launch that failed. */
struct sample_block {
    uint64_t machine;
    char *host; /* NULL if it is not known. */
    enum purpose purpose;
    int64_t tag;
    bool mismatched; /* Its clean builds were still to be made to match. */
    size_t *columns; /* The series of each. */
    size_t column_count;
    struct sample *samples;
    size_t sample_count;
    struct sample timeout; /* The launch that ended it by timing out, if `standing` is set. */
};

enum note_kind {
    NOTE_BUILD,
    NOTE_BLOCK,
    NOTE_UNUSABLE,
};

struct note {
    enum note_kind kind;
    const struct commit_state *state;
    double seconds;
    const struct build *build; /* NULL if it failed. */
    bool clean, cached;
    struct sample_block block;
};

struct measurements {
    const char *pool;
    const struct doc *recipe;
    struct catalog catalog;
    struct commit_state *baseline, *compare;
    struct table states;
    struct note *items;
    size_t count, capacity;
    double spent_seconds;
    double build_seconds, launch_seconds; /* Means; 0 until one has been timed. */
    size_t failures_to_believe; /* Of incremental builds, before one is next made again clean. */
    size_t restarts;            /* Each one empties the notes, and forgets every build. */
    int64_t restarted_ms;
    const struct commit_state *latest_clean;
    bool bore_mismatch; /* Two builds were compared that could not be made to match. */
    size_t builds_timed, launches_timed, launches_failed;
};

/* Borrows the plan's spec and the pool's name. */
void measurements_init(struct measurements *measurements, const struct doc *spec, const char *pool);
void measurements_clear(struct measurements *measurements);

/* Takes in a build, a block or a diagnosis. */
void measurements_learn(struct measurements *measurements, const struct doc *observation);

/* Never NULL: an unknown commit has a blank one. It lasts as long as the measurements. */
struct commit_state *measurements_commit_state(struct measurements *measurements,
                                               const char *commit);

/* A block's values as a row for each sample, with a place for each series of the catalog and NaN
 * where it has none. The caller frees it. */
double *measurements_spread(const struct measurements *measurements,
                            const struct sample_block *block);

#endif
