/* Adds wishes, as plan.h describes them, to a turn. */
#ifndef COORDINATOR_PLAN_WISH_H
#define COORDINATOR_PLAN_WISH_H

#include "coordinator/plan/turn.h"

/* Wishes for a build of the commit unless one is under way. If it has been built or has failed
 * before, this is its next copy, from the same builder. */
void wish_build(struct turn *turn, struct notebook *notebook, const char *commit, bool clean);

/* The same, for a build with which the job starts over. */
void wish_restart(struct turn *turn, struct notebook *notebook, const char *commit, bool clean);

/* Whether a build of the commit was wished for in an earlier turn, and is not yet answered. */
bool wish_build_is_pending(const struct turn *turn, const struct notebook *notebook,
                           const char *commit);

/* Whether the commit has a clean build. If not, and it can, one is on its way. */
bool wish_have_built(struct turn *turn, struct notebook *notebook, const char *commit);

/* Wishes for a clean build that matches that of `model`, which may be NULL. */
void wish_clean_build_like(struct turn *turn, struct notebook *notebook, const char *commit,
                           const struct standing *model);

/* Whether two commits have clean builds that may be compared: see standing_builds_match. If not,
 * and they can, one is on its way. */
bool wish_have_matching(struct turn *turn, struct notebook *notebook, const char *one,
                        const char *other);

struct block_wish {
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

void wish_block(struct turn *turn, struct notebook *notebook, const struct block_wish *block);

/* Whether a block with this purpose is under way on the pool. */
bool wish_block_is_pending(const struct turn *turn, const struct notebook *notebook,
                           enum purpose purpose);

/* Wishes for the diagnosis unless it is under way. */
void wish_diagnosis(struct turn *turn, struct notebook *notebook, const char *commit,
                    const struct doc *benchmarks);

#endif
