#include "coordinator/history/ancestry.h"

#include <stdint.h>

#include "common/memory.h"

enum {
    SKEW_SECONDS = 7 * 24 * 3600, /* The largest error that we expect in a commit's date. */
    /* How long a commit is expected to wait for its merge. */
    BRANCH_LIFE_SECONDS = 180 * 24 * 3600,
};

struct descent {
    git_repository *repository;
    const git_oid *base;
    int64_t horizon; /* Side branches older than this are not entered. */
    struct oid_set seen;
    struct trail *trail; /* The stack, newest first. */
};

void trail_clear(struct trail *trail)
{
    free(trail->steps);
    *trail = (struct trail){0};
}

bool trail_check_length(const struct trail *trail, size_t limit, struct error *error)
{
    return trail->count <= limit + 1 ||
           error_set(error, ERROR_INPUT,
                     "there are %zu commits in a row to search, and the limit is %zu; take a "
                     "shorter range, such as %.12s..%.12s",
                     trail->count - 1, limit,
                     repo_id(&trail->steps[trail->count - 1 - limit].commit).hex,
                     repo_id(&trail->steps[trail->count - 1].commit).hex);
}

static void note_unread(struct trail *trail, const git_oid *commit, int result)
{
    if (result == GIT_ENOTFOUND) {
        trail->cut_off = true;
    } else if (!repo_ok(result, "read it", &trail->fault)) {
        error_prefix(&trail->fault, "the history passes through %.12s", repo_id(commit).hex);
    }
}

static int64_t time_of(git_repository *repository, const git_oid *oid)
{
    git_commit *commit = NULL;
    int64_t time = git_commit_lookup(&commit, repository, oid) == 0 ? git_commit_time(commit) : 0;
    git_commit_free(commit);
    return time;
}

/* Follows first parents from `next`, and tells whether they lead to the base. */
static bool descend(struct descent *descent, git_oid next, int64_t horizon)
{
    struct trail *trail = descent->trail;
    while (oid_set_add(&descent->seen, &next)) {
        git_commit *commit = NULL;
        int result = git_commit_lookup(&commit, descent->repository, &next);
        if (result != 0) {
            note_unread(trail, &next, result);
            return false;
        }
        unsigned parents = git_commit_parentcount(commit);
        bool arrived = descent->base ? git_oid_equal(&next, descent->base) : parents == 0;
        bool goes_on = !arrived && parents > 0 && git_commit_time(commit) >= horizon;
        if (arrived || goes_on) {
            *MEMORY_APPEND(trail->steps, trail->count, trail->capacity) =
                (struct trail_step){.commit = next, .parent_count = parents};
        }
        if (goes_on) {
            next = *git_commit_parent_id(commit, 0);
        }
        git_commit_free(commit);
        if (!goes_on) {
            return arrived;
        }
    }
    return false;
}

/* Backs up to the oldest merge with a parent that has not been tried. */
static bool next_side(struct descent *descent, git_oid *side)
{
    struct trail *trail = descent->trail;
    for (; trail->count > 0; trail->count--) {
        struct trail_step *step = &trail->steps[trail->count - 1];
        git_commit *merge = NULL;
        if (++step->parent < step->parent_count &&
            git_commit_lookup(&merge, descent->repository, &step->commit) == 0) {
            *side = *git_commit_parent_id(merge, step->parent);
            git_commit_free(merge);
            return true;
        }
    }
    return false;
}

static bool search_depth_first(struct descent descent, const git_oid *tip)
{
    bool found = descend(&descent, *tip, INT64_MIN);
    for (git_oid side; !found && next_side(&descent, &side);) {
        found = descend(&descent, side, descent.horizon);
    }
    oid_set_clear(&descent.seen);
    return found;
}

/* Dates only order the walk for a merge base; they do not change its answer. libgit2 gives up, and
 * leaks, at a commit that it cannot read. */
static bool is_surely_no_ancestor(const struct descent *descent, const git_oid *tip)
{
    git_oid fork;
    return descent->base && !descent->trail->cut_off && descent->trail->fault.kind == ERROR_NONE &&
           git_merge_base(&fork, descent->repository, descent->base, tip) == 0 &&
           !git_oid_equal(&fork, descent->base);
}

bool ancestry_trace(git_repository *repository, const git_oid *base, const git_oid *tip,
                    struct trail *trail)
{
    struct descent whole = {repository, base, INT64_MIN, {0}, trail};
    struct descent recent = whole;
    recent.horizon = base ? time_of(repository, base) - SKEW_SECONDS : INT64_MIN;
    /* The first walk skips branches whose dates are old. If it fails, a second walk ignores dates.
     */
    if (!search_depth_first(recent, tip) &&
        (is_surely_no_ancestor(&whole, tip) || !search_depth_first(whole, tip))) {
        return false;
    }
    for (size_t low = 0, high = trail->count - 1; low < high; low++, high--) {
        struct trail_step step = trail->steps[low];
        trail->steps[low] = trail->steps[high];
        trail->steps[high] = step;
    }
    return true;
}

