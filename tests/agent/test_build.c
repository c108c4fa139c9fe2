#include <signal.h>

#include "common/text.h"
#include "tests/agent/stage.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static struct stage_result build(const char *commit, const char *command, const struct doc *more)
{
    return stage_perform(stage_build_task(commit, command, more));
}

static void assert_outcome(struct stage_result result, const char *outcome)
{
    ck_assert_msg(doc_text_is(result.body, "outcome", outcome), "%s: %s\n%.1000s",
                  doc_text(result.body, "outcome"), result.reason, result.data);
}

TEST(a_build_sees_its_commit_its_variables_and_the_pinned_files)
{
    stage_start("env GIT_DIR=/elsewhere", "");
    const char *commit = stage_commit("echo tracked >source; echo old >extra");
    scratch_write("extra", "pinned\n");
    struct stage_result result =
        build(commit,
              "cat source extra; git rev-parse HEAD; git status -s; git log --format=%s; "
              "echo $CULPRIT_COMMIT $CULPRIT_AGENT $CULPRIT_POOL $MINE >&2",
              json_of("{'with': '%s', 'env': {'MINE': 'x'}}", stage_pin("extra")));
    assert_outcome(result, "built");
    ck_assert_str_eq(result.data, scratch_keep(text_format("tracked\npinned\n%s\n M extra\nChange\n"
                                                           "%s one fast x\n",
                                                           commit, commit)));
    shell_must("test ! -e work/culprit-checkout");
}

TEST(commits_with_equal_artifacts_have_equal_content)
{
    stage_start("", "");
    const struct doc *only = json_of("{'artifacts': ['out']}");
    const char *command = "(cat source; pwd) >out";
    const struct doc *first = stage_build(stage_commit("echo 1 >source"), command, only);
    const struct doc *second = stage_build(stage_commit("echo 1 >notes"), command, only);
    const struct doc *third = stage_build(stage_commit("echo 2 >source"), command, only);
    ck_assert_str_eq(doc_text(first, "content"), doc_text(second, "content"));
    ck_assert_str_ne(doc_text(first, "content"), doc_text(third, "content"));
}

static const struct {
    const char *command;
    const char *more;
    const char *outcome;
    const char *reason;
} FAILURES[] = {
    {"echo oops; exit 3", "{}", "broken", "the build exited with code 3"},
    {"kill -SEGV $$", "{}", "broken", "signal 11"},
    {"true", "{'artifacts': ['absent']}", "broken", "nothing matches 'absent'"},
    {NULL, "{'command': ['no-such-program']}", "broken", "could not start 'no-such-program'"},
    {"sleep 600", "{'timeout_seconds': 0.05}", "timeout", "time limit of 50ms"},
    {"kill -KILL $$", "{}", "fault", "killed"},
    {"sh -c 'kill -KILL $$'; exit $?", "{}", "fault", "killed"},
    {"printf '#!/bin/sh\\nkill -KILL $$' >ld; chmod +x ld; gcc -B. -xc /dev/null",
     "{'env': {'LC_ALL': 'C'}}", "fault", "killed"},
    {"/bin/echo x >/dev/full", "{'env': {'LC_ALL': 'C'}}", "fault", "a disk is full"},
    {"true", "{'kind': 'dance'}", "fault", "too old for 'dance'"},
};

TEST(a_broken_commit_is_told_from_a_faulty_machine)
{
    stage_start("", "");
    const char *commit = stage_commit("echo 1 >source");
    for (size_t i = 0; i < sizeof FAILURES / sizeof *FAILURES; i++) {
        struct stage_result result =
            build(commit, FAILURES[i].command, json_of("%s", FAILURES[i].more));
        assert_outcome(result, FAILURES[i].outcome);
        ASSERT_CONTAINS(result.reason, FAILURES[i].reason);
    }
}

