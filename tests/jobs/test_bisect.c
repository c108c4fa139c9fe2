#include <math.h>

#include "common/memory.h"
#include "tests/jobs/rehearsal.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

static const struct doc *assert_finds_the_culprit(struct rehearsal *rehearsal)
{
    const struct doc *report = rehearse(rehearsal);
    assert_found(report, repository_id(rehearsal->repository, REHEARSAL_CULPRIT));
    return report;
}

TEST(a_step_is_named_with_its_commit_effect_and_plot)
{
    const struct doc *report = assert_finds_the_culprit(&(struct rehearsal){
        .noise = 0.01, .options = "{'claims': [{'benchmark': 'parse', 'ratio': 1.4}]}"});
    const struct doc *culprit = doc_at(doc_get(report, "culprits"), 0);
    ck_assert_str_eq(doc_text(culprit, "title"), "Slow it down");
    ck_assert_uint_eq(doc_count(doc_get(culprit, "effects")), 1);
    const struct doc *effect = doc_at(doc_get(culprit, "effects"), 0);
    ck_assert_double_eq_tol(doc_number(effect, "ratio", 0), 1.5, 0.1);
    ck_assert_double_eq(doc_number(effect, "alert_ratio", 0), 1.4);
    ck_assert_uint_eq(doc_count(doc_get(report, "benchmarks")), 2);
    ASSERT_CONTAINS(doc_text(report, "verdict"), "% slower.");
    const struct doc *points = doc_get(doc_at(doc_get(report, "levels"), 0), "points");
    const struct doc *last = doc_at(points, doc_count(points) - 1);
    ck_assert_double_eq(doc_number(last, "position", 0), 1);
    ck_assert_double_eq_tol(doc_number(last, "ratio", 0), 1.5, 0.1);
}

TEST(a_restart_at_every_turn_repeats_nothing)
{
    struct rehearsal steady = {.noise = 0.02};
    struct rehearsal restarted = {.noise = 0.02, .restarts = true};
    assert_finds_the_culprit(&steady);
    assert_finds_the_culprit(&restarted);
    ck_assert_uint_eq(rehearsal_count_builds(&restarted), rehearsal_count_builds(&steady));
    size_t observations = doc_count(restarted.observations);
    assert_finds_the_culprit(&restarted);
    ck_assert_uint_eq(doc_count(restarted.observations), observations);
}

TEST(a_suspect_saves_builds_and_an_innocent_one_is_not_blamed)
{
    struct rehearsal blind = {0};
    struct rehearsal told = {.suspect = REHEARSAL_CULPRIT};
    assert_finds_the_culprit(&blind);
    assert_finds_the_culprit(&told);
    ck_assert_uint_lt(rehearsal_count_builds(&told), rehearsal_count_builds(&blind));
    assert_finds_the_culprit(&(struct rehearsal){.suspect = 30, .noise = 0.02});
}

static void step_at_133(struct rehearsed_launch *launch)
{
    launch->values[0] = launch->commit >= 133 ? 150 : 100;
}

TEST(seven_builds_at_once_find_a_step_in_200_commits_within_four_rounds)
{
    struct rehearsal rehearsal = {.commits = 201, .width = 7, .launch = step_at_133};
    const struct doc *report = rehearse(&rehearsal);
    assert_found(report, repository_id(rehearsal.repository, 133));
    size_t rebuilds = 0;
    DOC_EACH (task_spec, rehearsal.task_specs) {
        if (doc_get(task_spec, "copy")) {
            rebuilds++;
        } else if (doc_text_is(task_spec, "kind", "build")) {
            ck_assert_int_le(doc_integer(task_spec, "round", 0), 4);
        }
    }
    ck_assert_uint_le(rebuilds, 2);
}

static void step_at_2(struct rehearsed_launch *launch)
{
    launch->values[0] = launch->commit >= 2 ? 150 : 100;
}

