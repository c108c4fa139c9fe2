/* The Windows agent under Wine. `make test-platforms` runs this, through tests/platforms/run. */
#include <signal.h>

#include "common/text.h"
#include "tests/agent/stage.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define PROBE "cp $CROSS_BUILD/windows-x64/probe.exe ."

static const struct doc *built;

static struct child start(const char *flags)
{
    scratch_write("bin/culprit-agent",
                  "#!/bin/sh\nexec wine \"$CROSS_BUILD/windows-x64/culprit-agent.exe\" \"$@\"\n");
    return stage_start("env PATH=\"$PWD/bin:$PATH\"", flags);
}

static struct child start_with_probe(void)
{
    struct child agent = start("");
    built = stage_build(stage_commit(PROBE), NULL, NULL);
    return agent;
}

static struct stage_result launch(const char *command, const struct doc *more)
{
    return stage_perform(stage_measure_task(built, NULL, command, more));
}

static void await_no_family(void)
{
    shell_until("! grep -lsa 'sleep-in-the-famil[y]' /proc/[0-9]*/cmdline | grep -q .");
}

TEST(it_says_that_it_is_windows)
{
    start("");
    const struct doc *traits = doc_get(stage_await("next"), "traits");
    ck_assert_str_eq(doc_text(traits, "os"), "windows");
    ck_assert_str_eq(doc_text(traits, "arch"), "x64");
    ck_assert(doc_has_text(doc_get(traits, "features"), "sse4.2"));
}

TEST(names_of_any_script_and_length_survive_checkout_packing_and_results)
{
    start("");
    const char *deep = shell_must("printf '%%0100d/%%0100d/%%0100d' 1 2 3");
    const char *commit = stage_commit(scratch_keep(
        text_format("mkdir -p 'é 日本' %s; echo one >'é 日本/ж.txt'; echo two >%s/f", deep, deep)));
    built = stage_build(commit, "mkdir out && copy \"é 日本\\ж.txt\" out\\ü.txt", NULL);
    struct stage_result result =
        launch("copy out\\ü.txt out\\結果.json", json_of("{'results': 'out\\\\*.json'}"));
    ck_assert_str_eq(stage_output(result, 0, 0), "one\n");
    ck_assert_str_eq(doc_text(doc_at(doc_get(doc_at(result.launches, 0), "outputs"), 0), "name"),
                     "out/結果.json");
    ck_assert_str_eq(shell_must("cat work/runs/*/files/%s/f", deep), "two");
    ck_assert_str_eq(
        shell_must("tar -xOf blobs/%s 'é 日本/ж.txt' 2>/dev/null", doc_text(built, "artifact")),
        "one");
}

TEST(an_incremental_build_keeps_its_outputs)
{
    start("");
    const struct doc *incremental = json_of("{'incremental': 'key'}");
    stage_build(stage_commit("printf a >source"), "type source >>all", incremental);
    built = stage_build(stage_commit("printf b >source"), "type source >>all", incremental);
    ck_assert_str_eq(stage_output(launch("type all", NULL), 0, 0), "ab");
}

TEST(arguments_and_variables_arrive_as_they_were_sent)
{
    start_with_probe();
    struct doc *more =
        json_of("{'command': ['probe', 'echo', '{benchmarks}'], 'env': {'Mixed': "
                "'é日本'}, 'batches': [{'benchmarks': ['', 'a b\\\\', 'ж&%%OS%%']}]}");
    doc_add_text(doc_get(more, "command"), "F(x: \"y\\\")");
    ck_assert_str_eq(stage_output(launch(NULL, more), 0, 0), "[][a b\\][ж&%OS%][F(x: \"y\\\")]");
    doc_remove(more, "command");
    ck_assert_str_eq(
        stage_output(launch("\"probe.exe\" variable mixed && probe echo \"a&b\"", more), 0, 0),
        "[é日本][a&b]");
}

