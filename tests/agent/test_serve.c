#include <signal.h>
#include <unistd.h>

#include "common/system.h"
#include "common/text.h"
#include "tests/agent/stage.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

/* A child, an orphan and a daemon. Each holds a lock on `held` for as long as it lives. */
#define FAMILY                                                                      \
    "exec 9>$HELD; flock 9; (sleep 600 &); setsid sh -c 'sleep 600 & sleep 600' & " \
    "sleep 600 & echo $PPID >$HELD.launcher; echo started; "

static struct doc *family_task(const char *ending)
{
    return stage_build_task(stage_commit("true"), scratch_keep(text_format(FAMILY "%s", ending)),
                            json_of("{'env': {'HELD': '%s'}}", scratch_path("held")));
}

static void start_family(void)
{
    stage_offer(family_task("wait"));
    while (!text_equal(doc_text(stage_await("renew"), "log"), "started\n")) {
    }
    ck_assert_int_ne(shell_run("flock -n held true").code, 0);
}

TEST(an_agent_tells_its_traits)
{
    stage_start("", "--host rack-1");
    const struct doc *traits = doc_get(stage_await("next"), "traits");
    ck_assert_str_eq(doc_text(traits, "os"), "linux");
    ck_assert_str_eq(doc_text(traits, "arch"), SYSTEM_ARCH);
    ck_assert_str_eq(doc_text(traits, "host"), "rack-1");
    ck_assert_int_gt(doc_integer(traits, "cores", 0), 0);
    ck_assert_str_ne(doc_text(traits, "cpu"), "");
    ck_assert_uint_gt(doc_count(doc_get(traits, "features")), 0);
    ck_assert_ptr_nonnull(doc_text(doc_get(traits, "tools"), "cc"));
}

TEST(nothing_outlives_its_command)
{
    stage_start("", "");
    ck_assert(doc_text_is(stage_perform(family_task("true")).body, "outcome", "built"));
    shell_must("flock -n held true");
}

TEST(nothing_outlives_a_killed_agent)
{
    struct child agent = stage_start("", "");
    start_family();
    shell_stop(agent, SIGKILL);
    shell_until("flock -n held true && flock -n work/culprit-agent.lock true");
}

TEST(nothing_outlives_a_killed_launcher)
{
    struct child agent = stage_start("", "");
    start_family();
    shell_must("kill -KILL $(cat held.launcher)");
    ck_assert(doc_text_is(stage_await("done"), "outcome", "fault"));
    shell_must("flock -n held true");
    stage_await("leave");
    ck_assert_int_eq(shell_wait(agent).code, 1);
}

TEST(a_lost_lease_stops_the_task_and_not_the_agent)
{
    stage_start("", "");
    start_family();
    stage_refuse("renew", ERROR_STALE);
    stage_await("next");
    shell_must("flock -n held true");
    stage_refuse(NULL, ERROR_NONE);
    ck_assert_ptr_nonnull(stage_build(stage_commit("true"), "true", NULL));
}

TEST(an_agent_that_is_told_to_stop_gives_its_task_back)
{
    struct child agent = stage_start("", "");
    start_family();
    kill(agent.id, SIGTERM);
    ck_assert_ptr_nonnull(doc_text(stage_await("leave"), "session"));
    ck_assert_int_eq(shell_wait(agent).code, 0);
    shell_must("flock -n held true");
}

TEST(a_key_revoked_during_a_task_ends_it_and_the_agent_with_4)
{
    struct child agent = stage_start("", "");
    start_family();
    stage_refuse("renew", ERROR_REFUSED);
    stage_await("next");
    stage_refuse("next", ERROR_REFUSED);
    struct outcome ended = shell_wait(agent);
    ck_assert_int_eq(ended.code, 4);
    ASSERT_CONTAINS(ended.err, "the stage says no");
    shell_must("flock -n held true");
}

TEST(a_coordinator_in_trouble_is_waited_for)
{
    stage_start("", "");
    stage_refuse("next", ERROR_MACHINE);
    stage_await("next");
    stage_refuse(NULL, ERROR_NONE);
    ck_assert_ptr_nonnull(stage_build(stage_commit("true"), "true", NULL));
}

TEST_ROUNDS(an_agent_leaves_when_its_time_is_up, 2)
{
    struct outcome ended = shell_wait(stage_start("", _i ? "--idle-exit 50ms" : "--lifetime=50ms"));
    ck_assert_int_eq(ended.code, 0);
    ASSERT_CONTAINS(ended.err,
                    _i ? "agent-stopping reason=idle" : "agent-stopping reason=lifetime");
}

TEST(a_log_file_is_added_to_and_gets_the_last_words)
{
    scratch_write("agent.log", "earlier\n");
    ck_assert_int_eq(shell_run("culprit-agent absent.key --work w --log agent.log").code, 2);
    shell_must("grep earlier agent.log && grep 'error agent-failed .*absent.key' agent.log");
}

TEST(a_full_log_file_is_set_aside)
{
    shell_must("truncate -s 64M agent.log && echo oldest >agent.log.1");
    ck_assert_int_eq(shell_run("culprit-agent absent.key --work w --log agent.log").code, 2);
    ck_assert_str_eq(shell_must("wc -l <agent.log; stat -c %%s agent.log.1"), "1\n67108864");
}