TEST(a_merge_too_deep_to_enter_says_so_and_progress_counts_what_was_entered)
{
    struct repository *repository = repository_new("repo");
    int last = repository_add_notes(repository, 2);
    while (last < 205) {
        last = repository_add(repository, (struct change){.parent = 1, .merged = last});
    }
    repository_finish(repository);
    struct rehearsal rehearsal = {.repository = repository,
                                  .commits = last,
                                  .alike_from = 2,
                                  .launch = step_at_2,
                                  .options = "{'budget_seconds': 100000}"};
    const struct doc *culprit = assert_found(rehearse(&rehearsal), repository_id(repository, 5));
    ASSERT_CONTAINS(doc_text(culprit, "explanation"), "within 200 others");
    ck_assert_uint_eq(rehearsal.progress.candidates, 201);
}

TEST(only_the_selected_benchmarks_are_asked_for)
{
    struct rehearsal rehearsal = {.options = "{'benchmarks': ['pa*', 'gone']}"};
    const struct doc *report = assert_finds_the_culprit(&rehearsal);
    ck_assert_uint_eq(doc_count(doc_get(report, "benchmarks")), 1);
    ASSERT_CONTAINS(json_text(doc_get(report, "advice")), "'gone'");
    ck_assert_str_eq(json_text(doc_get(doc_at(rehearsal.task_specs, 2), "benchmarks")),
                     "[{\"glob\":\"pa*\"},\"gone\"]");
    const struct doc *last = NULL;
    DOC_EACH (task_spec, rehearsal.task_specs) {
        last = doc_text_is(task_spec, "kind", "measure") ? task_spec : last;
    }
    ck_assert_str_eq(json_text(doc_get(last, "benchmarks")), "[\"parse\"]");
}

TEST(a_name_with_or_without_parameters_is_one_request)
{
    const struct doc *report = assert_finds_the_culprit(
        &(struct rehearsal){.options = "{'benchmarks': ['parse', 'parse(*', 'gone', 'gone(*']}"});
    ASSERT_CONTAINS(json_text(doc_get(report, "advice")), "matches: 'gone'.");
}

TEST(a_name_that_matches_nothing_gets_a_suggestion)
{
    const struct doc *report =
        rehearse(&(struct rehearsal){.options = "{'benchmarks': ['prase']}"});
    ck_assert(doc_text_is(doc_get(report, "error"), "kind", "input"));
    ASSERT_CONTAINS(json_text(report), "did you mean 'parse'");
    report = rehearse(&(struct rehearsal){.options = "{'metrics': ['memry']}"});
    ASSERT_CONTAINS(json_text(report), "did you mean 'memory'");
}

TEST(a_metric_that_did_not_change_is_not_reproduced)
{
    const struct doc *report = rehearse(
        &(struct rehearsal){.options = "{'metrics': ['memory'], 'expect': 0.1}", .noise = 0.01});
    assert_status(report, "not-reproduced");
    ck_assert_double_le(doc_number(doc_at(doc_get(report, "benchmarks"), 0), "ruled_out", 1), 0.1);
}

static void add_a_smaller_step(struct rehearsed_launch *launch)
{
    launch->values[0] *= launch->commit >= 30 ? 1.25 : 1;
}

TEST(a_change_that_the_culprits_leave_unexplained_is_pointed_out)
{
    const struct doc *report = assert_finds_the_culprit(
        &(struct rehearsal){.launch = add_a_smaller_step, .options = "{'min_effect': 0.4}"});
    ASSERT_CONTAINS(json_text(doc_get(report, "advice")), "changed by +87.5%");
}

static void creep(struct rehearsed_launch *launch)
{
    launch->values[0] = 100 + launch->commit;
}

