/* `culprit compare` as a user runs it. */
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/test.h"

static struct repository *two_commits(const char *before, const char *after)
{
    struct repository *repository = repository_new("project");
    repository_add(repository, (struct change){.files = {{.path = "cost", .text = before}}});
    repository_add(repository, (struct change){.files = {{.path = "cost", .text = after}}});
    repository_finish(repository);
    return repository;
}

static struct outcome compare(const char *flags)
{
    return shell_run("cd project && culprit compare base tip --state ../state --json %s", flags);
}

static const char *change_at(struct outcome outcome, size_t row)
{
    return doc_text(doc_at(doc_get(outcome.json, "effects"), row), "change");
}

TEST(a_regression_fails_ci_and_its_command_finds_the_commit)
{
    struct repository *repository =
        two_commits("it's $x: 100 ops\nb: 5 ops\n", "it's $x: 101 ops\nb: 4 ops\n");
    struct outcome outcome = compare(REPOSITORY_RECIPE " --fail-on-regression");
    ck_assert_int_eq(outcome.code, 1);
    ck_assert_str_eq(change_at(outcome, 0), "regression");
    ck_assert_str_eq(change_at(outcome, 1), "improvement");
    ck_assert_int_le(doc_integer(doc_get(outcome.json, "cost"), "runs", 0), 6);
    const char *command = doc_text(doc_at(doc_get(outcome.json, "effects"), 0), "bisect");
    struct outcome chased = shell_run("cd project && %s --state ../state --json", command);
    ck_assert_str_eq(doc_text(doc_at(doc_get(chased.json, "culprits"), 0), "commit"),
                     repository_id(repository, 2));
}

TEST(a_row_that_vanishes_fails_ci_and_a_new_one_does_not)
{
    two_commits("a: 1 ops\nb: 1 ops\n", "a: 1 ops\nc: 1 ops\n");
    struct outcome outcome = compare(REPOSITORY_RECIPE " --fail-on-regression");
    ck_assert_int_eq(outcome.code, 1);
    ck_assert_str_eq(change_at(outcome, 1), "missing");
    ck_assert_str_eq(change_at(outcome, 2), "missing");
    ck_assert_int_eq(
        compare(REPOSITORY_RECIPE " --fail-on-regression --benchmark a --benchmark c").code, 0);
}

TEST(a_change_of_unit_is_no_change)
{
    two_commits("a: 2 ms\n", "a: 2000 us\n");
    ck_assert_str_eq(change_at(compare(REPOSITORY_RECIPE), 0), "same");
}

TEST(a_result_file_of_an_earlier_launch_is_not_read_again)
{
    two_commits("a: 1 ops\n", "a: 2 ops\n");
    struct outcome outcome =
        compare("--bench 'test -e ran || cp cost out; touch ran' --results out --format lines");
    ck_assert_int_eq(outcome.code, 4);
    ASSERT_CONTAINS(outcome.out, "wrote nothing");
}

TEST(each_pool_is_judged_by_its_own_machines)
{
    struct repository *repository =
        two_commits("fast: 10 ops\nslow: 10 ops\n", "fast: 5 ops\nslow: 20 ops\n");
    struct lab *lab = lab_new("");
    lab_add_project("demo", repository_path(repository),
                    "bench: sed -n \"s/^$CULPRIT_POOL/a/p\" cost\nformat: lines\n");
    lab_enroll("agent a1 --pool fast");
    lab_enroll("agent a2 --pool slow");
    lab_serve(lab);
    lab_start_agent("a1", "");
    lab_start_agent("a2", "");
    struct outcome outcome = shell_run(
        "culprit compare base tip --lab admin.key --project demo --pool fast --pool slow --json");
    ck_assert_msg(outcome.code == 0, "%s", outcome.err);
    ck_assert_str_eq(change_at(outcome, 0), "improvement");
    ck_assert_str_eq(change_at(outcome, 1), "regression");
    ck_assert_str_eq(doc_text(doc_at(doc_get(outcome.json, "summary"), 1), "pool"), "slow");
}
