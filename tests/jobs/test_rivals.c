/* Builds and launches whose numbers are not about the commit. No innocent commit may be named, and
 * no regression ruled out. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "tests/jobs/rehearsal.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

static const struct doc *find_the_culprit(struct rehearsal *rehearsal)
{
    const struct doc *report = rehearse(rehearsal);
    assert_found(report, repository_id(rehearsal->repository, REHEARSAL_CULPRIT));
    return report;
}

static void assert_blames_nobody(const struct doc *report)
{
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        ck_assert_msg(!doc_get(culprit, "commit"), "%s", json_text(report));
    }
    ck_assert_msg(!doc_get(report, "error"), "%s", json_text(report));
}

static size_t count_builds_of(const struct rehearsal *rehearsal, int commit)
{
    size_t count = 0;
    DOC_EACH (task_spec, rehearsal->task_specs) {
        count += doc_text_is(task_spec, "commit", repository_id(rehearsal->repository, commit));
    }
    return count;
}

static void no_step(struct rehearsed_launch *launch)
{
    launch->values[0] = 100;
}

/* A parameter of the function that a test gives its rehearsal. */
static int chosen;

/* Builds */

TEST(halving_needs_no_rebuild_and_says_what_it_checked)
{
    struct rehearsal rehearsal = {.noise = 0.01};
    ASSERT_CONTAINS(json_text(doc_get(find_the_culprit(&rehearsal), "checked")),
                    "not an odd build");
    ck_assert_uint_le(rehearsal_count_builds(&rehearsal), 9);
}

static void change_the_tool(struct rehearsed_build *build)
{
    build->factor = build->serial >= chosen ? 1.4 : 1;
}

TEST_ROUNDS(a_tool_that_changes_during_the_job_is_not_blamed_on_a_commit, 12)
{
    chosen = 1 + _i / 2;
    find_the_culprit(
        &(struct rehearsal){.build = change_the_tool, .noise = 0.01, .restarts = _i % 2});
    assert_blames_nobody(rehearse(&(struct rehearsal){
        .build = change_the_tool, .launch = no_step, .noise = 0.01, .restarts = _i % 2}));
}

static void hide_the_step(struct rehearsed_build *build)
{
    build->factor = build->commit >= REHEARSAL_CULPRIT ? 1 / 1.5 : 1;
}

TEST(builds_cached_under_another_variable_do_not_hide_a_step)
{
    struct rehearsal rehearsal = {.build = hide_the_step, .noise = 0.01};
    assert_status(rehearse(&rehearsal), "not-reproduced");
    rehearsal_begin_next_job(&rehearsal);
    rehearsal.build = NULL;
    find_the_culprit(&rehearsal);
}

static void slow_down_one_build(struct rehearsed_build *build)
{
    build->factor = build->serial == chosen ? 1.3 : 1;
}

TEST_ROUNDS(one_odd_build_neither_blames_nor_hides, 7)
{
    chosen = _i;
    assert_blames_nobody(rehearse(
        &(struct rehearsal){.build = slow_down_one_build, .launch = no_step, .noise = 0.01}));
    find_the_culprit(&(struct rehearsal){.build = slow_down_one_build, .noise = 0.01});
}

static void scatter(struct rehearsed_build *build)
{
    build->factor = 0.95 + 0.1 * random_unit(build->random);
}

TEST(builds_that_all_differ_blame_nobody_in_a_short_range)
{
    enum {
        JOBS = 40
    };
    struct repository *repository = repository_with_step("short", 6, 3);
    int wrong = 0;
    for (int seed = 0; seed < JOBS; seed++) {
        const struct doc *report = rehearse(&(struct rehearsal){.repository = repository,
                                                                .commits = 6,
                                                                .build = scatter,
                                                                .launch = no_step,
                                                                .noise = 0.01,
                                                                .random = {seed}});
        wrong += doc_text_is(report, "status", "found");
    }
    ck_assert_int_le(wrong, 1);
}

static void stay_stale(struct rehearsed_build *build)
{
    if (!build->clean) {
        hide_the_step(build);
    }
}

TEST(stale_incremental_builds_do_not_hide_a_step)
{
    find_the_culprit(
        &(struct rehearsal){.recipe = "{'incremental': true}", .build = stay_stale, .noise = 0.01});
}

static void fail_once(struct rehearsed_build *build)
{
    build->broken = build->commit == chosen && build->copy == 0;
}

static const int UNLUCKY[] = {1, REHEARSAL_CULPRIT - 1, REHEARSAL_CULPRIT, REHEARSAL_COMMITS};

