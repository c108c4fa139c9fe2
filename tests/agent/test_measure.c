#include "common/text.h"
#include "tests/agent/stage.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static const struct doc *older;
static const struct doc *newer;

static void build_both(const char *first, const char *second, const char *command)
{
    stage_start("", "");
    older = stage_build(stage_commit(first), command, NULL);
    newer = stage_build(stage_commit(second), command, NULL);
}

static void build_plain(void)
{
    build_both("echo old >name", "echo new >name", NULL);
}

static struct stage_result measure(const char *command, const struct doc *more)
{
    return stage_perform(stage_measure_task(older, newer, command, more));
}

static const char *status_of(struct stage_result result, size_t launch)
{
    return doc_text_or(doc_at(result.launches, launch), "status", result.reason);
}

static double value_of(struct stage_result result, size_t launch)
{
    ck_assert_str_eq(status_of(result, launch), "ok");
    return doc_number(doc_at(result.launches, launch), "value", -1);
}

TEST(launches_run_in_order_in_a_kept_folder_after_one_warm_up)
{
    build_plain();
    const char *command = "cat name >>seen; cat seen; echo noise >&2";
    struct stage_result first = measure(command, json_of("{'warmup': 1, 'order': [1, 0]}"));
    ck_assert_uint_eq(doc_count(first.launches), 4);
    ck_assert(doc_flag(doc_at(first.launches, 1), "warmup"));
    ck_assert(!doc_flag(doc_at(first.launches, 2), "warmup"));
    ck_assert_int_eq(doc_integer(doc_at(first.launches, 2), "build", -1), 1);
    ck_assert_str_eq(stage_output(first, 2, 0), "new\nnew\n");

    struct stage_result second = measure(command, json_of("{'warmup': 1}"));
    ck_assert_uint_eq(doc_count(second.launches), 2);
    ck_assert_str_eq(stage_output(second, 0, 0), "old\nold\n");
}

TEST(both_sides_get_a_path_and_an_environment_of_one_size)
{
    build_plain();
    struct stage_result result = measure("pwd | wc -c; env | wc -c", NULL);
    ck_assert_str_eq(stage_output(result, 0, 0), stage_output(result, 1, 0));
}

TEST(the_users_environment_replaces_the_agents)
{
    stage_start("env AGENTS=1", "");
    older = stage_build(stage_commit("true"), NULL, NULL);
    const char *command = "echo $AGENTS,$USERS";
    ck_assert_str_eq(stage_output(measure(command, NULL), 0, 0), "1,\n");
    ck_assert_str_eq(
        stage_output(measure(command, json_of("{'environment': {'USERS': '2'}}")), 0, 0), ",2\n");
}

TEST(benchmarks_reach_a_command_as_text_one_batch_at_a_time)
{
    build_plain();
    const char *batches = "'batches': [{'benchmarks': ['a b', '$(c) {dir}'], 'filter': '{dir}|x'}, "
                          "{'benchmarks': ['d']}]";
    struct stage_result list =
        measure(NULL, json_of("{'command': ['printf', '[%%s]', '{benchmarks}', 'f={filter}'], %s}",
                              batches));
    ck_assert_str_eq(stage_output(list, 0, 0), "[a b][$(c) {dir}][f={dir}|x]");
    ck_assert_str_eq(stage_output(list, 0, 1), "[d][f=]");

    struct stage_result text =
        measure("echo \"$CULPRIT_BENCHMARKS\" | cmp - $CULPRIT_BENCHMARKS_FILE && "
                "echo \"$CULPRIT_BENCHMARKS\" {filter}",
                json_of("{%s}", batches));
    ck_assert_str_eq(stage_output(text, 1, 0), "a b\n$(c) {dir} {filter}\n");
    ck_assert_str_eq(stage_output(text, 1, 1), "d {filter}\n");

    struct stage_result folder = measure(NULL, json_of("{'command': ['cat', '{dir}/name']}"));
    ck_assert_str_eq(stage_output(folder, 1, 0), "new\n");
}

static const struct {
    const char *command;
    const char *more;
    const char *status;
    const char *reason;
} ENDINGS[] = {
    {"exit 125", "{}", "skipped", "code 125"},
    {"exit 1", "{}", "failed", "the launch exited with code 1"},
    {"./absent", "{}", "failed", "only the artifacts"},
    {"kill -KILL $$", "{}", "failed", "out of memory"},
    {"sleep 600", "{'timeout_seconds': 0.05}", "timeout", "time limit"},
    {"true", "{'results': 'name'}", "failed", "wrote nothing at 'name'"},
    {"true", "{'results': '../x'}", "failed", "inside the launch's folder"},
    {"ln -s /etc out", "{'results': 'out/passwd'}", "failed", "wrote nothing"},
    {"cat /dev/zero", "{}", "failed", "printed more than the limit of 128 MiB"},
    {"truncate -s 1T out", "{'results': 'out'}", "failed", "larger than the limit of 128 MiB"},
};