TEST(a_creeping_change_blames_nobody)
{
    const struct doc *report = rehearse(&(struct rehearsal){.launch = creep});
    assert_status(report, "inconclusive");
    ck_assert_uint_eq(doc_count(doc_get(report, "culprits")), 0);
    ASSERT_CONTAINS(doc_text(report, "verdict"), "many small steps");
}

static void fail_now_and_then(struct rehearsed_launch *launch)
{
    launch->status = launch->count % 4 == 1 ? "failed" : "ok";
}

TEST(a_launch_that_fails_is_tried_again)
{
    const struct doc *report =
        assert_finds_the_culprit(&(struct rehearsal){.launch = fail_now_and_then});
    ck_assert_uint_eq(doc_count(doc_get(report, "unbuildable")), 0);
}

static const char *const BAD_STATUSES[] = {"skipped", "failed", "timeout", "unreadable", "ok"};
static const char *bad_status;
static int first_bad, last_bad;

static void go_bad(struct rehearsed_launch *launch)
{
    if (launch->commit >= first_bad && launch->commit <= last_bad) {
        launch->status = bad_status;
        launch->values[0] = launch->values[1] = launch->values[2] = NAN;
    }
}

static struct rehearsal with_bad_commits(const char *status, int first, int last)
{
    bad_status = status;
    first_bad = first;
    last_bad = last;
    return (struct rehearsal){.launch = go_bad};
}

TEST_ROUNDS(commits_that_do_not_run_are_stepped_around, COUNT_OF(BAD_STATUSES))
{
    struct rehearsal rehearsal = with_bad_commits(BAD_STATUSES[_i], 19, 27);
    ck_assert_uint_gt(doc_count(doc_get(assert_finds_the_culprit(&rehearsal), "unbuildable")), 0);
    for (int commit = first_bad; commit <= last_bad; commit++) {
        ck_assert_int_le(rehearsal.launches[commit], _i == 0 ? 1 : 4);
    }
}

TEST_ROUNDS(a_baseline_that_does_not_run_fails_the_job, COUNT_OF(BAD_STATUSES))
{
    struct rehearsal rehearsal = with_bad_commits(BAD_STATUSES[_i], 1, 1);
    const struct doc *report = rehearse(&rehearsal);
    assert_status(report, "failed");
    ck_assert_pstr_eq(doc_text(doc_get(report, "error"), "commit"),
                      repository_id(rehearsal.repository, 1));
}

TEST(a_step_among_commits_that_do_not_run_is_not_put_down_to_the_build)
{
    struct rehearsal rehearsal =
        with_bad_commits("failed", REHEARSAL_CULPRIT - 1, REHEARSAL_CULPRIT);
    ASSERT_CONTAINS(json_text(doc_get(rehearse(&rehearsal), "advice")), "Make the benchmark get");
}

TEST(where_only_the_compare_times_out_the_first_timeout_is_sought)
{
    struct rehearsal rehearsal = with_bad_commits("timeout", REHEARSAL_CULPRIT, REHEARSAL_COMMITS);
    ASSERT_CONTAINS(doc_text(assert_finds_the_culprit(&rehearsal), "verdict"), "time out");
}

static bool breaks_around_the_culprit(int commit, bool clean)
{
    (void)clean;
    return commit >= REHEARSAL_CULPRIT - 1 && commit <= REHEARSAL_CULPRIT + 1;
}

TEST(a_step_among_broken_commits_is_a_range_with_its_reason)
{
    const struct doc *report = rehearse(&(struct rehearsal){.breaks = breaks_around_the_culprit});
    assert_status(report, "inconclusive");
    const struct doc *range = doc_at(doc_get(report, "culprits"), 0);
    ck_assert_ptr_null(doc_get(range, "commit"));
    ck_assert_uint_eq(doc_count(doc_get(range, "candidates")), 4);
    ck_assert(doc_has_text(doc_get(range, "titles"), "Slow it down"));
    ck_assert_pstr_eq(doc_text(range, "reason"), "unbuildable");
    ASSERT_CONTAINS(json_text(doc_get(report, "advice")), "culprit logs 7");
}

