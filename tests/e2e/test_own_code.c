/* Set-ups in which both ends of a range would run the same code. */
#include "common/memory.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define BISECT                                                                                  \
    "T=$PWD; export T; culprit bisect base tip --repo repo --state state --json --profile off " \
    "--format lines "

#define PROGRAM(cost) "#include <stdio.h>\nint main(void) { puts(\"work: " #cost " ns\"); }\n"
#define IMPORT "import pkg; print('work:', pkg.COST, 'ns')\n"

/* One commit slows a data file, a script, a C program and a Python package. Gives its id. */
static const char *make_project(void)
{
    struct repository *repository = repository_new("repo");
    struct change_file before[] = {
        {"cost", "work: 100 ns\n", NULL},
        {"scripts/tool", "#!/bin/sh\necho work: 100 ns\n", NULL},
        {"main.c", PROGRAM(100), NULL},
        {"src/pkg/__init__.py", "COST = 100\n", NULL},
    };
    struct change slower = {.files = {
                                {"cost", "work: 150 ns\n", NULL},
                                {"scripts/tool", "#!/bin/sh\necho work: 150 ns\n", NULL},
                                {"main.c", PROGRAM(150), NULL},
                                {"src/pkg/__init__.py", "COST = 150\n", NULL},
                            }};
    struct change first = {.files = {before[0], before[1], before[2], before[3]}};
    repository_add(repository, first);
    repository_add_notes(repository, 2);
    int guilty = repository_add(repository, slower);
    repository_add_notes(repository, 2);
    repository_finish(repository);
    return repository_id(repository, guilty);
}

static void make_venv(void)
{
    shell_must("python3 -m venv --without-pip venv && ln -s venv/lib/*/site-packages site");
    scratch_write("bench.py", IMPORT);
}

static void assert_stopped(const struct doc *job, const char *cause, const char *advice)
{
    assert_status(job, "failed");
    ASSERT_CONTAINS(json_text(doc_get(job, "error")), cause);
    ASSERT_CONTAINS(json_text(doc_get(job, "advice")), advice);
}

static const struct {
    const char *setup;
    const char *recipe;
    const char *cause;
    const char *advice;
} MISTAKES[] = {
    {"true", "--build 'cp cost $T/installed' --bench 'cat $T/installed'", "installs outside",
     "PREFIX=$PWD/inst"},
    {"true",
     "--build 'mkdir d && cp cost d && rm -rf $T/d && mv d $T' --bench 'cat cost >/dev/null; cat "
     "$T/d/cost'",
     "installs outside", "PREFIX=$PWD/inst"},
    {"true", "--bench 'cat $T/repo/cost'", "from your work tree", "top of the repository"},
    {"true", "--bench 'cd $T/repo && scripts/tool'", "from your work tree", "--with"},
    {"true", "--artifact main.c --bench 'cat $T/repo/cost'", "from your work tree", "--with"},
    {"cc repo/main.c -o repo/built", "--bench '$T/repo/built'", "built in your work tree",
     "--build"},
    {"cp repo/scripts/tool .", "--bench '$T/tool'", "a copy installed", "./PROGRAM"},
    {"cc -O2 repo/main.c -o app", "--build 'mkdir -p o/x && cc main.c -o o/x/app' --bench '$T/app'",
     "a copy installed", "./PROGRAM"},
    {"git clone -q repo other && echo : >>other/scripts/tool", "--bench '$T/other/scripts/tool'",
     "a copy installed", "./PROGRAM"},
    {"cc repo/main.c -o app", "--bench '$T/app'", "no file of the commit", "--build"},
    {"true", "--bench '[ -e $T/app ] || cc main.c -o $T/app; $T/app'", "first launch of one commit",
     "--build"},
};

TEST_ROUNDS(a_job_stops_if_its_launches_run_other_code, COUNT_OF(MISTAKES))
{
    make_project();
    shell_must("%s", MISTAKES[_i].setup);
    assert_stopped(shell_run(BISECT "%s", MISTAKES[_i].recipe).json, MISTAKES[_i].cause,
                   MISTAKES[_i].advice);
}

TEST(a_comparison_of_installed_code_does_not_pass_its_gate)
{
    make_project();
    struct outcome outcome =
        shell_run("T=$PWD; export T; culprit compare base tip --repo repo --state state --json "
                  "--format lines --fail-on-regression --build 'cp cost $T/x' --bench 'cat $T/x'");
    ck_assert_int_ne(outcome.code, 0);
    assert_stopped(outcome.json, "installs outside", "PREFIX");
}

