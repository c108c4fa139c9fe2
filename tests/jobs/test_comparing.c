#include <math.h>

#include "common/text.h"
#include "tests/jobs/rehearsal.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

static const char *change_of(const struct doc *report, size_t row)
{
    return doc_text(doc_at(doc_get(report, "effects"), row), "change");
}

static void differ_by_pool(struct rehearsed_launch *launch)
{
    if (text_equal(launch->pool, "arm")) {
        launch->values[0] = 100;
        launch->values[2] = launch->commit == 1 ? NAN : 100;
    }
}

TEST_ROUNDS(each_pool_has_its_own_rows_and_summary, 2)
{
    const struct doc *report = rehearse(&(struct rehearsal){
        .kind = "compare", .pools = "['x64', 'arm']", .launch = differ_by_pool, .restarts = _i});
    assert_status(report, "compared");
    ck_assert_str_eq(doc_text(report, "verdict"),
                     "Of 6 results, 1 got worse, 4 stayed the same and 1 had a value on one side "
                     "only: parse is 50.0% slower.");
    ck_assert_str_eq(change_of(report, 0), "regression");
    ck_assert_str_eq(change_of(report, 3), "same");
    ck_assert_str_eq(change_of(report, 5), "missing");
    ck_assert_uint_eq(doc_count(doc_get(report, "summary")), 4);
    ck_assert_str_eq(doc_text(doc_at(doc_get(report, "summary"), 2), "pool"), "arm");
}

TEST(a_regression_comes_with_the_command_that_would_chase_it)
{
    const struct doc *report = rehearse(&(struct rehearsal){.kind = "compare", .noise = 0.01});
    const char *command = doc_text(doc_at(doc_get(report, "effects"), 0), "bisect");
    ck_assert(text_starts(command, "culprit bisect "));
    ck_assert_msg(text_ends(command, " --bench './run all' --benchmark parse"), "%s", command);
}

TEST(a_commit_can_be_compared_with_itself)
{
    struct rehearsal rehearsal = {
        .kind = "compare", .same_ends = true, .noise = 0.01, .options = "{'min_effect': 0.05}"};
    ck_assert_str_eq(doc_text(rehearse(&rehearsal), "verdict"), "All 3 results stayed the same.");
    ck_assert_uint_eq(rehearsal_count_builds(&rehearsal), 1);
}

static bool breaks_the_tip(int commit, bool clean)
{
    return clean && commit == REHEARSAL_COMMITS;
}

TEST(a_side_that_does_not_build_fails_with_its_log)
{
    const struct doc *report =
        rehearse(&(struct rehearsal){.kind = "compare", .breaks = breaks_the_tip});
    assert_status(report, "failed");
    ck_assert_str_eq(doc_text(doc_get(report, "error"), "log"), "no luck");
}
