/* A turn is one call of plan_next: the job as it stands, and the answer that is being put together.
 * Each kind of job has a planner, which either asks for tasks or concludes. */
#ifndef COORDINATOR_JOBS_TURN_H
#define COORDINATOR_JOBS_TURN_H

#include "coordinator/jobs/measurements.h"
#include "coordinator/model/job.h"
#include "coordinator/report/conclusion.h"

/* What lasts from turn to turn, whatever the job's kind. */
struct planned_job {
    struct job_spec spec;
    struct history *history;
    struct measurements *pools; /* Only a comparison has more than one. */
    size_t pool_count;
    /* For a bisect with prebuilt builds: what is known of those. Otherwise NULL. */
    struct measurements *prebuilt;
    const struct table *only;   /* If not NULL, the range holds only these commits. */
    const struct table *likely; /* If not NULL, all its other commits are tried last. */
    size_t suspects;            /* How many it has been told of. */
};

struct turn {
    struct planned_job *job;
    const struct plan_input *input;
    size_t width;          /* At least 1. */
    double budget_seconds; /* 0: the default. */
    struct plan_output *output;
    struct conclusion conclusion; /* Once it has a report, the job is over. */
};

/* A kind of job. plan.c has the table of them. */
struct job_planner {
    size_t state_bytes; /* Of what it keeps between turns, which starts zeroed. */
    void (*clear)(void *state);
    void (*decide)(void *state, struct turn *turn);
};

extern const struct job_planner BISECT_PLANNER, COMPARE_PLANNER, CHECK_PLANNER, MEASURE_PLANNER;
extern const struct job_planner PREBUILT_PLANNER; /* A bisect among prebuilt builds first. */
extern const struct job_planner EXPLAIN_PLANNER;  /* For a job of any kind that has ended. */

/* Whether a budget was given, and is spent. */
bool turn_is_over_budget(const struct turn *turn);

/* The range's first-parent line, borrowed from the history. If there is none, the job fails. */
bool turn_range(struct turn *turn, struct search_line *line);

/* Asks for a build of the commit unless one is under way. If it has been built or has failed
 * before, this is its next copy, from the same builder. With `restart`, the job starts over with
 * it. */
void turn_build(struct turn *turn, struct measurements *pool, const char *commit, bool clean,
                bool restart);

/* Asks for a clean build that matches that of `model`, which may be NULL. */
void turn_build_like(struct turn *turn, struct measurements *pool, const char *commit,
                     const struct commit_state *model);

/* Whether a build of the commit was asked for in an earlier turn, and is not yet answered. */
bool turn_is_building(const struct turn *turn, const struct measurements *pool, const char *commit);

/* Whether the commit has a clean build. If not, and it can have one, that is under way. */
bool turn_ensure_built(struct turn *turn, struct measurements *pool, const char *commit);

/* The same for two commits, whose builds must also match: see builds_match. */
bool turn_ensure_matching(struct turn *turn, struct measurements *pool, const char *one,
                          const char *other);

struct block_request {
    const char *const *commits; /* One for each launch, which runs its newest build. */
    size_t launch_count;
    bool clean;               /* Otherwise any build will do. */
    const size_t *benchmarks; /* Their numbers; none means all. */
    size_t benchmark_count;
    enum task_purpose purpose;
    int64_t tag;
    enum task_placement placement;
    const char *const *hosts;
    size_t host_count;
};

void turn_measure(struct turn *turn, struct measurements *pool, const struct block_request *block);

/* How many blocks with this purpose are under way on the pool; with `host`, only those that would
 * rather run there. Unless it is NULL, `launches` gets theirs added. */
size_t turn_count_blocks(const struct turn *turn, const struct measurements *pool,
                         enum task_purpose purpose, const char *host, size_t *launches);

/* Withdraws a pending task, or all such blocks. */
void turn_cancel(struct turn *turn, const struct task_spec *task);
void turn_cancel_blocks(struct turn *turn, const struct measurements *pool,
                        enum task_purpose purpose);

/* Asks which commits have prebuilt builds, unless that is under way. */
void turn_list(struct turn *turn, const struct measurements *pool);

/* Asks for the diagnosis of a commit that is built, unless it is under way. */
void turn_diagnose(struct turn *turn, struct measurements *pool, const char *commit,
                   const struct doc *benchmarks);

/* Asks for profiles of two commits that are built, unless those with this tag are under way. */
void turn_profile(struct turn *turn, struct measurements *pool, const char *const commits[2],
                  size_t benchmark, int64_t tag, const struct profile_terms *terms);

/* Whether both ends can be measured, as far as is known. If not, the job has failed. `tolerated` is
 * a failure that the compare may have; with FAILURE_NO_VALUES, either end may. */
bool turn_check_ends(struct turn *turn, const struct measurements *pool,
                     enum failure_kind tolerated);

/* For the report. Release them with pool_facts_clear. */
struct pool_facts turn_pool_facts(const struct turn *turn, const struct measurements *pool);
void pool_facts_clear(struct pool_facts *facts);

#endif
