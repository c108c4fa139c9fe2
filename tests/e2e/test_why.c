/* Profiles: they say why a commit is slower and choose where to build, but never decide. */
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define BISECT "culprit bisect base tip --repo repo --state state --json "

static const struct doc *first_function(const struct doc *holder)
{
    const struct doc *function = doc_at(doc_get(doc_get(holder, "why"), "functions"), 0);
    ck_assert_msg(function, "no function in %.1500s", json_text(holder));
    return function;
}

/* Each program really spins in `steady` and `grown`, but prints its count of rounds as its time,
 * so that the search does not depend on the machine's load. */
static const struct {
    const char *file, *source, *flags, *profiler;
} PROJECTS[] = {
    {"work.py",
     "def steady():\n    n = 0\n    for i in range(500000):\n        n += i\n\n\n"
     "def grown():\n    n, rounds = 0, %d * 500000\n    for i in range(rounds):\n        n += i\n"
     "    return rounds\n\n\nsteady()\nprint('work:', 500000 + grown(), 'ns')\n",
     "--bench 'python3 work.py'", "python"},
    {"work.js",
     "function steady() {\n  let n = 1;\n  for (let i = 0; i < 6e6; i++) n = (n * 31 + i) %% "
     "1009;\n"
     "  return n;\n}\nfunction grown() {\n  let n = 1;\n  const rounds = %d * 6e6;\n"
     "  for (let i = 0; i < rounds; i++) n = (n * 31 + i) %% 1009;\n  return n < 0 ? 0 : "
     "rounds;\n}\n"
     "console.log(`work: ${(steady() < 0 ? 0 : 6e6) + grown()} ns`);\n",
     "--bench 'node work.js'", "node"},
    {"work_test.go",
     "package work\n\nimport (\n\t\"fmt\"\n\t\"testing\"\n)\n\nvar sink int\n\n//go:noinline\n"
     "func steady() {\n\tfor i := 0; i < 6e6; i++ {\n\t\tsink = (sink*31 + i) %% 1009\n\t}\n}\n\n"
     "//go:noinline\nfunc grown() int {\n\trounds := %d * 6000000\n"
     "\tfor i := 0; i < rounds; i++ {\n\t\tsink = (sink*31 + i) %% 1009\n\t}\n\treturn "
     "rounds\n}\n\n"
     "func TestWork(t *testing.T) {\n\tsteady()\n"
     "\tfmt.Println(\"BenchmarkWork 1\", 6000000+grown(), \"ns/op\")\n}\n",
     "--build 'go test -c -o work.test work_test.go' --bench ./work.test --format go "
     "--env \"GOCACHE=$PWD/gocache\"",
     "pprof"},
    {"work.c",
     "#include <stdio.h>\nvolatile long sink;\n"
     "void steady(void)\n{\n    for (long i = 0; i < 2000000; i++)\n        sink += i;\n}\n"
     "long grown(void)\n{\n    long rounds = %d * 2000000L;\n"
     "    for (long i = 0; i < rounds; i++)\n        sink += i;\n    return rounds;\n}\n"
     "int main(void)\n{\n    steady();\n    printf(\"work: %%ld ns\\n\", 2000000 + grown());\n}\n",
     "--build 'cc -o work work.c' --bench ./work", NULL},
};

