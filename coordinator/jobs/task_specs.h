/* Adds task specs, as plan.h describes them, to a turn. */
#ifndef COORDINATOR_JOBS_TASK_SPECS_H
#define COORDINATOR_JOBS_TASK_SPECS_H

#include "coordinator/jobs/turn.h"

/* Asks for a build of the commit unless one is under way. If it has been built or has failed
 * before, this is its next copy, from the same builder. */
void task_specs_add_build(struct turn *turn, struct measurements *measurements, const char *commit,
                          bool clean);

/* The same, for a build with which the job starts over. */
void task_spec_restart(struct turn *turn, struct measurements *measurements, const char *commit,
                       bool clean);

/* Whether a build of the commit was asked for in an earlier turn, and is not yet answered. */
bool task_specs_build_is_pending(const struct turn *turn, const struct measurements *measurements,
                                 const char *commit);

/* Whether the commit has a clean build. If not, and it can, one is on its way. */
bool task_specs_have_built(struct turn *turn, struct measurements *measurements,
                           const char *commit);

/* Asks for a clean build that matches that of `model`, which may be NULL. */
void task_specs_add_clean_build_like(struct turn *turn, struct measurements *measurements,
                                     const char *commit, const struct commit_state *model);

/* Whether two commits have clean builds that may be compared: see commit_state_builds_match. If
 * not, and they can, one is on its way. */
bool task_specs_have_matching(struct turn *turn, struct measurements *measurements, const char *one,
                              const char *other);

struct block_task_spec {
    const char *const *commits;        /* One for each launch. */
    const struct build *const *builds; /* Likewise; NULL means each commit's newest. */
    size_t launch_count;
    bool clean;               /* Otherwise any build will do. */
    const size_t *benchmarks; /* Their numbers; none means all. */
    size_t benchmark_count;
    enum purpose purpose;
    int64_t tag;
    enum search_placement placement;
    const char *const *hosts;
    size_t host_count;
};

void task_specs_add_block(struct turn *turn, struct measurements *measurements,
                          const struct block_task_spec *block);

/* Whether a block with this purpose is under way on the pool. */
bool task_specs_block_is_pending(const struct turn *turn, const struct measurements *measurements,
                                 enum purpose purpose);

/* Asks for the diagnosis unless it is under way. */
void task_specs_add_diagnosis(struct turn *turn, struct measurements *measurements,
                              const char *commit, const struct doc *benchmarks);

#endif