TEST(a_task_stops_at_the_first_launch_that_does_not_end_well)
{
    build_plain();
    for (size_t i = 0; i < sizeof ENDINGS / sizeof *ENDINGS; i++) {
        struct stage_result result = measure(ENDINGS[i].command, json_of("%s", ENDINGS[i].more));
        ck_assert_str_eq(status_of(result, 0), ENDINGS[i].status);
        ck_assert_uint_eq(doc_count(result.launches), 1);
        ASSERT_CONTAINS(result.reason, ENDINGS[i].reason);
    }
}

TEST(a_failed_launch_keeps_its_log_and_spoils_nothing_for_the_next_try)
{
    build_plain();
    for (int round = 0; round < 2; round++) {
        struct stage_result result = measure("echo half >>state; cat state >&2; false", NULL);
        ck_assert_str_eq(doc_text(doc_at(result.launches, 0), "log"), "half\n");
    }
}

TEST(only_the_files_that_a_launch_wrote_are_its_results)
{
    build_both("mkdir out; echo input >out/old.json", "true", NULL);
    struct stage_result result = measure(
        "cat out/old.json && mkdir out/new && echo $$ >>out/new/a.json && touch out/plot.svg",
        json_of("{'results': 'out', 'order': [0, 0]}"));
    const struct doc *outputs = doc_get(doc_at(result.launches, 1), "outputs");
    ck_assert_uint_eq(doc_count(outputs), 1);
    ck_assert_str_eq(doc_text(doc_at(outputs, 0), "name"), "out/new/a.json");
    ck_assert_ptr_null(strstr(stage_output(result, 1, 0), stage_output(result, 0, 0)));
}

TEST_ROUNDS(large_outputs_travel_as_a_bundle, 2)
{
    build_plain();
    struct stage_result result =
        measure(_i ? "seq 100000; cat name" : "seq 1500000; cat name", NULL);
    ck_assert_ptr_nonnull(doc_text(result.body, "bundle"));
    ck_assert(text_ends(stage_output(result, 0, 0), "00000\nold\n"));
    ck_assert(text_starts(stage_output(result, 1, 0), "1\n2\n"));
}

/* Hard links are the quickest files to make, and long names reach the limit with the fewest. */
#define MANY_FILES(count)                                                        \
    "d=out/$(seq -f %0250g -s / 8); mkdir -p $d && cd $d && echo >0 && perl -e " \
    "'link 0, $_ or die for 1.." #count "'"

TEST(a_task_ends_early_rather_than_list_more_files_than_a_message_holds)
{
    build_plain();
    const struct doc *more = json_of("{'results': 'out', 'order': [0, 1, 1, 0]}");
    struct stage_result result = measure(MANY_FILES(2000), more);
    ck_assert_uint_eq(doc_count(result.launches), 2);
    ck_assert_str_eq(status_of(result, 1), "ok");

    result = measure(MANY_FILES(4000), more);
    ASSERT_CONTAINS(result.reason, "6 MiB for their names");
    ck_assert_uint_eq(doc_count(doc_get(doc_at(result.launches, 0), "outputs")), 0);
    ck_assert_str_eq(result.data, "");
}

TEST(a_diagnosis_has_both_streams)
{
    build_plain();
    struct stage_result result =
        measure("cat name; echo aside >&2", json_of("{'kind': 'diagnose'}"));
    ck_assert_str_eq(stage_output(result, 1, 0), "new\naside\n");
}

static void build_programs(void)
{
    build_both("echo '#include <stdlib.h>\n#include <string.h>\nint main(void) { size_t n = SIZE; "
               "memset(malloc(n), 1, n); for (volatile size_t i = 0; i < n / 10; i++); }' >a.c; "
               "echo 1000000 >size",
               "echo 61000000 >size", "cc -fno-builtin -w -DSIZE=$(cat size) a.c -o a");
}

TEST(each_meter_reads_its_own_quantity)
{
    build_programs();
    struct stage_result wall = measure("echo hello; sleep 0.05", json_of("{'meter': 'wall'}"));
    ck_assert_double_ge(value_of(wall, 1), 5e7);
    ck_assert_str_eq(stage_output(wall, 0, 0), "hello\n");
    ck_assert_uint_eq(doc_count(doc_get(doc_at(wall.launches, 1), "outputs")), 0);

    struct stage_result cpu = measure("./a; sleep 0.05", json_of("{'meter': 'cpu'}"));
    ck_assert_double_gt(value_of(cpu, 1), 0);
    ck_assert_double_lt(value_of(cpu, 1), 1e9 * doc_number(doc_at(cpu.launches, 1), "seconds", 0));

    struct stage_result memory = measure("./a; true", json_of("{'meter': 'memory'}"));
    ck_assert_double_gt(value_of(memory, 1), 61e6);
    ck_assert_double_lt(value_of(memory, 0), 61e6);
}

