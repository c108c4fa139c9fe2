/* `culprit bisect` on this machine, as a person uses it. */
#include <signal.h>

#include "common/text.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define BISECT "culprit bisect base tip --repo repo --state state --json "

/* Each commit has artifacts of its own, and each build leaves a line in $BUILDS. */
#define LOGGED_RECIPE \
    "--env \"BUILDS=$PWD/builds\" --build 'echo $CULPRIT_COMMIT >>\"$BUILDS\"' " REPOSITORY_RECIPE

TEST(the_work_tree_is_left_alone_whatever_its_path_and_edits)
{
    struct repository *repository = repository_with_step("mon dépôt (été)/repo", 30, 11);
    const char *fingerprint = "cd mon*/repo && find . -type f -print0 | sort -z | xargs -0 cksum";
    shell_must("cd mon*/repo && echo 'work: 1 ns' >cost && echo draft >untracked && mkdir inner");
    const char *before = shell_must("%s", fingerprint);
    struct outcome outcome = shell_run("cd mon*/repo/inner && culprit bisect base..tip --state "
                                       "'../../l état' --build 'cp cost coût' --artifact coût "
                                       "--bench 'cat coût' --format lines");
    ck_assert_msg(outcome.code == 0, "%s%s", outcome.out, outcome.err);
    ASSERT_CONTAINS(outcome.out, "Slow it down");
    ASSERT_CONTAINS(outcome.out, shell_must("echo %.7s", repository_id(repository, 11)));
    ASSERT_CONTAINS(outcome.out, "+50");
    ASSERT_CONTAINS(outcome.err, "ncommitted");
    ck_assert_str_eq(shell_must("%s", fingerprint), before);
}

TEST(a_second_job_builds_nothing)
{
    struct repository *repository = repository_with_step("repo", 60, 41);
    assert_found(shell_run(BISECT LOGGED_RECIPE).json, repository_id(repository, 41));
    const char *builds = shell_must("cat builds");
    const struct doc *second = shell_run(BISECT LOGGED_RECIPE).json;
    assert_found(second, repository_id(repository, 41));
    ck_assert_int_eq(doc_integer(doc_get(second, "cost"), "builds", -1), 0);
    ck_assert_str_eq(shell_must("cat builds"), builds);
}

TEST(an_interrupted_job_resumes_without_building_anything_twice)
{
    struct repository *repository = repository_with_step("repo", 60, 41);
    scratch_write("build", "#!/bin/sh\ncd \"${0%/*}\"\n"
                           "if [ $(wc -l <builds) -eq 4 ] && [ ! -e resumed ]; then\n"
                           "    touch stuck; exec sleep 600\nfi\n"
                           "echo $CULPRIT_COMMIT >>builds\n");
    scratch_write("builds", "");
    struct child child = shell_start("exec " BISECT "--build \"$PWD/build\" " REPOSITORY_RECIPE);
    shell_until("test -e stuck");
    ASSERT_CONTAINS(shell_stop(child, SIGINT).err, "culprit resume 1");

    scratch_write("resumed", "");
    assert_found(shell_run("culprit resume 1 --state state --json").json,
                 repository_id(repository, 41));
    /* The culprit or its parent may be built again to confirm, but none of the first four. */
    ck_assert_str_eq(shell_must("head -4 builds | grep -cFf - builds"), "4");
}

TEST(a_build_that_is_always_killed_is_stepped_around_but_not_held_against_its_commit)
{
    struct repository *repository = repository_with_step("repo", 30, 11);
    const char *build = scratch_keep(
        text_format("--build '! grep -sx \"note 10\" notes || test -e %s || kill -KILL $$' ",
                    scratch_path("roomy")));
    struct outcome range = shell_run(BISECT "%s" REPOSITORY_RECIPE, build);
    ck_assert_int_eq(range.code, 3);
    ck_assert_uint_eq(doc_count(doc_get(range.json, "unbuildable")), 2);
    ASSERT_CONTAINS(shell_must("culprit logs 1 --state state"), "killed each of the 3 times");

    scratch_write("roomy", "");
    assert_found(shell_run(BISECT "%s" REPOSITORY_RECIPE, build).json,
                 repository_id(repository, 11));
}

TEST(a_machine_that_kills_every_build_fails_the_job)
{
    repository_with_step("repo", 30, 11);
    struct outcome killed = shell_run(BISECT "--build 'kill -KILL $$' " REPOSITORY_RECIPE);
    ck_assert_int_eq(killed.code, 4);
    ASSERT_CONTAINS(killed.out, "no fault of its commit");
}

TEST(each_ending_has_its_exit_code)
{
    repository_with_step("repo", 30, 11);
    struct outcome steady = shell_run("culprit bisect tip~5 tip --repo repo --state state "
                                      "--expect 10%% " REPOSITORY_RECIPE);
    ck_assert_int_eq(steady.code, 1);

    struct outcome reversed =
        shell_run("culprit bisect tip base --repo repo --state state " REPOSITORY_RECIPE);
    ck_assert_int_eq(reversed.code, 2);
    ASSERT_CONTAINS(reversed.err, "reversed");

    struct outcome range =
        shell_run(BISECT "--build '! grep -sx \"note 10\" notes' " REPOSITORY_RECIPE);
    ck_assert_int_eq(range.code, 3);
    ck_assert_uint_eq(doc_count(doc_get(range.json, "unbuildable")), 2);

    struct outcome broken =
        shell_run("culprit bisect base tip --repo repo --state state --build "
                  "'echo no $((6 * 7)) here; false' " REPOSITORY_RECIPE " 2>&1");
    ck_assert_int_eq(broken.code, 4);
    ASSERT_CONTAINS(broken.out, "no 42 here");
}