TEST(sources_that_nobody_can_have_break_the_commit_and_other_refusals_do_not)
{
    stage_start("", "");
    const char *commit = stage_commit("echo 1 >source");
    stage_refuse("source", ERROR_INPUT);
    assert_outcome(build(commit, "true", NULL), "broken");
    stage_refuse("source", ERROR_MACHINE);
    assert_outcome(build(commit, "true", NULL), "fault");
    stage_refuse("blob-get", ERROR_INPUT);
    assert_outcome(build(commit, "true", NULL), "fault");
    stage_refuse("blob-put", ERROR_INPUT);
    assert_outcome(build(commit, "true", NULL), "fault");
}

TEST(a_long_log_keeps_its_end_from_the_start_of_a_line)
{
    stage_start("", "");
    struct stage_result result = build(stage_commit("true"), "seq -f 'line %g' 90000", NULL);
    ck_assert(text_starts(result.data, "line 8"));
    ck_assert(text_ends(result.data, "line 90000\n"));
}

TEST(only_an_incremental_build_keeps_outputs)
{
    stage_start("", "");
    const struct doc *incremental = json_of("{'incremental': 'key'}");
    const char *first = stage_commit("echo 1 >same; echo 1 >changed; echo 1 >gone");
    const char *second = stage_commit("echo 2 >changed; rm gone");
    stage_build(first, "touch -d 2001-01-01 output", incremental);
    const char *times = "ls; cat changed; stat -c %y same";
    const char *before = build(first, "stat -c %y same", incremental).data;
    ck_assert_str_eq(build(second, times, incremental).data,
                     scratch_keep(text_format("changed\noutput\nsame\n2\n%s", before)));
    ck_assert_str_eq(build(second, "ls", NULL).data, "changed\nsame\n");
}

TEST(an_incremental_build_that_was_cut_short_leaves_nothing_behind)
{
    stage_start("", "");
    const char *commit = stage_commit("echo 1 >source");
    const struct doc *incremental = json_of("{'incremental': 'key'}");
    assert_outcome(build(commit, "touch half; kill -KILL $$", incremental), "fault");
    ck_assert_str_eq(build(commit, "ls", incremental).data, "source\n");
}

TEST(sources_that_are_here_are_not_asked_for_again_unless_they_are_damaged)
{
    struct child agent = stage_start("", "");
    const char *first = stage_commit("echo 1 >same");
    stage_build(first, NULL, NULL);
    shell_stop(agent, SIGKILL);
    shell_must("rm -f work/sources/*/pack/*.idx");

    stage_start("", "");
    stage_offer(stage_build_task(stage_commit("echo 2 >other"), "cat same other", NULL));
    ck_assert(doc_has_text(doc_get(stage_await("source"), "have"), first));
    ck_assert_uint_eq(doc_count(doc_get(stage_await("source"), "have")), 0);
    ck_assert(doc_text_is(stage_await("done"), "outcome", "built"));
}

TEST(submodules_are_checked_out_and_only_inside_the_tree)
{
    stage_start("", "");
    const char *inner = stage_commit("echo inner >file");
    const char *outer = stage_commit(scratch_keep(
        text_format("rm file; mkdir lib; ln -s %s link; git update-index --add --cacheinfo "
                    "160000,%s,lib",
                    scratch_folder(), inner)));
    const char *layout = "{'submodules': [{'path': '%s', 'commit': '%s'}]}";
    ck_assert_str_eq(build(outer, "cat lib/file", json_of(layout, "lib", inner)).data, "inner\n");
    assert_outcome(build(outer, "true", json_of(layout, "../..", inner)), "broken");
    assert_outcome(build(outer, "true", json_of(layout, "link", inner)), "broken");
    shell_must("test ! -e file");
}

TEST(a_malformed_list_of_submodules_is_only_a_file)
{
    stage_start("", "");
    const struct doc *incremental = json_of("{'incremental': 'key'}");
    const char *inner = stage_commit("mkdir -p a/b; touch .hidden a/b/gone a/.gitmodules");
    const char *first = stage_commit(scratch_keep(text_format(
        "mkdir lib; git update-index --add --cacheinfo 160000,%s,lib; echo [ >.gitmodules",
        inner)));
    const char *second = stage_commit("rm -r a/b; echo [[ >.gitmodules");
    const char *look = "cat .gitmodules; find . -type f ! -name .git | LC_ALL=C sort | xargs";
    ck_assert_str_eq(build(first, look, incremental).data,
                     "[\n./.gitmodules ./.hidden ./a/.gitmodules ./a/b/gone\n");
    ck_assert_str_eq(build(second, look, incremental).data,
                     "[[\n./.gitmodules ./.hidden ./a/.gitmodules\n");
    ck_assert_str_eq(build(inner, "git status -s; ls -A | grep modules", incremental).data, "");
}

