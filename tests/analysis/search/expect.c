#include "tests/analysis/search/expect.h"

#include <check.h>

void expect_quiet_world(struct trial *trial, uint64_t seed)
{
    trial_init(trial, &(struct scenario){.sigma = 0.02, .unreported = true}, seed);
}

const struct search_culprit *expect_named(const struct search_verdict *verdict, size_t commit)
{
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        if (culprit->reason == SEARCH_REASON_NONE &&
            world_commit_of(culprit->candidates[0]) == commit) {
            ck_assert_uint_eq(culprit->candidate_count, 1);
            return culprit;
        }
    }
    ck_abort_msg("%zu is not among %zu culprits, with status %d", commit, verdict->culprit_count,
                 verdict->status);
    return NULL;
}

const struct search_culprit *expect_only(struct trial *trial, size_t commit)
{
    const struct search_verdict *verdict = trial_finish(trial);
    ck_assert_int_eq(verdict->status, SEARCH_STATUS_FOUND);
    ck_assert_uint_eq(verdict->culprit_count, 1);
    return expect_named(verdict, commit);
}

const struct search_culprit *expect_range(struct trial *trial, size_t commit,
                                          enum search_reason reason)
{
    const struct search_verdict *verdict = trial_finish(trial);
    ck_assert_int_eq(verdict->status, SEARCH_STATUS_NARROWED);
    ck_assert_uint_eq(verdict->culprit_count, 1);
    ck_assert_int_eq(verdict->culprits->reason, reason);
    size_t holds = 0;
    for (size_t i = 0; i < verdict->culprits->candidate_count; i++) {
        holds += world_commit_of(verdict->culprits->candidates[i]) == commit;
    }
    ck_assert_uint_eq(holds, 1);
    return verdict->culprits;
}
