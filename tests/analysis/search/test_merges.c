#include "common/memory.h"
#include "tests/analysis/search/expect.h"
#include "tests/support/test.h"

#define MERGE 120
#define SIDE 20

/* A merge that slows the range by 20 %, and brings in commits that start from `base`. */
static size_t slow_merge(struct trial *trial, uint64_t seed, size_t base)
{
    expect_quiet_world(trial, seed);
    world_slow(&trial->world, MERGE, 200, 0.2);
    return world_add_side(&trial->world, MERGE, base, SIDE);
}

TEST_ROUNDS(nested_merges_are_followed_down_to_the_commit, 5)
{
    struct trial trial;
    size_t side = slow_merge(&trial, _i, 100);
    size_t inner = world_add_side(&trial.world, side + 9, side + 2, 5);
    world_slow(&trial.world, side + 9, side + SIDE - 1, 0.2);
    world_slow(&trial.world, inner + 3, inner + 4, 0.2);
    const struct search_culprit *culprit = expect_only(&trial, inner + 3);
    ck_assert_uint_eq(culprit->via_count, 2);
    ck_assert_uint_eq(world_commit_of(culprit->via[0]), MERGE);
    ck_assert_uint_eq(world_commit_of(culprit->via[1]), side + 9);

    const struct search_verdict *verdict = search_verdict(trial.search);
    for (size_t i = 0; i < verdict->level_count; i++) {
        const struct search_level *level = &verdict->levels[i];
        size_t commit = world_commit_of(level->commit);
        ck_assert(commit > 200 ? level->position > MERGE - 1 && level->position < MERGE
                               : level->position == commit);
        ck_assert(i == 0 || level[-1].position < level->position);
    }
    trial_clear(&trial);
}

TEST_ROUNDS(a_branch_on_an_old_slow_base_is_judged_against_that_base, 5)
{
    struct trial trial;
    expect_quiet_world(&trial, _i);
    world_slow(&trial.world, 11, 11, 0.5);
    world_slow(&trial.world, MERGE, 200, 0.2);
    size_t side = world_add_side(&trial.world, MERGE, 11, SIDE);
    world_slow(&trial.world, side + 14, side + SIDE - 1, 0.2);
    expect_named(trial_finish(&trial), side + 14);
    trial_clear(&trial);
}

TEST_ROUNDS(a_merge_whose_branch_is_innocent_alone_is_the_culprit, 5)
{
    struct trial trial;
    slow_merge(&trial, _i, 100);
    ck_assert_uint_eq(expect_only(&trial, MERGE)->via_count, 0);
    trial_clear(&trial);
}

TEST(first_parent_stops_at_the_merge)
{
    struct trial trial;
    size_t side = slow_merge(&trial, 1, 100);
    world_slow(&trial.world, side + 4, side + SIDE - 1, 0.2);
    trial.options.first_parent = true;
    expect_only(&trial, MERGE);
    trial_clear(&trial);
}

/* None of it builds, only its start, or only its end. */
TEST_ROUNDS(a_merge_is_not_blamed_for_a_branch_that_cannot_be_measured, 3)
{
    struct trial trial;
    size_t side = slow_merge(&trial, 1, 3);
    world_slow(&trial.world, side + 9, side + SIDE - 1, 0.2);
    for (size_t i = _i == 1 ? 6 : 0; i < (_i == 2 ? 12 : SIDE); i++) {
        trial.world.commits[side + i].broken = true;
    }
    trial.world.commits[3].broken = _i == 2;
    expect_range(&trial, side + 9, SEARCH_REASON_UNUSABLE);
    trial_clear(&trial);
}

TEST_ROUNDS(a_huge_slowdown_that_is_mostly_won_back_shows_each_step, 10)
{
    struct trial trial;
    expect_quiet_world(&trial, _i);
    world_slow(&trial.world, MERGE, 200, 0.1);
    size_t side = world_add_side(&trial.world, MERGE, 100, 50);
    world_slow(&trial.world, side + 3, side + 49, 11);
    world_slow(&trial.world, side + 4, side + 49, -0.5);
    world_slow(&trial.world, side + 5, side + 49, 1.1 / 6 - 1);
    const struct search_verdict *verdict = trial_finish(&trial);
    ck_assert_int_eq(verdict->status, SEARCH_STATUS_FOUND);
    ck_assert_uint_eq(verdict->culprit_count, 3);
    ck_assert_ptr_eq(expect_named(verdict, side + 3), verdict->culprits);
    ck_assert(!expect_named(verdict, side + 4)->sought);
    ck_assert_int_eq(expect_named(verdict, side + 5)->effects->change, SEARCH_CHANGE_IMPROVEMENT);
    ck_assert_double_eq_tol(verdict->benchmarks->ratio, 1.1, 0.05);
    trial_clear(&trial);
}

static const struct {
    size_t undone_at, back_at;
    bool by_rewriting;
} UNDONE[] = {{170, 180, false}, {170, 180, true}, {198, 199, false}};

TEST_ROUNDS(a_regression_that_was_undone_is_not_the_headline, COUNT_OF(UNDONE))
{
    struct trial trial;
    expect_quiet_world(&trial, 1);
    world_slow(&trial.world, 20, UNDONE[_i].undone_at - 1, 0.2);
    world_slow(&trial.world, UNDONE[_i].back_at, 200, 0.2);
    struct world_commit *first = &trial.world.commits[20];
    *(UNDONE[_i].by_rewriting ? &first->rewritten_by : &first->reverted_by) = UNDONE[_i].undone_at;
    const struct search_verdict *verdict = trial_finish(&trial);
    ck_assert_ptr_eq(expect_named(verdict, UNDONE[_i].back_at), verdict->culprits);
    ck_assert_uint_eq(world_commit_of(expect_named(verdict, 20)->undone_by), UNDONE[_i].undone_at);
    trial_clear(&trial);
}

TEST_ROUNDS(rewriting_a_culprits_lines_just_before_a_slow_build_costs_no_build, 2)
{
    double right[2] = {0};
    double builds[2] = {0};
    for (uint64_t seed = 0; seed < 8; seed++) {
        for (size_t edits = 0; edits < COUNT_OF(right); edits++) {
            struct trial trial;
            trial_init(&trial, scenarios_find(_i ? "two-steps" : "layout"), seed);
            for (size_t commit = 1; edits && commit < 200; commit++) {
                trial.world.commits[commit].rewritten_by = commit + 1;
            }
            struct trial_score score = trial_judge(&trial);
            right[edits] += score.right;
            builds[edits] += score.builds;
            trial_clear(&trial);
        }
    }
    ck_assert_double_eq(right[1], right[0]);
    /* Now and then the next slow build is far off. */
    ck_assert_double_le(builds[1], builds[0] + 2);
}

TEST(timeouts_are_followed_into_a_merge_and_around_broken_commits)
{
    struct trial trial;
    size_t side = slow_merge(&trial, 1, 90);
    for (size_t i = 0; i < side + SIDE; i++) {
        trial.world.commits[i].times_out = i >= side + 7 || (i >= MERGE && i < side);
        trial.world.commits[i].broken = i > 95 && i < 105;
    }
    const struct search_culprit *culprit = expect_only(&trial, side + 7);
    ck_assert(culprit->timeouts);
    ck_assert_uint_eq(culprit->via_count, 1);
    ck_assert_double_nan(culprit->effects->ratio);
    trial_clear(&trial);
}
