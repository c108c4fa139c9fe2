/* How one commit stands on one pool: what is built of it, and whether it can be measured. */
#ifndef COORDINATOR_JOBS_COMMIT_STATE_H
#define COORDINATOR_JOBS_COMMIT_STATE_H

#include "common/doc.h"
#include "coordinator/history/commit_id.h"

enum {
    /* Of one commit, to match another's build. A machine may be gone, or unable to make it. */
    COMMIT_STATE_MAX_REMAKES = 3,
    COMMIT_STATE_MATCH_MS = 24 * 3600 * 1000,
};

enum failure_kind {
    FAILURE_NONE,
    FAILURE_BROKEN, /* It does not build. The rest are about launches. */
    FAILURE_SKIPPED,
    FAILURE_FAILS,
    FAILURE_TIMES_OUT,
    FAILURE_UNREADABLE,
    FAILURE_WRONG_FORMAT,
    FAILURE_NO_VALUES, /* It runs, but gives none of the selected series. */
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
    bool built_clean;
    size_t remakes; /* Builds asked for to match another commit's, failed ones too. */
    bool launched;  /* A launch that counts has ended well. */
    bool measured;  /* And gave a value. */
    size_t successes, failures, failures_in_a_row; /* Of launches. */
    size_t starts, timeouts;                       /* Of all launches, warm-ups too. */
    enum failure_kind failure;                     /* Set when it is given up, */
    char *reason, *log;                            /* with the agent's words. */
    struct doc *diagnosis;
};

struct commit_state *commit_state_new(const char *commit);
void commit_state_free(void *item);

/* Forgets all but the numbers of the copies that have been used. */
void commit_state_reset(struct commit_state *state);

/* `words` is the observation or launch with the agent's `reason` and `log`. */
void commit_state_give_up(struct commit_state *state, enum failure_kind failure,
                          const struct doc *words);
bool commit_state_has_had_its_tries(const struct commit_state *state);

/* Takes in a build that ended well. Gives NULL if it was known already. */
const struct build *commit_state_add_build(struct commit_state *state,
                                           const struct doc *observation, bool clean);

/* The newest build of that kind, or the newest with that number; NULL if there is none. */
const struct build *commit_state_newest(const struct commit_state *state, bool clean);
const struct build *commit_state_copy(const struct commit_state *state, bool clean, int64_t copy);

/* Its newest clean build, or else its newest incremental one, or NULL. */
const struct build *commit_state_best(const struct commit_state *state);

/* It has no build, and its failures may yet be chance or stale outputs: there has been only one, or
 * none of a clean build. */
bool commit_state_deserves_retry(const struct commit_state *state);

/* Whether they were made in one place at about one time. Others may differ by the machine's
 * libraries or CPU, or by what was downloaded, and not by their commits. */
bool commit_state_builds_match(const struct build *one, const struct build *other);

/* Of two commits with clean builds, the one to build again so that they match; or NULL. */
const struct commit_state *commit_state_to_remake(const struct commit_state *one,
                                                  const struct commit_state *other);

#endif
