/* The questions that a developer asks on their own machine. */
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define HERE "T=$PWD; export T CULPRIT_STATE=$PWD/state; cd repo && "
#define FINGERPRINT "find repo/.git -type f -exec cksum {} + | sort"

static double ratio_of(const struct doc *job)
{
    assert_status(job, "compared");
    return doc_number(doc_at(doc_get(job, "effects"), 0), "ratio", 0);
}

TEST(one_revision_is_compared_with_new_edited_and_deleted_files)
{
    repository_with_step("repo", 3, 0);
    shell_must("cd repo && rm cost && echo 'work: 25 ns' >cost.new && echo 'work: 1 ns' "
               ">cost.ignored && echo '*.ignored' >.gitignore && git init -q nested");
    const char *before = shell_must(FINGERPRINT);
    const struct doc *job =
        shell_run(HERE "culprit compare HEAD --bench 'cat cost*' --format lines --json").json;
    ck_assert_double_eq_tol(ratio_of(job), 0.25, 1e-9);
    ck_assert_str_eq(shell_must(FINGERPRINT), before);
}

TEST(a_work_tree_without_edits_is_not_compared_with_itself)
{
    repository_with_step("repo", 3, 3);
    struct outcome same = shell_run(HERE "culprit compare HEAD " REPOSITORY_RECIPE);
    ck_assert_int_eq(same.code, 2);
    ASSERT_CONTAINS(same.err, "the work tree is the same as HEAD");
    ck_assert_double_eq_tol(
        ratio_of(shell_run(HERE "culprit compare HEAD~1 --json " REPOSITORY_RECIPE).json), 1.5,
        1e-9);
}

TEST_ROUNDS(a_lab_measures_the_work_tree_only_for_a_team_with_own_code, 2)
{
    lab_with_agents(_i ? "teams: {ops: {own_code: true}}\n" : "",
                    repository_path(repository_with_step("origin", 3, 0)), LAB_COST_RECIPE, 1,
                    NULL);
    struct outcome outcome = shell_run("git clone -q origin repo && cd repo && echo 'work: 200 ns' "
                                       ">cost && culprit compare HEAD --lab ../admin.key --json");
    if (_i) {
        ck_assert_double_eq_tol(ratio_of(outcome.json), 2, 1e-9);
    } else {
        ASSERT_CONTAINS(outcome.out, "may not send");
    }
}

/* A counter stands in for chance, so that the shares are the same on every run. */
#define EVERY_THIRD "echo >>$T/n$CULPRIT_COMMIT; [ $(($(wc -l <$T/n$CULPRIT_COMMIT) % 3)) != 0 ]"

static const char *const TESTS[][2] = {
    {"grep -q 100 cost", "made the test fail."},
    {"grep -q 100 cost || kill -SEGV $$", "made the test fail."},
    {"grep -q 100 cost || { " EVERY_THIRD "; }", "made the test flaky: it fails in "},
};

TEST_ROUNDS(the_commit_that_broke_a_test_is_found, COUNT_OF(TESTS))
{
    struct repository *repository = repository_with_step("repo", 9, 6);
    const struct doc *job =
        shell_run(HERE "culprit bisect base tip --format pass --json --bench '%s'", TESTS[_i][0])
            .json;
    assert_found(job, repository_id(repository, 6));
    ASSERT_CONTAINS(doc_text(job, "verdict"), TESTS[_i][1]);
}

static const char *const UNBROKEN[][2] = {
    {"test -e cost", "not-reproduced"},
    {"! test -e cost", "inconclusive"},
    {"./absent", "failed"},
};

TEST_ROUNDS(a_test_that_never_passes_or_never_runs_rules_nothing_out, COUNT_OF(UNBROKEN))
{
    repository_with_step("repo", 3, 2);
    assert_status(
        shell_run(HERE "culprit bisect base tip --format pass --json --bench '%s'", UNBROKEN[_i][0])
            .json,
        UNBROKEN[_i][1]);
}

TEST(a_size_is_exact_and_counts_each_file_once)
{
    struct repository *repository = repository_with_step("repo", 6, 4);
    const struct doc *job =
        shell_run(HERE
                  "culprit bisect base tip --format size --json --artifact out --artifact 'out/*' "
                  "--build 'read _ n _ <cost; mkdir out; head -c $((n * 40)) /dev/zero >out/app; "
                  "ln -s app out/link'")
            .json;
    assert_found(job, repository_id(repository, 4));
    ASSERT_CONTAINS(doc_text(job, "verdict"), "made the output 50.0% larger");
    ASSERT_CONTAINS(shell_must(HERE "culprit show last"), "6,000 bytes");
}

TEST(every_timed_build_is_a_clean_one)
{
    repository_with_step("repo", 2, 2);
    const struct doc *job =
        shell_run(HERE "culprit compare base tip --format build-time --min-effect 500%% --json "
                       "--build 'cat cost && test ! -e made && touch made && test $CCACHE_DISABLE'")
            .json;
    ck_assert(ratio_of(job) > 0 && !strstr(json_text(job), "failed on"));
}

