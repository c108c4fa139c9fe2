/* What is stored of a job itself. Its record is small and changes often: it is what a list of jobs
 * shows (docs/json.md), and the store calls it the head. Its spec is what was asked and pinned. */
#ifndef COORDINATOR_MODEL_JOB_H
#define COORDINATOR_MODEL_JOB_H

#include "common/hash.h"
#include "coordinator/model/plan.h"
#include "coordinator/model/request.h"

/* The commits that a request's revisions named when the job began. */
struct job_pins {
    const char *repository; /* Its folder among the mirrors. */
    const char *baseline, *compare;
    const char *commit_url;
    const char *harness_repository, *harness_commit; /* NULL unless the recipe has a harness. */
};

struct job_pins job_pins_decode(const struct doc *pins);
struct doc *job_pins_encode(const struct job_pins *pins); /* The caller frees it. */

/* In each of its pools a job keeps to one platform to measure on and one toolchain to build with,
 * so that no change of machine can pass for a change of commit. */
struct pool_binding {
    const char *pool; /* All else is NULL until the job is bound. */
    const struct doc *recipe;
    const char *os, *platform, *bench_pool;
    const char *build_pool, *build_platform, *toolchain;
    const char *with;        /* The blob of its pinned files, or NULL. */
    const char *environment; /* A hash of the user's variables, where they reach the build. */
    const char *family;      /* See pool_binding_family. */
};

/* A hash of all that could change a build's output, except for its commit. */
struct hash pool_binding_family(const struct pool_binding *binding, const struct job_pins *pins);

/* Jobs share the builds that have the same key. */
struct hash pool_binding_build_key(const struct pool_binding *binding,
                                   const struct build_ref *build);

/* The members borrow from `stored`. Workers share that, so a change replaces it and all of them. */
struct job_spec {
    int64_t id, seed, began_ms;
    struct request request;
    const struct doc *project; /* Its recipe, in a lab. */
    struct pool_binding *pools;
    size_t pool_count;
    bool pinned, bound;
    struct job_pins pins;
    const struct doc *pinned_files; /* By pool and OS: {blob} or {error}. */
    double budget_seconds;          /* Replaces the request's, if above 0. */
    double written_off_seconds;     /* Machine time from before the job was bound anew. */
    const char *warning;            /* For the report; or NULL. */
    /* The job had ended with this report, and runs again only to explain it; or NULL. */
    const struct doc *explained;
    int64_t explanations; /* How often that has been asked for. */
    struct doc *stored;
};

struct job_spec job_spec_decode(const struct doc *stored); /* Shares it. */

/* The stored form of a job that has no number yet, which the caller frees. `project` may be NULL.
 */
struct doc *job_spec_draft(const struct doc *request, const struct doc *project,
                           const struct doc *pools, int64_t seed);
void job_spec_number(struct doc *draft, int64_t id, int64_t began_ms);

void job_spec_clear(struct job_spec *spec);

const struct pool_binding *job_spec_binding(const struct job_spec *spec, const char *pool);

void job_spec_pin(struct job_spec *spec, const struct doc *pins, const struct doc *pinned_files);
void job_spec_bind(struct job_spec *spec, const struct pool_binding *bindings); /* For each pool. */
void job_spec_unbind(struct job_spec *spec, double written_off_seconds);
void job_spec_set_budget(struct job_spec *spec, double seconds);
void job_spec_set_explained(struct job_spec *spec, const struct doc *report); /* Or NULL. */

enum job_status {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_FOUND,
    JOB_NOT_REPRODUCED,
    JOB_INCONCLUSIVE,
    JOB_COMPARED,
    JOB_CHECKED,
    JOB_MEASURED,
    JOB_FAILED,
    JOB_CANCELLED,
};

const char *job_status_name(enum job_status status);
enum job_status job_status_of(const struct doc *record_or_report);

/* Change the numbers and flags directly; job_record_encode writes them. */
struct job_record {
    enum job_kind kind;
    enum job_status status;
    const char *team, *user;
    bool automatic; /* Nobody is waiting for it. */
    bool raised;    /* By an admin. */
    bool paused;
    int64_t submitted, started; /* Seconds since 1970; 0 if not yet. */
    int64_t revision;           /* Counts its changes. */
    int64_t builds, runs;       /* What it has cost. */
    double machine_seconds;
    double fraction_done;
    struct doc *stored; /* Also holds what is only shown. NULL if there is no such job. */
};

struct job_record job_record_new(const struct job_spec *spec, const char *team, const char *user,
                                 bool automatic);
struct job_record job_record_take(struct doc *stored); /* Which may be NULL. */
void job_record_clear(struct job_record *record);

/* Brings `stored` up to date, and lends it. */
const struct doc *job_record_encode(struct job_record *record);

void job_record_set_pins(struct job_record *record, const struct job_pins *pins);
void job_record_set_progress(struct job_record *record, const struct job_progress *progress);
void job_record_set_canceller(struct job_record *record, const char *user);

/* Takes the status, the verdict and the first culprits from the report. */
void job_record_conclude(struct job_record *record, const struct doc *report, int64_t now_seconds);
/* Undoes a pause or an end. */
void job_record_reopen(struct job_record *record);

#endif
