/* The commands that start and follow jobs, against this machine's own coordinator. */
#include <signal.h>

#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

enum {
    COMMITS = 12,
    CULPRIT = 7
};

#define BISECT "culprit bisect base tip --repo project --state state "

/* Its launches wait until the test makes the file `go`, whose place only the environment knows. */
#define HELD_BISECT                                    \
    "GATE=$PWD exec " BISECT "--format lines --bench " \
    "'touch \"$GATE/begun\"; until [ -e \"$GATE/go\" ]; do sleep 0.05; done; cat cost' "

static const char *plant(void)
{
    return repository_id(repository_with_step("project", COMMITS, CULPRIT), CULPRIT);
}

static void assert_blames(struct outcome outcome, const char *commit)
{
    ck_assert_msg(outcome.code == 0, "exit %d: %s", outcome.code, outcome.err);
    const struct doc *culprit = doc_at(doc_get(outcome.json, "culprits"), 0);
    ck_assert_str_eq(doc_text_or(culprit, "commit", ""), commit);
}

static struct child start_held(void)
{
    struct child child = shell_start(HELD_BISECT "--json");
    shell_until("test -e begun");
    return child;
}

TEST(a_finished_job_can_be_listed_shown_watched_and_reported)
{
    const char *commit = plant();
    assert_blames(shell_run(BISECT REPOSITORY_RECIPE " --json"), commit);
    assert_blames(shell_run("culprit show last --state state --json"), commit);
    assert_blames(shell_run("CULPRIT_STATE=state culprit watch 1 --json"), commit);
    ASSERT_CONTAINS(shell_must("culprit jobs --state state"), "found");
    ASSERT_CONTAINS(shell_must("culprit report 1 --state state --as csv"), commit);
    ASSERT_CONTAINS(shell_must("culprit cancel 1 --state state"), "had already ended");
    ck_assert_int_eq(shell_run("culprit show 2 --state state").code, 2);
}

TEST(ctrl_c_pauses_the_job_and_the_printed_command_resumes_it)
{
    const char *commit = plant();
    struct outcome stopped = shell_stop(start_held(), SIGINT);
    ck_assert_int_eq(stopped.code, 128 + SIGINT);
    ASSERT_CONTAINS(stopped.err, "To go on: culprit resume 1 --state state\n");
    ASSERT_CONTAINS(shell_must("culprit jobs --state state"), "paused");
    ck_assert_int_eq(shell_run("culprit watch 1 --state state").code, 3);
    assert_blames(shell_run("touch go; GATE=$PWD culprit resume 1 --state state --json"), commit);
}

TEST(a_coordinator_that_dies_is_started_again_and_given_the_environment)
{
    const char *commit = plant();
    struct child child = start_held();
    shell_must("kill -9 $(cat /proc/%d/task/*/children) && touch go", (int)child.id);
    assert_blames(shell_wait(child), commit);
}

TEST(a_detached_job_goes_on_and_can_be_cancelled)
{
    plant();
    ck_assert_str_eq(shell_must(HELD_BISECT "--detach"), "{\"job\": 1}");
    shell_until("test -e begun");
    ASSERT_CONTAINS(shell_must("culprit cancel 1 --state state"), "is cancelled");
    ck_assert_int_eq(shell_run("culprit watch 1 --state state").code, 3);
}

TEST(a_slow_fetch_is_named_as_the_wait)
{
    const char *culprit = plant();
    /* It stands in for ssh: it waits for the test, and then runs the server's command here. */
    scratch_write("ssh", "until [ -e \"$1/go\" ]; do sleep 0.05; done; eval \"$3\"");
    struct child child = shell_start(
        "GIT_SSH_VARIANT=simple GIT_SSH_COMMAND=\"sh $PWD/ssh $PWD\" exec culprit bisect base tip "
        "--repo ssh://localhost$PWD/project --state state --format lines --bench 'cat cost' "
        "--json");
    shell_until("grep -q '^job 1: waiting: fetching the repository' '%s' && touch go",
                child.err_path);
    assert_blames(shell_wait(child), culprit);
}

TEST(a_pipe_gets_plain_progress_on_stderr_alone)
{
    plant();
    struct child child = shell_start(HELD_BISECT);
    shell_until("grep -q '^job 1: ' '%s' && touch go", child.err_path);
    struct outcome outcome = shell_wait(child);
    ck_assert_ptr_null(strpbrk(outcome.err, "\x1b\r"));
    ck_assert_ptr_null(strpbrk(outcome.out, "\x1b\r"));
    ck_assert_ptr_null(strstr(outcome.out, "job 1: "));
}

TEST(a_terminal_gets_colour_unless_no_color_is_set)
{
    plant();
    shell_must(BISECT REPOSITORY_RECIPE);
    const char *show = "TERM=xterm script -qec 'culprit show 1 --state state' /dev/null </dev/null";
    ASSERT_CONTAINS(shell_must("NO_COLOR= %s", show), "\x1b[");
    ck_assert_ptr_null(strchr(shell_must("NO_COLOR=1 %s", show), '\x1b'));
}

TEST(the_recipe_in_the_folder_is_used_and_edits_get_a_warning)
{
    const char *commit = plant();
    scratch_write("project/culprit.yaml", "bench: ./measure\nwith: measure\nformat: wall\n");
    scratch_write("project/measure", "#!/bin/sh\ncat cost\n");
    scratch_write("project/cost", "work: 1 ns\n");
    struct outcome outcome =
        shell_run("cd project && culprit bisect base.. --format lines --state ../state --json");
    assert_blames(outcome, commit);
    ASSERT_CONTAINS(outcome.err, "warning: uncommitted edits");
}

TEST(a_failure_is_listed_with_its_cause_and_its_advice_names_the_place)
{
    plant();
    struct outcome outcome = shell_run(BISECT "--build 'echo no compiler; false' --bench true");
    ck_assert_int_eq(outcome.code, 4);
    ASSERT_CONTAINS(outcome.out, "culprit logs 1 --state state");
    ASSERT_CONTAINS(shell_must("culprit jobs --state state"), "does not build");
    ASSERT_CONTAINS(shell_must("culprit logs 1 --state state"), "no compiler");
}

TEST(a_pool_without_a_lab_gets_a_warning)
{
    plant();
    ASSERT_CONTAINS(shell_run(BISECT REPOSITORY_RECIPE " --pool arm64 --check").err,
                    "without --lab");
}

TEST(a_placeholder_in_a_string_gets_a_warning)
{
    ASSERT_CONTAINS(shell_run(BISECT "--bench './bench {filter}'").err, "CULPRIT_FILTER");
}

TEST(a_command_outwaits_a_local_coordinator_that_is_held_up)
{
    shell_must("mkdir calm");
    struct child holder =
        shell_start("exec 9>calm/clients.lock; flock -s 9; touch held; exec sleep 600");
    shell_until("test -e held");
    struct child coordinator = shell_start("exec culprit local-coordinator $PWD/calm");
    shell_until("grep -q ready %s", coordinator.out_path);
    kill(coordinator.id, SIGSTOP);

    struct child command = shell_start("exec culprit jobs --state calm --json");
    shell_until("grep -q 'slow to answer' %s", command.err_path);
    kill(coordinator.id, SIGCONT);
    ck_assert_int_eq(shell_wait(command).code, 0);
    shell_stop(coordinator, SIGTERM);
    shell_stop(holder, SIGTERM);
}