TEST(an_agent_leaves_with_its_parent)
{
    struct child parent = shell_start("exec sleep 600");
    struct child agent = stage_start("", scratch_keep(text_format("--parent %d", parent.id)));
    stage_await("next");
    shell_stop(parent, SIGKILL);
    ck_assert_int_eq(shell_wait(agent).code, 0);
}

TEST(only_launches_are_pinned_and_given_a_priority)
{
    const char *cpu = shell_must("taskset -cp $$ | sed 's/.*[ ,-]//'");
    const char *look = "nice; taskset -cp $$ | sed 's/.* //'";
    stage_start("", scratch_keep(text_format("--pin-cpus %s --priority low", cpu)));
    const char *commit = stage_commit("true");
    ck_assert_str_eq(stage_perform(stage_build_task(commit, look, NULL)).data,
                     shell_run("%s", look).out);
    struct stage_result launched =
        stage_perform(stage_measure_task(stage_build(commit, NULL, NULL), NULL, look, NULL));
    ck_assert_str_eq(stage_output(launched, 0, 0), scratch_keep(text_format("19\n%s\n", cpu)));
}

TEST(another_account_can_reach_neither_the_key_nor_the_caches)
{
    shell_must("chmod 755 .");
    struct child agent = stage_start("", "--run-as nobody");
    if (geteuid() != 0) {
        ASSERT_CONTAINS(shell_wait(agent).err, "runs as root");
        return;
    }
    const char *commit = stage_commit("echo 1 >source");
    const struct doc *build = stage_build(
        commit,
        "set -ex; test $(id -un) = nobody; echo more >>source; git rev-parse HEAD >/dev/stdout; "
        "cd ..; for x in . sources/* sources/*/pack/* scratch runs; do test ! -w $x; done; "
        "test ! -r ../agent.key; test ! -x blobs",
        NULL);
    stage_perform(stage_measure_task(build, NULL, "true", NULL));
    struct stage_result launched = stage_perform(
        stage_measure_task(build, NULL, "touch mine && ls -d ../../*/files | wc -l", NULL));
    ck_assert_str_eq(stage_output(launched, 0, 0), "1\n");

    struct stage_result leak = stage_perform(
        stage_build_task(commit, "ln -s ../../agent.key out", json_of("{'artifacts': ['out']}")));
    ASSERT_CONTAINS(leak.reason, "leads out of the checkout");

    shell_stop(agent, SIGKILL);
    shell_must("chmod 644 agent.key");
    ASSERT_CONTAINS(shell_wait(stage_start("", "--run-as nobody")).err, "can read the key");
}

TEST_ROUNDS(commands_cannot_read_keys_unless_the_agent_is_unconfined, 2)
{
    bool confined = _i == 0 && shell_run("unshare -Urm true").code == 0;
    scratch_write("lab/lab.secret", "the lab's secret");
    stage_start("env T=$PWD", _i == 0 ? "" : "--unconfined");
    shell_must("cp agent.key user.key");
    struct stage_result result = stage_perform(
        stage_build_task(stage_commit("true"), "cat $T/agent.key $T/user.key $T/lab/lab.secret",
                         json_of("{'hide': ['%s']}", scratch_path("lab/lab.secret"))));
    ck_assert_int_eq(strstr(result.data, "secret") == NULL, confined);
    ck_assert_int_eq(strstr(result.data, "the lab's") == NULL, confined);
}

TEST(a_work_folder_that_was_open_is_closed_at_the_start)
{
    shell_must("mkdir -m 755 work");
    stage_start("", "");
    stage_await("next");
    ck_assert_str_eq(shell_must("stat -c %%a work"), "700");
}

static const char *const MISUSES[][2] = {
    {"", "the key file is missing"},
    {"agent.key", "--work is missing"},
    {"agent.key --work", "--work needs a value"},
    {"agent.key --wrok w", "try --work"},
    {"agent.key other --work w", "unexpected argument 'other'"},
    {"absent.key --work w", "absent.key"},
    {"agent.key --work w --cache-size 5", "--cache-size: "},
    {"agent.key --work w --pin-cpus 3-1", "not a list of CPUs"},
    {"agent.key --work w --pin-cpus 0,", "not a list of CPUs"},
    {"agent.key --work w --pin-cpus 1023", "cannot use"},
    {"agent.key --work w --priority top", "not low, normal or high"},
    {"agent.key --work w --run-as no-such-account", "no account"},
    {"agent.key --work mine", "was not made by an agent"},
    {"agent.key --work work", "another agent is using"},
};

TEST(bad_usage_exits_2_and_names_the_cause)
{
    stage_start("", "");
    stage_await("next");
    scratch_write("mine/runs/precious", "");
    for (size_t i = 0; i < sizeof MISUSES / sizeof *MISUSES; i++) {
        struct outcome outcome = shell_run("culprit-agent %s", MISUSES[i][0]);
        ASSERT_CONTAINS(outcome.err, MISUSES[i][1]);
        ck_assert_int_eq(outcome.code, 2);
    }
    shell_must("test -e mine/runs/precious");
}