TEST(a_build_that_nests_folders_without_end_breaks_only_its_own_commit)
{
    stage_start("", "");
    const char *commit = stage_commit("true");
    struct stage_result result = build(commit, "mkdir -p $(seq -f %0100g -s / 100)", NULL);
    assert_outcome(result, "broken");
    ASSERT_CONTAINS(result.reason, "limit of 3072 bytes");
    assert_outcome(build(commit, "true", NULL), "built");
}

TEST(a_result_that_the_lab_does_not_take_becomes_a_fault)
{
    stage_start("", "");
    stage_refuse("done", ERROR_INPUT);
    assert_outcome(build(stage_commit("true"), "true", NULL), "built");
    const struct doc *second = stage_await("done");
    ck_assert(doc_text_is(second, "outcome", "fault"));
    ASSERT_CONTAINS(doc_text(second, "reason"), "the stage says no");
}

TEST(a_harness_is_set_up_once_and_its_failure_is_named)
{
    stage_start("", "");
    const char *harness = stage_commit("echo tool >tool");
    const char *commit = stage_commit("rm tool");
    const char *layout = "{'harness': {'repository': 'tools', 'commit': '%s', 'setup': '%s'}}";
    const struct doc *good = json_of(layout, harness, "cat tool >>made");
    stage_build(commit, "true", good);
    ck_assert_str_eq(build(commit, "cat $CULPRIT_HARNESS/made", good).data, "tool\n");

    struct stage_result failed = build(commit, "true", json_of(layout, harness, "echo no; false"));
    assert_outcome(failed, "harness-failed");
    ck_assert_str_eq(failed.data, "no\n");
}

TEST(the_caches_stay_within_their_limit_and_spare_the_task_under_way)
{
    stage_start("", "--cache-size 300KB");
    const char *commit = stage_commit("true");
    const struct doc *builds[6];
    for (int i = 0; i < 6; i++) {
        builds[i] = stage_build(commit, "head -c 200000 /dev/urandom >noise", NULL);
    }
    ck_assert_str_eq(shell_must("ls work/blobs"), doc_text(builds[5], "artifact"));
    struct stage_result result =
        stage_perform(stage_measure_task(builds[0], builds[1], "wc -c <noise", NULL));
    ck_assert_str_eq(stage_output(result, 1, 0), "200000\n");
}

TEST(a_download_that_broke_off_counts_against_the_cache)
{
    stage_start("", "--cache-size 100KB");
    const char *commit = stage_commit("true");
    scratch_write("extra", "pinned\n");
    const char *pinned = stage_pin("extra");
    stage_await("next");
    shell_must("head -c 200000 /dev/zero >work/blobs/draft-%s", pinned);
    stage_refuse("blob-get", ERROR_NOT_FOUND);
    const char *more = "{'harness': {'repository': 'tools', 'commit': '%s'}}";
    assert_outcome(build(commit, "true", json_of(more, commit)), "fault");
    shell_must("test ! -e work/blobs/draft-%s", pinned);
}

TEST(the_caches_hold_no_more_than_so_many_entries)
{
    struct child agent = stage_start("", "");
    stage_await("next");
    shell_stop(agent, SIGKILL);
    shell_must("cd work/blobs && seq 10100 | xargs touch -d 2001-01-01");
    stage_start("", "");
    const struct doc *built = stage_build(stage_commit("true"), NULL, NULL);
    shell_must("test $(ls work/blobs | wc -l) -le 10000 -a -e work/blobs/%s",
               doc_text(built, "artifact"));
}