TEST(a_monorepo_installs_once_for_each_lock_file_and_prepares_each_launch)
{
    struct repository *repository = repository_new("repo");
    repository_add(repository, (struct change){.files = {{.path = "app/lock", .text = "100"},
                                                         {.path = "app/cost", .text = "0"}}});
    repository_add_notes(repository, 6);
    int guilty = repository_write(repository, "app/lock", "150");
    repository_add_notes(repository, 8);
    repository_finish(repository);
    scratch_write(
        "repo/culprit.yaml",
        "workdir: app\ninstall: {run: 'echo >>$T/installs; mkdir deps; cp lock deps/n', reads: "
        "[lock], makes: [deps]}\n"
        "build: 'echo >>$T/builds; echo $CULPRIT_COMMIT >stamp'\nprepare: cp deps/n input\n"
        "bench: 'echo work: $(cat input) ns >out; rm input'\nresults: out\nformat: lines\n");
    assert_found(shell_run(HERE "culprit bisect base tip --json").json,
                 repository_id(repository, guilty));
    shell_must("test $(wc -l <installs) -le 4 && test $(wc -l <builds) -gt $(wc -l <installs)");
    ASSERT_CONTAINS(shell_run(HERE "culprit bisect base tip --prepare 'echo no input; false'").out,
                    "`prepare` exited with code 1: no input");
}

TEST(a_benchmark_that_the_old_commit_lacks_suggests_with)
{
    struct repository *repository = repository_new("repo");
    repository_write(repository, "cost", "work: 100 ns\n");
    repository_write(repository, "perf/run.sh", "cat cost\n");
    repository_finish(repository);
    ASSERT_CONTAINS(
        shell_run(HERE "culprit bisect base tip --format lines --bench 'sh perf/run.sh'").out,
        "--with perf/run.sh");
}

TEST(cleaning_frees_the_builds_and_keeps_the_jobs)
{
    struct repository *repository = repository_with_step("repo", 3, 2);
    const char *bisect = HERE "culprit bisect base tip --json --build 'head -c 300000 /dev/urandom "
                              ">big' " REPOSITORY_RECIPE;
    shell_must("%s", bisect);
    ck_assert_int_gt(doc_integer(shell_run(HERE "culprit clean --json").json, "freed_bytes", 0),
                     900000);
    assert_found(shell_run(HERE "culprit show 1 --json").json, repository_id(repository, 2));
    assert_found(shell_run("%s", bisect).json, repository_id(repository, 2));
    shell_must("mkdir -p other/agents && culprit clean --state other && test -d other/agents");
}

TEST(a_crates_benchmarks_keep_the_data_that_lies_beside_them)
{
    shell_must("git init -q crate && cd crate && mkdir -p benches/text tests && echo [package] "
               ">Cargo.toml && echo 'criterion_main!(b);' >benches/b.rs && "
               "touch benches/text/a.txt tests/t.rs");
    const char *recipe = shell_must("cd crate && culprit init >/dev/null && cat culprit.yaml");
    ASSERT_CONTAINS(recipe, "artifacts: [\".benches\", \"benches\"]");
    ASSERT_CONTAINS(recipe, "mkdir -p .benches benches\n");
}

static const char *const PROJECTS[][3] = {
    {"go.mod", "module example.com/w", "go build"},
    {"Cargo.toml", "[package]", "cargo build"},
    {"pyproject.toml", "[project]", "-m venv"},
    {"package.json", "{}", "npm install"},
    {"CMakeLists.txt", "project(w)", "cmake --build"},
    {"meson.build", "project('w')", "meson compile"},
    {"Makefile", "all:", "make -j"},
    {"pom.xml", "<project/>", "mvn"},
    {"w.csproj", "<Project/>", "dotnet"},
    {"README", "", "No build system"},
};

TEST_ROUNDS(init_writes_a_recipe_that_is_read_and_says_what_it_lacks, COUNT_OF(PROJECTS))
{
    repository_with_step("repo", 2, 2);
    scratch_write(scratch_keep(text_format("repo/a: b/%s", PROJECTS[_i][0])), PROJECTS[_i][1]);
    const char *out = shell_must("cd 'repo/a: b' && culprit init");
    ASSERT_CONTAINS(out, PROJECTS[_i][2]);
    ASSERT_CONTAINS(out, "workdir: \"a: b\"");
    ASSERT_CONTAINS(out, "It still needs the command to measure");
    ck_assert_int_eq(shell_run("cd 'repo/a: b' && culprit init").code, 2);
    ASSERT_CONTAINS(shell_run("cd 'repo/a: b' && culprit bisect base tip --state ../../state").err,
                    "nothing says what to measure");
}

TEST(init_pins_a_benchmark_that_is_not_committed)
{
    struct repository *repository = repository_with_step("repo", 4, 3);
    scratch_write("repo/run.sh", "#!/bin/sh\ncat cost\n");
    shell_must("cd repo && culprit init --bench 'sh run.sh' --format lines");
    assert_found(shell_run(HERE "culprit bisect base tip --json").json,
                 repository_id(repository, 3));
}