TEST_ROUNDS(a_build_that_failed_once_decides_nothing, 2 * COUNT_OF(UNLUCKY))
{
    chosen = UNLUCKY[_i / 2];
    struct rehearsal rehearsal = {.build = fail_once, .restarts = _i % 2};
    ck_assert_uint_eq(doc_count(doc_get(find_the_culprit(&rehearsal), "unbuildable")), 0);
}

TEST_ROUNDS(an_end_that_failed_once_fails_no_other_kind_of_job, 2)
{
    chosen = 1;
    struct rehearsal rehearsal = {.kind = _i ? "check" : "compare", .build = fail_once};
    assert_status(rehearse(&rehearsal), _i ? "checked" : "compared");
}

static void fail_in_an_outage(struct rehearsed_build *build)
{
    build->broken = build->commit > 1 && build->commit < REHEARSAL_COMMITS && build->copy == 0 &&
                    abs(build->commit - REHEARSAL_CULPRIT) < 5;
}

TEST_ROUNDS(a_stretch_that_failed_once_is_searched_again, 2)
{
    find_the_culprit(&(struct rehearsal){.build = fail_in_an_outage, .width = _i ? 3 : 1});
}

static void fail_far_from_the_step(struct rehearsed_build *build)
{
    build->broken = build->commit >= 20 && build->commit <= 26;
}

TEST(a_failure_that_decides_nothing_is_not_tried_again)
{
    struct rehearsal rehearsal = {.build = fail_far_from_the_step};
    ck_assert_uint_gt(doc_count(doc_get(find_the_culprit(&rehearsal), "unbuildable")), 0);
    for (int commit = 20; commit <= 26; commit++) {
        ck_assert_uint_le(count_builds_of(&rehearsal, commit), 1);
    }
}

static void fail_all_rebuilds(struct rehearsed_build *build)
{
    build->broken = build->copy > 0;
}

static void step_at_2(struct rehearsed_launch *launch)
{
    launch->values[0] = launch->commit >= 2 ? 150 : 100;
}

TEST(a_step_whose_sides_no_longer_build_is_not_confirmed)
{
    const struct doc *report = rehearse(&(struct rehearsal){
        .repository = repository_with_step("pair", 2, 2),
        .commits = 2,
        .build = fail_all_rebuilds,
        .launch = step_at_2,
    });
    assert_blames_nobody(report);
    const struct doc *culprit = doc_at(doc_get(report, "culprits"), 0);
    ck_assert_pstr_eq(doc_text(culprit, "reason"), "unbuildable");
    ASSERT_CONTAINS(doc_text(culprit, "explanation"), "no longer builds");
}

/* Launches */

static bool is_hit(const struct rehearsed_launch *launch, double share)
{
    return launch->commit >= REHEARSAL_CULPRIT && random_unit(launch->random) < share;
}

static void hang_sometimes(struct rehearsed_launch *launch)
{
    launch->values[0] = 100;
    launch->status = is_hit(launch, chosen / 100.0) ? "timeout" : "ok";
}

TEST_ROUNDS(launches_that_hang_only_sometimes_lead_to_their_commit, 6)
{
    chosen = _i % 2 ? 70 : 40;
    const struct doc *report = find_the_culprit(
        &(struct rehearsal){.launch = hang_sometimes, .noise = 0.01, .random = {_i}});
    ASSERT_CONTAINS(doc_text(report, "verdict"), "time out");
    const struct doc *effect =
        doc_at(doc_get(doc_at(doc_get(report, "culprits"), 0), "effects"), 0);
    ck_assert_double_eq(doc_number(effect, "slow_before", 1), 0);
    ck_assert_double_gt(doc_number(effect, "slow_after", 0), 0.1);
}

static void slow_down_one_in_five(struct rehearsed_launch *launch)
{
    launch->values[0] = is_hit(launch, 0.2) ? 300 : 100;
}

TEST_ROUNDS(one_slow_launch_in_five_is_found_with_its_share, 4)
{
    const struct doc *report = find_the_culprit(&(struct rehearsal){.options = "{'expect': 0.3}",
                                                                    .launch = slow_down_one_in_five,
                                                                    .noise = 0.01,
                                                                    .random = {_i}});
    const struct doc *culprit = doc_at(doc_get(report, "culprits"), 0);
    ck_assert_double_gt(doc_number(doc_at(doc_get(culprit, "effects"), 0), "slow_after", 0), 0.05);
    ASSERT_CONTAINS(doc_text(culprit, "explanation"), "% of launches");
}

static void count_one_more_sometimes(struct rehearsed_launch *launch)
{
    launch->values[0] = 1 + is_hit(launch, 0.2);
}

TEST_ROUNDS(a_count_that_is_sometimes_higher_is_found, 4)
{
    find_the_culprit(&(struct rehearsal){
        .options = "{'expect': 0.15}", .launch = count_one_more_sometimes, .random = {_i}});
}