TEST(a_package_that_was_installed_earlier_stops_the_job)
{
    make_project();
    make_venv();
    shell_must("mkdir site/pkg && echo COST = 7 >site/pkg/__init__.py");
    assert_stopped(shell_run(BISECT "--bench '$T/venv/bin/python $T/bench.py'").json,
                   "a copy installed", "PYTHONPATH");
}

/* As `pip install -e FOLDER` does, with a path file or with a finder like setuptools' own. */
static void write_installers(void)
{
    scratch_write("by-path", "#!/bin/sh\necho $1/src >$T/site/pkg.pth\n");
    scratch_write("by-finder",
                  "#!/bin/sh\necho import __editable___pkg >$T/site/pkg.pth\n"
                  "cat >$T/site/__editable___pkg.py <<END\n"
                  "import importlib.util, sys\n"
                  "MAPPING = {'pkg': '$1/src/pkg'}\n"
                  "class Finder:\n"
                  "    def find_spec(name, *_):\n"
                  "        if name in MAPPING:\n"
                  "            path = MAPPING[name] + '/__init__.py'\n"
                  "            return importlib.util.spec_from_file_location(name, path)\n"
                  "sys.meta_path.append(Finder)\nEND\n");
}

static const char *const EDITABLE_INSTALLS[][2] = {
    {"./by-path $T/repo", ""},
    {"./by-finder $T/repo", ""},
    {"git clone -q repo other && ./by-path $T/other", "--agents 2"},
    {"true", "--build '$T/by-path $PWD'"},
    {"true", "--build '$T/by-finder $PWD'"},
};

TEST_ROUNDS(an_editable_install_gives_way_to_the_commits_package, COUNT_OF(EDITABLE_INSTALLS))
{
    const char *guilty = make_project();
    make_venv();
    write_installers();
    shell_must("T=$PWD; export T; %s", EDITABLE_INSTALLS[_i][0]);
    assert_found(
        shell_run(BISECT "--bench '$T/venv/bin/python $T/bench.py' %s", EDITABLE_INSTALLS[_i][1])
            .json,
        guilty);
}

TEST(a_package_is_followed_when_it_moves_within_the_range)
{
    struct repository *repository = repository_new("repo");
    repository_write(repository, "pkg/__init__.py", "COST = 100\n");
    repository_add_notes(repository, 2);
    struct change move = {
        .files = {{"pkg/__init__.py", NULL, NULL}, {"src/pkg/__init__.py", "COST = 100\n", NULL}}};
    repository_add(repository, move);
    int guilty = repository_write(repository, "src/pkg/__init__.py", "COST = 150\n");
    repository_finish(repository);
    make_venv();
    shell_must("echo $PWD/repo/src >site/pkg.pth");
    assert_found(shell_run(BISECT "--bench '$T/venv/bin/python $T/bench.py'").json,
                 repository_id(repository, guilty));
}

TEST(an_editable_install_without_a_warm_up_stops_with_the_line_that_fixes_it)
{
    const char *guilty = make_project();
    make_venv();
    shell_must("echo $PWD/repo/src >site/pkg.pth");
    const char *recipe = "--bench '$T/venv/bin/python $T/bench.py' --warmup 0";
    assert_stopped(shell_run(BISECT "%s", recipe).json, "from your work tree",
                   "--bench-env PYTHONPATH=src");
    assert_found(shell_run(BISECT "%s --bench-env PYTHONPATH=src", recipe).json, guilty);
}

static const char *const HARMLESS[] = {
    /* A download that the first build makes, and a log that each one writes. */
    "--build '[ -e $T/dep ] || echo work: 1 ns >$T/dep; date +%N >>$T/log' --bench 'cat $T/dep'",
    /* A cache that the first launch fills. */
    "--bench '[ -e $T/cache ] || echo work: 1 ns >$T/cache; cat $T/cache'",
    /* An input in the work tree that no commit has. */
    "--bench 'cat $T/repo/untracked'",
};

TEST_ROUNDS(shared_files_that_no_commit_changes_are_no_reason_to_stop, COUNT_OF(HARMLESS))
{
    make_project();
    scratch_write("repo/untracked", "work: 1 ns\n");
    const struct doc *job = shell_run(BISECT "%s", HARMLESS[_i]).json;
    assert_status(job, "not-reproduced");
    ASSERT_CONTAINS(json_text(job), "open no file that differs");
}
