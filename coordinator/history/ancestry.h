/* Paths through the commit graph. They follow parents, and no date can change whether one is found:
 * git's own `A..B` trusts dates, and is wrong where clocks were. */
#ifndef COORDINATOR_HISTORY_ANCESTRY_H
#define COORDINATOR_HISTORY_ANCESTRY_H

#include "coordinator/history/repo.h"

enum {
    ANCESTRY_MAX_COMMITS = 1000000 /* On one line, beyond its base. */
};

struct trail_step {
    git_oid commit;
    unsigned parent_count;
    unsigned parent; /* Which of its parents the step before it is. */
};

/* Commits in order, oldest first, each a child of the one before it. */
struct trail {
    struct trail_step *steps;
    size_t count;
    size_t capacity;
    bool cut_off;       /* A parent was missing, as in a shallow clone. */
    struct error fault; /* Why a parent that is there could not be read. */
};

void trail_clear(struct trail *trail);

/* An ERROR_INPUT if it has more than `limit` commits beyond its first. */
bool trail_check_length(const struct trail *trail, size_t limit, struct error *error);

/* A trail is a path through the graph. This finds the one from `base` to `tip` that keeps to first
 * parents for as long as it can; without a base, from the root of the first-parent line. False if
 * there is none. */
bool ancestry_trace(git_repository *repository, const git_oid *base, const git_oid *tip,
                    struct trail *trail);

/* As ancestry_trace, with an ERROR_INPUT that says what to do where the two make no range. The
 * names are those that the user gave. */
struct range_ends {
    git_oid baseline, compare;
    const char *baseline_name, *compare_name;
};

__attribute__((nonnull)) bool ancestry_trace_range(git_repository *repository,
                                                   const struct range_ends *ends,
                                                   struct trail *trail, struct error *error);

/* Moves the baseline to the merge base of the two ends. Unless `any_pair`, a reversed range is
 * left as it is, to be refused as reversed and not as empty. */
bool ancestry_start_at_merge_base(git_repository *repository, struct range_ends *ends,
                                  bool any_pair, struct error *error);

/* Adds to `bringers` each commit of the trail that is in `wanted` or merged a commit that is. It
 * trusts dates, so use the result only as a hint. */
void ancestry_find_bringers(git_repository *repository, const struct trail *trail,
                            const git_oid *wanted, size_t wanted_count, struct oid_set *bringers);

#endif