TEST(a_batch_file_cannot_be_made_to_run_a_benchmarks_name)
{
    start("");
    built =
        stage_build(stage_commit(PROBE "; printf '@probe echo %%*\\r\\n' >run.cmd"), NULL, NULL);
    struct stage_result result =
        launch(NULL, json_of("{'command': ['run', 'List<T>', 'a&echo b']}"));
    ck_assert_str_eq(stage_output(result, 0, 0), "[List<T>][a&echo b]");
    ASSERT_CONTAINS(launch(NULL, json_of("{'command': ['run', '%%OS%%']}")).reason, "safely");
}

TEST(endings_are_told_apart)
{
    start_with_probe();
    ck_assert(doc_text_is(doc_at(launch("probe exit 125", NULL).launches, 0), "status", "skipped"));
    ASSERT_CONTAINS(launch("probe exit 3", NULL).reason, "exited with code 3");
    ASSERT_CONTAINS(launch("probe exit 0xC0000005", NULL).reason, "status 0xC0000005");
    ASSERT_CONTAINS(launch(NULL, json_of("{'command': ['absent']}")).reason, "no program 'absent'");
    ASSERT_CONTAINS(launch("probe echo\nprobe echo", NULL).reason, "first line");
}

TEST(wall_and_cpu_time_are_read)
{
    start_with_probe();
    const struct doc *one =
        doc_at(launch(NULL, json_of("{'command': ['probe', 'spin'], 'meter': 'cpu'}")).launches, 0);
    ck_assert_double_gt(doc_number(one, "value", 0), 0);
    ck_assert_double_gt(doc_number(one, "seconds", 0), 0);
}

TEST_ROUNDS(a_lost_lease_or_a_killed_agent_ends_the_whole_tree, 2)
{
    struct child agent = start_with_probe();
    stage_offer(stage_measure_task(built, NULL, "probe family", NULL));
    while (!text_equal(doc_text(stage_await("renew"), "log"), "started")) {
    }
    if (_i == 0) {
        stage_refuse("renew", ERROR_STALE);
        stage_await("next");
    } else {
        shell_stop(agent, SIGKILL);
    }
    await_no_family();
}

TEST(a_launch_has_a_time_limit)
{
    start_with_probe();
    ASSERT_CONTAINS(launch("probe family", json_of("{'timeout_seconds': 0.5}")).reason,
                    "time limit");
    await_no_family();
}

TEST(an_archive_cannot_name_a_device_or_a_stream)
{
    start("");
    const char *commit = stage_commit("true");
    static const char *const NAMES[] = {"nul.txt", "a:b", "..\\x", "dot."};
    for (size_t at = 0; at < sizeof NAMES / sizeof *NAMES; at++) {
        scratch_write(NAMES[at], "");
        struct stage_result result = stage_perform(
            stage_build_task(commit, NULL, json_of("{'with': '%s'}", stage_pin(NAMES[at]))));
        ASSERT_CONTAINS(result.reason,
                        NAMES[at][0] == '.' ? "outside its folder" : "no file can be named");
    }
}

TEST(the_install_script_makes_a_service_that_works_and_stops)
{
    struct child writer_of_key = start("");
    stage_await("next");
    shell_stop(writer_of_key, SIGKILL);
    const char *script =
        "wine cmd /c \"$(winepath -w \"$CROSS_BUILD/windows-x64/install-agent.cmd\")\"";
    shell_must("%s agent.key --host served", script);
    ck_assert_str_eq(doc_text(doc_get(stage_await("next"), "traits"), "host"), "served");
    built = stage_build(stage_commit(PROBE), NULL, NULL);
    ck_assert_str_eq(stage_output(launch("probe echo x", NULL), 0, 0), "[x]");
    shell_must("%s /uninstall", script);
    shell_until("grep 'agent-stopping reason=asked' \"$WINEPREFIX/drive_c/culprit/agent.log\"");
}

TEST(the_doctor_knows_windows)
{
    struct outcome outcome =
        shell_run("wine \"$CROSS_BUILD/windows-x64/culprit-agent.exe\" doctor");
    ASSERT_CONTAINS(outcome.out, "power plan");
    ASSERT_CONTAINS(outcome.out, "with 20 pairs");
}
