/* Real builds that depend on more than their commit. tests/jobs/test_rivals.c has many more. */
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define BISECT "culprit bisect --repo repo --state state --json --bench 'cat out' --format lines "

TEST(a_tool_that_changed_between_two_jobs_is_not_blamed_on_a_commit)
{
    struct repository *repository = repository_with_step("repo", 10, 0);
    scratch_write("tool", "#!/bin/sh\necho work: 100 ns >out\n");
    const char *middle = repository_id(repository, 5);
    assert_status(shell_run(BISECT "--build \"$PWD/tool\" base %s", middle).json, "not-reproduced");
    scratch_write("tool", "#!/bin/sh\necho work: 130 ns >out\n");
    assert_status(shell_run(BISECT "--build \"$PWD/tool\" base tip").json, "not-reproduced");
}

TEST(builds_made_under_another_variable_do_not_hide_a_regression)
{
    struct repository *repository = repository_with_step("repo", 12, 7);
    const char *build = "--build 'if [ $FAST ]; then cat cost; else echo work: 1 ns; fi >out'";
    assert_status(shell_run(BISECT "%s base tip", build).json, "not-reproduced");
    assert_found(shell_run("FAST=1 " BISECT "%s base tip", build).json,
                 repository_id(repository, 7));
}

TEST(an_incremental_build_that_misses_the_change_does_not_hide_it)
{
    struct repository *repository = repository_with_step("repo", 12, 7);
    assert_found(
        shell_run(BISECT
                  "--build '[ -e out ] || cp cost out' --incremental --artifact out base tip")
            .json,
        repository_id(repository, 7));
}

TEST(every_build_may_fail_once)
{
    struct repository *repository = repository_with_step("repo", 6, 4);
    assert_found(
        shell_run(BISECT "--build \"! mkdir $PWD/\\$CULPRIT_COMMIT && cp cost out\" base tip").json,
        repository_id(repository, 4));
}