static bool refuse_unjoined(git_repository *repository, const struct range_ends *ends, bool cut_off,
                            struct error *error)
{
    if (cut_off || git_repository_is_shallow(repository) == 1) {
        return error_set(error, ERROR_INPUT,
                         "this is a shallow clone, which lacks the history between %s and %s; "
                         "run `git fetch --unshallow` in it",
                         ends->baseline_name, ends->compare_name);
    }
    return error_set(error, ERROR_INPUT,
                     "%s and %s are unrelated: they share no history, so there is nothing between "
                     "them; check both names, or measure the two with `culprit compare %s %s`",
                     ends->baseline_name, ends->compare_name, ends->baseline_name,
                     ends->compare_name);
}

static bool refuse_range(git_repository *repository, const struct range_ends *ends, bool cut_off,
                         struct error *error)
{
    const char *baseline = ends->baseline_name;
    const char *compare = ends->compare_name;
    git_oid fork;
    bool joined =
        !cut_off && git_merge_base(&fork, repository, &ends->baseline, &ends->compare) == 0;
    struct trail backwards = {.cut_off = cut_off};
    bool reversed = joined
                        ? git_oid_equal(&fork, &ends->compare)
                        : ancestry_trace(repository, &ends->compare, &ends->baseline, &backwards);
    cut_off = backwards.cut_off;
    trail_clear(&backwards);
    if (reversed) {
        return error_set(
            error, ERROR_INPUT,
            "the range is reversed: %s comes after %s; give the older one first, as in "
            "`%s..%s`, and add --improvements to find what made it better",
            baseline, compare, compare, baseline);
    }
    if (cut_off || !joined) {
        return refuse_unjoined(repository, ends, cut_off, error);
    }
    return error_set(error, ERROR_INPUT,
                     "%s is not an ancestor of %s: they parted at %.12s; write `%s...%s` to start "
                     "from there, or measure the two with `culprit compare %s %s`",
                     baseline, compare, repo_id(&fork).hex, baseline, compare, baseline, compare);
}

bool ancestry_trace_range(git_repository *repository, const struct range_ends *ends,
                          struct trail *trail, struct error *error)
{
    if (git_oid_equal(&ends->baseline, &ends->compare)) {
        return error_set(error, ERROR_INPUT,
                         "the range is empty: it starts (%s) and ends (%s) at the same commit, "
                         "%.12s; give an older baseline, from when the benchmark was still good",
                         ends->baseline_name, ends->compare_name, repo_id(&ends->compare).hex);
    }
    if (ancestry_trace(repository, &ends->baseline, &ends->compare, trail)) {
        return trail_check_length(trail, ANCESTRY_MAX_COMMITS, error);
    }
    if (trail->fault.kind != ERROR_NONE) {
        *error = trail->fault;
        return false;
    }
    return refuse_range(repository, ends, trail->cut_off, error);
}

bool ancestry_start_at_merge_base(git_repository *repository, struct range_ends *ends,
                                  bool any_pair, struct error *error)
{
    git_oid fork;
    if (git_merge_base(&fork, repository, &ends->baseline, &ends->compare) != 0) {
        return refuse_unjoined(repository, ends, false, error);
    }
    if (any_pair || !git_oid_equal(&fork, &ends->compare)) {
        ends->baseline = fork;
    }
    return true;
}

/* Visits the ancestors of `start` that are new to `seen`; tells whether one of them is wanted. */
static bool sweep(git_repository *repository, const git_oid *start, int64_t horizon,
                  const struct oid_set *wanted, struct oid_set *seen)
{
    git_oid *stack = NULL;
    size_t count = 0;
    size_t capacity = 0;
    bool found = false;
    *MEMORY_APPEND(stack, count, capacity) = *start;
    while (count > 0) {
        git_oid next = stack[--count];
        git_commit *commit = NULL;
        if (!oid_set_add(seen, &next) || git_commit_lookup(&commit, repository, &next) != 0) {
            continue;
        }
        found |= oid_set_has(wanted, &next);
        unsigned parents = git_commit_time(commit) >= horizon ? git_commit_parentcount(commit) : 0;
        for (unsigned i = 0; i < parents; i++) {
            *MEMORY_APPEND(stack, count, capacity) = *git_commit_parent_id(commit, i);
        }
        git_commit_free(commit);
    }
    free(stack);
    return found;
}

void ancestry_find_bringers(git_repository *repository, const struct trail *trail,
                            const git_oid *wanted, size_t wanted_count, struct oid_set *bringers)
{
    if (wanted_count == 0) {
        return;
    }
    int64_t too_old = time_of(repository, &trail->steps[0].commit) - BRANCH_LIFE_SECONDS;
    int64_t horizon = INT64_MAX;
    struct oid_set plausible = {0};
    for (size_t i = 0; i < wanted_count; i++) {
        int64_t time = time_of(repository, &wanted[i]);
        if (time > 0 && time >= too_old) {
            oid_set_add(&plausible, &wanted[i]);
            horizon = time - SKEW_SECONDS < horizon ? time - SKEW_SECONDS : horizon;
        }
    }
    struct oid_set seen = {0};
    for (size_t i = 0; plausible.count > 0 && i < trail->count; i++) {
        const git_oid *commit = &trail->steps[i].commit;
        if (sweep(repository, commit, horizon, &plausible, &seen) && i > 0) {
            oid_set_add(bringers, commit);
        }
    }
    oid_set_clear(&seen);
    oid_set_clear(&plausible);
}
