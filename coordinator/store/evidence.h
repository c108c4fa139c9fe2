/* What agents have found: each job's observations and logs, and the builds that jobs share.
 * The caller frees what is returned. */
#ifndef COORDINATOR_STORE_EVIDENCE_H
#define COORDINATOR_STORE_EVIDENCE_H

#include "coordinator/store/store.h"

struct observation_origin {
    int64_t task; /* 0 if no task of this job gave it. */
    int64_t attempt;
    const char *build_key; /* These two for the observation of a build. */
    const char *artifact;
    bool failure;
};

/* Only a build has a key, and an artifact only if it succeeded. */
struct stored_observation {
    const struct doc *observation;
    const char *build_key;
    const char *artifact;
};

struct stored_observations {
    struct stored_observation *items;
    size_t count;
    struct doc *rows; /* The items borrow from it. */
};

void stored_observations_clear(struct stored_observations *observations);

struct stored_observations store_load_observations(struct store *store,
                                                   int64_t job); /* In order. */
struct stored_observations store_load_profiles(struct store *store,
                                               int64_t job); /* Newest first. */
struct stored_observations store_load_build(struct store *store,
                                            const char *key); /* One or none. */
struct stored_observations store_load_family(struct store *store,
                                             const char *family); /* The latest few. */

void store_add_observation(struct store *store, int64_t job, const struct doc *observation,
                           struct observation_origin origin);
/* {entry, observation} of the job's first block after that entry, or NULL. */
struct doc *store_next_block(struct store *store, int64_t job, int64_t after);
bool store_has_result(struct store *store, int64_t task, int64_t attempt);
/* Keeps observations on record but out of store_load_observations, so that they are found out
 * again. */
void store_withdraw_observations(struct store *store, int64_t job, bool only_failures);

/* `artifact` is NULL for a commit that does not build. */
void store_save_build(struct store *store, const char *key, const char *family,
                      const char *artifact, const struct doc *observation);
/* Forgets a family's builds, once they have proved to be out of date. */
void store_forget_family(struct store *store, const char *family);
/* A job that has used one has its own record of it. */
void store_forget_builds(struct store *store, int64_t before_seconds);
/* The artifacts and pinned files of jobs that have not ended, paused ones too. */
struct doc *store_needed_blobs(struct store *store);
/* The pinned files and the commits that any job was given, which cannot be made again. */
struct doc *store_given_blobs(struct store *store);

/* `entry` is {kind, commit, agent, outcome, text}. */
void store_add_log(struct store *store, int64_t job, int64_t now_seconds, const struct doc *entry);
/* The answer to a `logs` request. */
struct doc *store_logs(struct store *store, int64_t job, const char *commit_prefix, int64_t after);

#endif
