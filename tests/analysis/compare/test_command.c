/* `culprit compare` as a user runs it. */
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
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
    ck_assert_int_le(doc_integer(doc_get(outcome.json, "cost"), "runs", 0), 48 + 7);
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

/* `build` writes the file `out`, and may count its runs in $COUNT. */
static struct outcome compare_built(const char *build)
{
    scratch_write("project/culprit.yaml",
                  scratch_keep(text_format("bench: cat out\nformat: lines\nbuild: |\n"
                                           "  echo >>$COUNT; %s\n",
                                           build)));
    return shell_run("cd project && COUNT=$PWD/../count culprit compare base tip --state ../state "
                     "--json --fail-on-regression");
}

static int64_t builds_of(struct outcome outcome)
{
    return doc_integer(doc_get(outcome.json, "cost"), "builds", -1);
}

TEST(a_regression_is_confirmed_by_building_both_sides_again)
{
    two_commits("a: 100 ops\n", "a: 120 ops\n");
    struct outcome outcome = compare_built("cp cost out");
    ck_assert_int_eq(outcome.code, 1);
    ck_assert_int_eq(builds_of(outcome), 4);
    ASSERT_CONTAINS(outcome.out, "gave the same bytes");
    outcome = compare_built("cp cost out; cp $COUNT stamp");
    ck_assert_int_eq(outcome.code, 1);
    ASSERT_CONTAINS(outcome.out, "showed again with new builds");
}

static const char *const MISLEADING_BUILDS[] = {
    /* One comes out slow. */
    "echo a: $(($(wc -l <$COUNT) == 2 ? 130 : 100)) ops >out",
    /* A download changes after the first. */
    "echo a: $(($(wc -l <$COUNT) >= 2 ? 130 : 100)) ops >out",
    /* Each is slower than the last. */
    "echo a: $((100 + 10 * $(wc -l <$COUNT))) ops >out",
};

TEST_ROUNDS(a_difference_between_builds_does_not_fail_ci, COUNT_OF(MISLEADING_BUILDS))
{
    two_commits("1", "2");
    struct outcome outcome = compare_built(MISLEADING_BUILDS[_i]);
    ck_assert_msg(outcome.code == 0, "%s", outcome.out);
    ck_assert_str_ne(change_at(outcome, 0), "improvement");
}

TEST(builds_of_an_earlier_job_do_not_hide_a_regression)
{
    two_commits("a: 100 ops\n", "a: 120 ops\n");
    const char *build = "if [ -e $COUNT.new ]; then cat cost; else echo a: 1 ops; fi >out";
    ck_assert_str_eq(change_at(compare_built(build), 0), "same");
    scratch_write("count.new", "");
    ck_assert_str_eq(change_at(compare_built(build), 0), "regression");
}

TEST(a_build_that_fails_once_is_tried_again)
{
    two_commits("a: 100 ops\n", "a: 120 ops\n");
    struct outcome outcome = compare_built("[ $(wc -l <$COUNT) != 2 ] && cp cost out");
    ck_assert_str_eq(change_at(outcome, 0), "regression");
}

TEST(a_regression_on_one_machine_of_a_pool_is_found)
{
    struct repository *repository = two_commits("a: 100 ops\n", "a: 130 ops\n");
    lab_with_agents("", repository_path(repository),
                    "format: lines\nbench: |\n"
                    "  if [ $CULPRIT_AGENT = a3 ]; then cat cost; else echo a: 100 ops; fi\n",
                    3, NULL);
    shell_until("culprit lab agents --lab admin.key --json | grep -c toolchain | grep -qx 3");
    struct outcome outcome = shell_run("culprit compare base tip --lab admin.key --json");
    ck_assert_str_eq(change_at(outcome, 0), "regression");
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