TEST_ROUNDS(the_function_that_got_slower_is_named, COUNT_OF(PROJECTS))
{
    struct repository *repository = repository_new("repo");
    repository_write(repository, PROJECTS[_i].file,
                     scratch_keep(text_format(PROJECTS[_i].source, 1)));
    int guilty = repository_write(repository, PROJECTS[_i].file,
                                  scratch_keep(text_format(PROJECTS[_i].source, 4)));
    repository_finish(repository);
    const struct doc *job =
        shell_run(BISECT "--format lines --profile off %s", PROJECTS[_i].flags).json;
    const struct doc *culprit = assert_found(job, repository_id(repository, guilty));
    ck_assert_ptr_null(doc_get(doc_get(culprit, "why"), "functions"));

    job = shell_run("culprit explain 1 --state state --json").json;
    culprit = assert_found(job, repository_id(repository, guilty));
    const struct doc *function = first_function(culprit);
    ASSERT_CONTAINS(doc_text(function, "function"), "grown");
    ck_assert_str_eq(doc_text(function, "file"), PROJECTS[_i].file);
    ck_assert(!PROJECTS[_i].profiler ||
              doc_text_is(doc_get(culprit, "why"), "profiler", PROJECTS[_i].profiler));
    ASSERT_CONTAINS(json_text(doc_get(doc_get(culprit, "why"), "hunks")), "rounds");
}

enum {
    NOTES = 30
};

/* The function `parse` is edited by the guilty commit, and `dump` by an innocent one. The profile
 * puts the added time into `blamed`. Gives the job. */
static const struct doc *bisect_with_profile_of(const char *blamed, const char *flags)
{
    struct repository *repository = repository_new("repo");
    repository_add(
        repository,
        (struct change){.files = {{"cost", "work: 100 ns\n", NULL},
                                  {"parse.c", "int parse(void)\n{\n    return 1;\n}\n", NULL},
                                  {"dump.c", "int dump(void)\n{\n    return 1;\n}\n", NULL}}});
    repository_add_notes(repository, NOTES);
    repository_write(repository, "dump.c", "int dump(void)\n{\n    return 2;\n}\n");
    repository_add_notes(repository, 2 * NOTES);
    int guilty = repository_add(
        repository,
        (struct change){.files = {{"cost", "work: 150 ns\n", NULL},
                                  {"parse.c", "int parse(void)\n{\n    return 2;\n}\n", NULL}}});
    repository_add_notes(repository, NOTES);
    repository_finish(repository);
    scratch_write("guilty", repository_id(repository, guilty));
    scratch_write(
        "profile",
        scratch_keep(text_format(
            "#!/bin/sh\nread -r _ cost _ <cost\n"
            "printf 'main;parse 5000\\nmain;dump 5000\\nmain;%s %%s\\n' $((cost * 100 - 9999)) "
            ">\"$CULPRIT_PROFILE\"\n",
            blamed)));
    return shell_run(BISECT "--build 'sleep 0.5' --profile \"$PWD/profile\" %s " REPOSITORY_RECIPE,
                     flags)
        .json;
}

TEST(a_culprit_is_explained_by_default)
{
    const struct doc *job = bisect_with_profile_of("parse", "");
    const struct doc *culprit = assert_found(job, shell_must("cat guilty"));
    ck_assert_str_eq(doc_text(first_function(culprit), "function"), "parse");
    ASSERT_CONTAINS(shell_must("culprit report 1 --state state --as markdown"), "parse.c");
}

TEST(a_misleading_profile_blames_no_innocent_commit)
{
    const struct doc *job = bisect_with_profile_of("dump", "");
    assert_found(job, shell_must("cat guilty"));
}

TEST(a_check_lists_the_likeliest_commits)
{
    const struct doc *job = bisect_with_profile_of("parse", "--check");
    assert_status(job, "checked");
    ck_assert_str_eq(doc_text_or(doc_at(doc_get(job, "likeliest"), 0), "commit", ""),
                     shell_must("cat guilty"));
}

TEST_ROUNDS(a_profiler_that_fails_costs_only_the_explanation, 3)
{
    static const char *const COMMANDS[] = {"exit 3", "true", "echo nonsense >$CULPRIT_PROFILE"};
    struct repository *repository = repository_with_step("repo", 10, 4);
    const struct doc *job =
        shell_run(BISECT "--profile '%s' " REPOSITORY_RECIPE, COMMANDS[_i]).json;
    assert_found(job, repository_id(repository, 4));
    ASSERT_CONTAINS(json_text(doc_get(job, "advice")), "`profile` command failed");
}