TEST(a_filter_that_leaves_no_output_is_named_as_a_cause)
{
    repository_with_step("repo", 3, 2);
    struct outcome outcome = shell_run(BISECT "--format lines --benchmark wrok --bench "
                                              "'grep \"$CULPRIT_BENCHMARKS\" cost; true'");
    ck_assert_int_eq(outcome.code, 4);
    ASSERT_CONTAINS(outcome.out, "no benchmark matches");
}

TEST(a_benchmark_that_was_never_built_is_told_so)
{
    repository_with_step("repo", 3, 2);
    ASSERT_CONTAINS(shell_run(BISECT "--bench ./bench").out, "Nothing was built");
}

TEST(too_many_benchmarks_for_a_search_can_be_narrowed_or_compared)
{
    repository_with_step("repo", 2, 2);
    const char *recipe = "--format lines --warmup 0 --bench 'cat cost; seq -f \"n%g: 1 ns\" 50000'";
    struct outcome all = shell_run(BISECT "%s", recipe);
    ck_assert_int_eq(all.code, 2);
    ASSERT_CONTAINS(all.out, "limit of 50000");
    assert_status(shell_run(BISECT "--check --benchmark work %s", recipe).json, "checked");
    shell_must("culprit compare tip tip --repo repo --state state %s >table && grep -q work table",
               recipe);
}

TEST(a_check_shows_what_was_read_and_leaves_its_builds)
{
    repository_with_step("repo", 30, 11);
    struct outcome check = shell_run(BISECT "--check " LOGGED_RECIPE);
    ck_assert_int_eq(check.code, 0);
    ck_assert_double_eq(doc_number(doc_at(doc_get(check.json, "benchmarks"), 0), "after", 0), 150);
    shell_must(BISECT LOGGED_RECIPE);
    ck_assert_str_eq(shell_must("head -2 builds | grep -cFf - builds"), "2");
}

#define AS_A_RATE "--format lines --bench 'sed s,ns,ops/s, cost'"

TEST(improvements_are_sought_on_request)
{
    struct repository *repository = repository_with_step("repo", 30, 11);
    struct outcome plain = shell_run(BISECT AS_A_RATE);
    assert_status(plain.json, "not-reproduced");
    ASSERT_CONTAINS(plain.out, "--improvements");
    assert_found(shell_run(BISECT "--improvements " AS_A_RATE).json, repository_id(repository, 11));
}

TEST(a_culprit_is_diagnosed_and_reverted)
{
    struct repository *repository = repository_with_step("repo", 30, 11);
    const struct doc *culprit =
        assert_found(shell_run(BISECT "--revert --diagnose 'cat cost' " REPOSITORY_RECIPE).json,
                     repository_id(repository, 11));
    ASSERT_CONTAINS(doc_text_or(doc_get(culprit, "diagnosis"), "diff", ""),
                    "-work: 100 ns\n+work: 150 ns");
    ck_assert_double_eq_tol(doc_number(doc_get(culprit, "revert"), "won_back", 0), 1, 1e-6);
}

TEST(each_benchmark_gets_its_own_culprit_and_a_revert_may_conflict)
{
    struct repository *repository = repository_new("repo");
    repository_write(repository, "cost", "parse: 100 ns\ndump: 100 ns\n");
    repository_add_notes(repository, 15);
    int first = repository_write(repository, "cost", "parse: 200 ns\ndump: 100 ns\n");
    repository_add_notes(repository, 15);
    int second = repository_write(repository, "cost", "parse: 200 ns\ndump: 130 ns\n");
    repository_add_notes(repository, 15);
    repository_finish(repository);
    const struct doc *job = shell_run(BISECT "--revert " REPOSITORY_RECIPE).json;
    assert_status(job, "found");
    const struct doc *larger = doc_at(doc_get(job, "culprits"), 0);
    const struct doc *smaller = doc_at(doc_get(job, "culprits"), 1);
    ck_assert_pstr_eq(doc_text(larger, "commit"), repository_id(repository, first));
    ck_assert_pstr_eq(doc_text(doc_get(larger, "revert"), "outcome"), "conflicts");
    ck_assert_pstr_eq(doc_text(smaller, "commit"), repository_id(repository, second));
    ck_assert_pstr_eq(doc_text(doc_at(doc_get(smaller, "effects"), 0), "benchmark"), "dump");
    ck_assert_pstr_eq(doc_text(doc_get(smaller, "revert"), "outcome"), "measured");
}

/* No build between the ends finishes until seven have begun. */
static const char BUILD_TOGETHER[] = "#!/bin/sh\ncd \"${0%/*}\"\n"
                                     "grep -qx $CULPRIT_COMMIT ends && exit\n"
                                     "echo $CULPRIT_COMMIT >>begun\n"
                                     "until [ $(wc -l <begun) -ge 7 ]; do sleep 0.05; done\n";

TEST(eight_agents_build_seven_commits_at_once)
{
    struct repository *repository = repository_with_step("repo", 201, 133);
    scratch_write("build", BUILD_TOGETHER);
    shell_must("git -C repo rev-parse base tip >ends");
    assert_found(
        shell_run(BISECT "--agents 8 --width 7 --build \"$PWD/build\" " REPOSITORY_RECIPE).json,
        repository_id(repository, 133));
}