TEST(every_launch_finds_the_folder_as_the_warm_up_left_it)
{
    build_both("mkdir -p a/b; echo 1 >a/b/kept; echo 2 >gone; echo 3 >tool; ln -s gone link",
               "true", NULL);
    const char *command = "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; cat a/b/kept; "
                          "stat -c %y gone; echo 4 >a/b/kept; rm -r gone link a/b; chmod +x tool; "
                          "ln -s / a/b; mkdir -p new/deep; chmod 0 new";
    struct stage_result result = measure(command, json_of("{'order': [0, 0, 0]}"));
    ASSERT_CONTAINS(stage_output(result, 0, 0), "a/b/kept");
    ck_assert_str_eq(stage_output(result, 1, 0), stage_output(result, 0, 0));
    ck_assert_str_eq(stage_output(result, 2, 0), stage_output(result, 0, 0));
}

TEST(two_equal_builds_of_one_commit_get_a_folder_each)
{
    build_plain();
    struct stage_result result = stage_perform(
        stage_measure_task(older, older, "cat name >>seen; cat seen", json_of("{'warmup': 1}")));
    ck_assert_str_eq(stage_output(result, 2, 0), "old\nold\n");
    ck_assert_str_eq(stage_output(result, 3, 0), "old\nold\n");
}

/* `./a PROCESSES BYTES`: each process holds its own bytes until all of them do. */
static const char HOLDER[] =
    "echo '#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n#include <sys/wait.h>\n"
    "int main(int c, char **v) { int n = atoi(v[1]), s = atoi(v[2]), p[2], first = 1; char b;"
    "pipe(p); while (first && --n > 0) first = fork(); memset(malloc(s), 1, s); close(p[1]);"
    "read(p[0], &b, 1); while (wait(0) > 0); }' >a.c";

static double memory_of(const char *command)
{
    return value_of(measure(command, json_of("{'meter': 'memory', 'order': [0]}")), 0);
}

TEST(memory_is_that_of_all_processes_together_however_small)
{
    build_both(HOLDER, "true", "cc -static -fno-builtin -w a.c -o a");
    ck_assert_double_eq_tol(memory_of("./a 4 20000000"), 80e6, 8e6);
    ck_assert_double_eq_tol(memory_of("./a 1 20000000; ./a 1 20000000"), 20e6, 8e6);
    ck_assert_double_eq_tol(memory_of("./a 1 1000000") - memory_of("./a 1 1"), 1e6, 0.5e6);
}

TEST(instructions_are_counted_over_all_processes)
{
    build_programs();
    const struct doc *meter = json_of("{'meter': 'instructions', 'order': [1]}");
    double once = value_of(measure("./a", meter), 0);
    ck_assert_double_gt(once, 61e5 * 3);
    ck_assert_double_eq_tol(value_of(measure("./a; ./a", meter), 0) / once, 2, 0.1);
}

TEST(make_has_nothing_to_do_inside_a_launch)
{
    build_both("printf 'out: in\\n\\tcp in out\\n' >Makefile; echo old >in", "echo new >in",
               "make");
    struct stage_result result = measure("make -q && cat out", NULL);
    ck_assert_str_eq(stage_output(result, 0, 0), "old\n");
    ck_assert_str_eq(stage_output(result, 1, 0), "new\n");
}

TEST(an_absolute_path_into_the_checkout_fails_with_advice)
{
    stage_start("", "");
    older = stage_build(stage_commit("echo old >name"), "echo cat $PWD/name >run",
                        json_of("{'incremental': 'key'}"));
    struct stage_result result = measure("sh run", NULL);
    ck_assert_str_eq(status_of(result, 0), "failed");
    ASSERT_CONTAINS(result.reason, "out of reach");
}

/* Like cargo, it goes by times, and builds into a folder that the environment may move. */
TEST(a_launch_that_can_build_never_shares_the_users_target_folder)
{
    const char *cargo = "t=${CARGO_TARGET_DIR:-target}; mkdir -p $t; "
                        "[ $t/out -nt in ] || { cp in $t/out; touch -d +1sec $t/out; }; cat $t/out";
    stage_start("env CARGO_TARGET_DIR=$PWD/shared", "");
    older = stage_build(stage_commit("echo old >in"), cargo, NULL);
    newer = stage_build(stage_commit("echo new >in"), cargo, NULL);
    struct stage_result result = measure(cargo, NULL);
    ck_assert_str_eq(stage_output(result, 0, 0), "old\n");
    ck_assert_str_eq(stage_output(result, 1, 0), "new\n");
}