static bool breaks_on_stale_outputs(int commit, bool clean)
{
    return commit % 2 == 1 && !clean;
}

TEST(a_failed_incremental_build_is_made_again_clean)
{
    const struct doc *report = assert_finds_the_culprit(
        &(struct rehearsal){.recipe = "{'incremental': true}", .breaks = breaks_on_stale_outputs});
    ck_assert_uint_eq(doc_count(doc_get(report, "unbuildable")), 0);
}

static bool breaks_in_a_stretch_and_on_stale_outputs(int commit, bool clean)
{
    return (commit >= 19 && commit <= 30) ||
           (commit >= REHEARSAL_CULPRIT - 1 && commit < 19 && !clean);
}

TEST(incremental_failures_are_believed_in_a_broken_stretch_but_not_at_the_step)
{
    struct rehearsal rehearsal = {.recipe = "{'incremental': true}",
                                  .breaks = breaks_in_a_stretch_and_on_stale_outputs};
    assert_finds_the_culprit(&rehearsal);
    size_t failures[2] = {0};
    DOC_EACH (observation, rehearsal.observations) {
        failures[doc_flag(observation, "clean")] += doc_text_is(observation, "outcome", "broken");
    }
    ck_assert_uint_le(2 * failures[true], failures[false]);
}

TEST(launches_that_take_long_to_prepare_are_spared)
{
    size_t launches[2] = {0};
    for (size_t slow = 0; slow < COUNT_OF(launches); slow++) {
        struct rehearsal rehearsal = {.noise = 0.08, .prepare_seconds = slow ? 30 : 0};
        assert_finds_the_culprit(&rehearsal);
        for (int commit = 0; commit <= REHEARSAL_COMMITS; commit++) {
            launches[slow] += (size_t)rehearsal.launches[commit];
        }
    }
    ck_assert_uint_lt(launches[1], launches[0]);
}

TEST(a_spent_budget_leaves_a_range_and_a_larger_one_goes_on)
{
    struct rehearsal rehearsal = {.options = "{'budget_seconds': 90}"};
    const struct doc *report = rehearse(&rehearsal);
    assert_status(report, "inconclusive");
    const struct doc *range = doc_at(doc_get(report, "culprits"), 0);
    ck_assert_pstr_eq(doc_text(range, "reason"), "budget");
    ck_assert(doc_has_text(doc_get(range, "candidates"),
                           repository_id(rehearsal.repository, REHEARSAL_CULPRIT)));
    ASSERT_CONTAINS(json_text(doc_get(report, "advice")), "culprit resume 7 --budget");
    rehearsal.options = "{'budget_seconds': 900}";
    assert_finds_the_culprit(&rehearsal);
}

TEST_ROUNDS(a_cancelled_job_blames_nobody_too_early, 8)
{
    const struct doc *report =
        rehearse(&(struct rehearsal){.stop_at_observation = _i + 1, .noise = 0.01});
    assert_status(report, "cancelled");
    ck_assert_ptr_null(doc_get(doc_at(doc_get(report, "culprits"), 0), "commit"));
    ASSERT_CONTAINS(json_text(doc_get(report, "advice")), "culprit resume 7");
}

TEST(a_check_launches_each_end_once_and_estimates)
{
    struct rehearsal rehearsal = {.kind = "check"};
    const struct doc *report = rehearse(&rehearsal);
    assert_status(report, "checked");
    ck_assert_double_eq(rehearsal.spent_seconds, 42);
    ck_assert_double_eq(doc_number(doc_at(doc_get(report, "benchmarks"), 0), "after", 0), 150);
    ck_assert_int_eq(doc_integer(doc_get(report, "estimate"), "candidates", 0), 39);
    ck_assert_double_gt(doc_number(doc_get(report, "estimate"), "machine_seconds", 0), 100);
}
