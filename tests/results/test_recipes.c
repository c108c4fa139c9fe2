/* The recipes of configs/recipes. Where the harness is a Debian package, its recipe bisects a
 * generated project in which one commit makes a benchmark slower. Where the harness lets it, the
 * benchmark states its own time, so that a busy machine changes nothing. */
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/recipe/recipe.h"
#include "coordinator/results/results.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

TEST(every_recipe_loads_and_every_harness_has_one)
{
    const char *folder = scratch_keep(text_format("%s/configs/recipes", getenv("SOURCE_ROOT")));
    struct doc *names = files_list(folder);
    struct doc *formats = doc_new_list();
    DOC_EACH (name, names) {
        struct error error;
        struct doc *recipe =
            recipe_read(scratch_keep(text_format("%s/%s", folder, doc_as_text(name))), &error);
        ASSERT_OK(recipe);
        for (int windows = 0; windows < 2; windows++) {
            struct doc *flat =
                recipe_resolve(recipe, NULL, windows ? "windows" : "linux", NULL, &error);
            ASSERT_OK(flat);
            doc_add(formats, doc_get(flat, "format"));
            doc_free(flat);
        }
        doc_free(recipe);
    }
    for (const char *const *format = results_format_names(NULL); *format; format++) {
        ck_assert_msg(meter_kind_of(*format) != METER_NONE || doc_has_text(formats, *format), "%s",
                      *format);
    }
    doc_free(formats);
    doc_free(names);
}

#define MAKEFILE "program: program.c delay\n\t$(CC) -DDELAY_MS=$$(cat delay) program.c -o $@\n"
#define PROGRAM "#include <unistd.h>\nint main(void) { return usleep(DELAY_MS * 1000); }\n"

static const struct project {
    const char *recipe;
    const char *quicker; /* A sed script for the recipe. */
    const char *benchmark;
    struct change_file files[CHANGE_MAX_FILES];
} PROJECTS[] = {
    {"google-benchmark",
     "",
     "Wait<int[2]>/8/manual_time",
     {{.path = "CMakeLists.txt",
       .text = "cmake_minimum_required(VERSION 3.16)\nproject(wait CXX)\n"
               "file(STRINGS delay DELAY_MS)\nadd_executable(bench bench.cc)\n"
               "target_compile_definitions(bench PRIVATE DELAY_MS=${DELAY_MS})\n"
               "target_link_libraries(bench benchmark)\n"},
      {.path = "bench.cc",
       .text = "#include <benchmark/benchmark.h>\n#include <unistd.h>\n"
               "template <class T> void Wait(benchmark::State &state) {\n"
               "  for (auto _ : state) state.SetIterationTime(DELAY_MS / 1e3); }\n"
               "BENCHMARK(Wait<int[2]>)->Arg(8)->UseManualTime();\n"
               "void Unwanted(benchmark::State &) { _exit(1); }\n"
               "BENCHMARK(Unwanted);\nBENCHMARK_MAIN();\n"}}},
    {"go",
     "s/200ms/2x/",
     "BenchmarkWait/a[1]/n=(8)",
     {{.path = "go.mod", .text = "module example/wait\ngo 1.18\n"},
      {.path = "wait_test.go",
       .text = "package wait\nimport (_ \"embed\"; \"strings\"; \"testing\"; \"time\")\n"
               "//go:embed delay\nvar text string\n"
               "func BenchmarkWait(b *testing.B) {\n"
               "  delay, _ := time.ParseDuration(strings.TrimSpace(text) + \"ms\")\n"
               "  b.Run(\"unwanted\", func(b *testing.B) { b.Fatal() })\n"
               "  b.Run(\"a[1]/n=(8)\", func(b *testing.B) {\n"
               "    b.ReportMetric(float64(delay), \"ns/op\") }) }\n"}}},
    {"pytest-benchmark",
     "s|- python3$|- /usr/bin/python3|",
     "test_wait.py::test_wait[a b]",
     {{.path = "test_wait.py",
       .text = "import pytest, pytest_benchmark.fixture, pytest_benchmark.plugin\n"
               /* Each of these two would spin for a second in every launch. */
               "pytest_benchmark.plugin.get_cpu_info = dict\n"
               "pytest_benchmark.fixture.compute_timer_precision = lambda timer: 1e-6\n"
               "now = [0]\n"
               "def wait(seconds=1e-6):\n    now[0] += seconds\n    return now[0]\n"
               "@pytest.mark.benchmark(timer=wait)\n"
               "@pytest.mark.parametrize('name', ['a b'])\n"
               "def test_wait(benchmark, name):\n"
               "    benchmark(wait, int(open('delay').read()) / 1000)\n"
               "def test_unwanted(benchmark):\n    assert False\n"}}},
    {"hyperfine",
     "",
     "./program",
     {{.path = "Makefile", .text = MAKEFILE}, {.path = "program.c", .text = PROGRAM}}},
    {"wall",
     "",
     "bench",
     {{.path = "Makefile", .text = MAKEFILE}, {.path = "program.c", .text = PROGRAM}}},
    {"lines",
     "",
     "wait",
     {{.path = "Makefile", .text = "all:\n"},
      {.path = "bench.sh", .text = "#!/bin/sh\necho \"wait: $(cat delay) ms\"\n"}}},
    {"custom-json",
     "",
     "wait",
     {{.path = "Makefile", .text = "all:\n"},
      {.path = "bench.sh",
       .text = "#!/bin/sh\n"
               "printf '[{\"name\": \"wait\", \"unit\": \"ms\", \"value\": %s}]' $(cat delay)\n"}}},
};

static int set_delay(struct repository *repository, const char *milliseconds)
{
    return repository_add(repository,
                          (struct change){.files = {{.path = "delay", .text = milliseconds}}});
}

TEST_ROUNDS(a_recipe_finds_the_culprit_with_the_real_harness, COUNT_OF(PROJECTS))
{
    const struct project *project = &PROJECTS[_i];
    struct repository *repository = repository_new("project");
    set_delay(repository, "5\n");
    struct change sources = {0};
    memcpy(sources.files, project->files, sizeof(sources.files));
    int baseline = repository_add(repository, sources);
    repository_add_notes(repository, 1);
    int culprit = set_delay(repository, "50\n");
    repository_add_notes(repository, 1);
    repository_finish(repository);

    struct outcome outcome = shell_run(
        "sed '%s' \"$SOURCE_ROOT/configs/recipes/%s.yaml\" > culprit.yaml &&"
        " culprit bisect %s tip --repo project --state state --benchmark '%s' --json",
        project->quicker, project->recipe, repository_id(repository, baseline), project->benchmark);
    ck_assert_msg(outcome.code == 0, "%s: %.1000s %.2000s", project->recipe, outcome.err,
                  outcome.out);
    const struct doc *culprits = doc_get(outcome.json, "culprits");
    ck_assert_uint_eq(doc_count(culprits), 1);
    ck_assert_str_eq(doc_text(doc_at(culprits, 0), "commit"), repository_id(repository, culprit));
    const struct doc *effect = doc_at(doc_get(doc_at(culprits, 0), "effects"), 0);
    ck_assert_str_eq(doc_text(effect, "benchmark"), project->benchmark);
    ck_assert_double_gt(doc_number(effect, "ratio", 0), 1.5);
}