TEST(exact_counts_give_no_finer_bound_than_their_last_digit)
{
    const struct doc *report = rehearse(&(struct rehearsal){.launch = no_step});
    assert_status(report, "not-reproduced");
    ck_assert_double_ge(doc_number(doc_at(doc_get(report, "benchmarks"), 0), "ruled_out", 0), 1e-3);
    ASSERT_CONTAINS(json_text(doc_get(report, "checked")), "mean");
}

static void lose_the_benchmark(struct rehearsed_launch *launch)
{
    if (abs(launch->commit - REHEARSAL_CULPRIT) < 2) {
        launch->values[0] = NAN;
        launch->values[2] = chosen ? NAN : 100;
    }
}

TEST_ROUNDS(commits_without_the_benchmark_are_not_said_to_be_broken, 2)
{
    chosen = _i;
    const struct doc *report = rehearse(&(struct rehearsal){.launch = lose_the_benchmark});
    ASSERT_CONTAINS(json_text(doc_get(report, "culprits")), "give no value");
    ASSERT_CONTAINS(json_text(doc_get(report, "advice")), "--with");
}

/* Machines */

static void show_on_some_hosts(struct rehearsed_launch *launch)
{
    launch->values[0] = chosen >> launch->host & 1 ? launch->values[0] : 100;
}

static const int SHOWING[] = {0xc, 0x8, 0x6};

TEST_ROUNDS(a_step_on_some_of_a_pools_hosts_is_found_there, COUNT_OF(SHOWING))
{
    chosen = SHOWING[_i];
    const struct doc *report = find_the_culprit(
        &(struct rehearsal){.hosts = 4, .launch = show_on_some_hosts, .noise = 0.01});
    ck_assert_uint_eq(doc_count(doc_get(report, "hosts")), 4);
    DOC_EACH (host, doc_get(report, "hosts")) {
        ck_assert_int_eq(doc_flag(host, "shows"), chosen >> (doc_text(host, "host")[1] - '0') & 1);
    }
    ASSERT_CONTAINS(json_text(doc_get(report, "advice")), "and not on h0");
}

TEST(nothing_is_ruled_out_before_each_host_was_tried)
{
    const struct doc *report =
        rehearse(&(struct rehearsal){.hosts = 3, .launch = no_step, .noise = 0.01});
    assert_status(report, "not-reproduced");
    ASSERT_CONTAINS(json_text(doc_get(report, "checked")), "none of the 3 machines");
}

/* The headline */

static void break_then_fix_then_slow_down(struct rehearsed_launch *launch)
{
    int commit = launch->commit;
    launch->values[0] = commit >= 12 && commit < 23 ? 1 : commit >= 30 ? 120 : 100;
}

TEST(a_commit_that_only_fixed_the_benchmark_is_not_the_headline)
{
    struct rehearsal rehearsal = {.launch = break_then_fix_then_slow_down, .noise = 0.01};
    const struct doc *culprits = doc_get(rehearse(&rehearsal), "culprits");
    ck_assert_pstr_eq(doc_text(doc_at(culprits, 0), "commit"),
                      repository_id(rehearsal.repository, 30));
    ASSERT_CONTAINS(json_text(culprits), "\"undoes\"");
    ASSERT_CONTAINS(json_text(culprits), "only takes back");
}

enum {
    REVERTED = 6,
    REVERT = 24,
    LANDED_AGAIN = 27
};

static void revert_then_land_again(struct rehearsed_launch *launch)
{
    int commit = launch->commit;
    launch->values[0] =
        (commit >= REVERTED && commit < REVERT) || commit >= LANDED_AGAIN ? 120 : 100;
}

TEST(a_commit_that_was_reverted_since_is_not_the_headline)
{
    struct repository *repository = repository_new("reverted");
    repository_write(repository, "cost", "100");
    repository_add_notes(repository, REVERTED - 2);
    repository_write(repository, "cost", "120");
    repository_add_notes(repository, REVERT - REVERTED - 1);
    repository_write(repository, "cost", "100");
    repository_add_notes(repository, LANDED_AGAIN - REVERT - 1);
    repository_write(repository, "cost", "120");
    repository_add_notes(repository, REHEARSAL_COMMITS - LANDED_AGAIN);
    repository_finish(repository);
    const struct doc *report = rehearse(&(struct rehearsal){
        .repository = repository, .launch = revert_then_land_again, .noise = 0.01});
    const struct doc *culprits = doc_get(report, "culprits");
    ck_assert_pstr_eq(doc_text(doc_at(culprits, 0), "commit"),
                      repository_id(repository, LANDED_AGAIN));
    ASSERT_CONTAINS(doc_text(report, "verdict"), " made parse ");
    ASSERT_CONTAINS(json_text(culprits), "\"undone_by\"");
}
