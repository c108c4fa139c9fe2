#include <stdlib.h>

#include "coordinator/alerts/route.h"
#include "coordinator/alerts/submission.h"
#include "coordinator/report/format.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

#define SLOWER "{'benchmark': 'a', 'ratio': 1.5, 'change': 'regression'}"
#define THINNER "{'benchmark': 'b', 'ratio': 0.8, 'change': 'regression', 'partial': true}"
#define FASTER "{'benchmark': 'c', 'ratio': 0.5, 'change': 'improvement'}"

static const struct doc *request_of(const char *arch, const char *rows)
{
    return json_of(
        "{'baseline': '1111111', 'compare': '2222222', 'arch': '%s', 'benchmarks': [%s]}", arch,
        rows);
}

static const char *command_of(const char *rows, const char *options)
{
    struct doc *submission =
        scratch_keep(submission_new(request_of("x64", rows), json_of("%s", options)));
    if (!submission) {
        return "";
    }
    submission_set_command(submission);
    return scratch_keep(format_command(doc_get(submission, "command")));
}

static const char *id_of(const char *arch, const char *rows, const char *occasion)
{
    struct doc *submission = scratch_keep(submission_new(request_of(arch, rows), NULL));
    submission_identify(submission, request_of(arch, rows), occasion);
    return doc_text(submission, "id");
}

TEST(a_submission_bisects_what_got_worse_and_expects_the_smallest_change)
{
    ck_assert_str_eq(
        command_of(SLOWER "," THINNER "," FASTER, "{}"),
        "culprit bisect 1111111...2222222 --benchmark a --benchmark b --benchmark 'b(*' "
        "--expect 25%");
    ck_assert_str_eq(command_of(FASTER, "{}"), "");
    ck_assert_str_eq(command_of("", "{}"), "culprit bisect 1111111...2222222");
}

TEST(options_win_over_the_alert)
{
    ck_assert_str_eq(command_of(SLOWER "," FASTER, "{'improvements': true}"),
                     "culprit bisect 1111111...2222222 --benchmark c --expect 100% --improvements");
    ck_assert_str_eq(command_of(SLOWER "," THINNER, "{'benchmarks': ['a']}"),
                     "culprit bisect 1111111...2222222 --benchmark a --expect 50%");
    ASSERT_CONTAINS(command_of(SLOWER, "{'expect': 0.07}"), "--expect 7%");
}

TEST(the_order_of_rows_makes_no_new_job_but_a_platform_or_an_occasion_does)
{
    const char *id = id_of("x64", SLOWER "," THINNER, NULL);
    ck_assert_str_eq(id, id_of("x64", THINNER "," FASTER "," SLOWER, NULL));
    ck_assert_str_ne(id, id_of("arm64", SLOWER "," THINNER, NULL));
    ck_assert_str_ne(id, id_of("x64", SLOWER, NULL));
    ck_assert_str_ne(id, id_of("x64", SLOWER "," THINNER, "by hand"));
}

static const char *pool_for(const char *request, struct route_hints hints)
{
    const struct doc *routes = json_of(
        "[{'match': {'repo': 'acme/rt', 'queue': 'Ampere*', 'configs': {'RunKind': 'micro'}},"
        "  'project': 'rt', 'pool': 'first'},"
        " {'match': {'repo': 'acme/rt', 'arch': 'arm64'}, 'project': 'rt', 'pool': 'second'},"
        " {'match': {'repo': 'acme/private'}, 'project': 'private', 'pool': 'third'}]");
    return doc_text_or(route_find(routes, json_of("%s", request), hints), "pool", "none");
}

TEST(the_first_route_that_matches_takes_a_request)
{
    const struct route_hints none = {0};
    ck_assert_str_eq(pool_for("{'repo': 'Acme/RT', 'arch': 'arm64', 'queue': 'ampereWindows',"
                              " 'configs': {'runkind': 'Micro', 'Mode': 'tiered'}}",
                              none),
                     "first");
    ck_assert_str_eq(pool_for("{'repo': 'acme/rt', 'arch': 'arm64', 'queue': 'Ampere'}", none),
                     "second");
    ck_assert_str_eq(pool_for("{'repo': 'acme/rt', 'arch': 'x64'}", none), "none");
    ck_assert_str_eq(pool_for("{'arch': 'arm64'}", none), "none");
    ck_assert_str_eq(pool_for("{'arch': 'arm64'}", (struct route_hints){.filed_in = "acme/rt"}),
                     "second");
}

TEST(a_person_chooses_among_the_routes_of_the_repository)
{
    struct route_hints hints = {.filed_in = "acme/rt", .by_hand = true};
    ck_assert_str_eq(pool_for("{}", hints), "first");
    ck_assert_str_eq(pool_for("{'arch': 'x64'}", hints), "none");
    hints.pool = "second";
    ck_assert_str_eq(pool_for("{'arch': 'x64'}", hints), "second");
    hints.pool = "third";
    ck_assert_str_eq(pool_for("{}", hints), "none");
}

TEST(an_alert_keeps_the_id_under_which_the_first_release_stored_it)
{
    ck_assert_str_eq(id_of("x64", SLOWER "," THINNER, NULL),
                     "alert-73bba561697dfe2d9992d6ca46e2dcb3c0bd3778c8df54b8c962d274ab587da4");
}

TEST(the_command_says_a_direction_that_only_the_alert_knows)
{
    ASSERT_CONTAINS(
        command_of(
            "{'benchmark': 'a', 'unit': 'points', 'better': 'higher', 'change': 'regression'}",
            "{}"),
        "--better higher");
}
