/* From a harness's output, through the alert that github-action-benchmark writes of it, to the row
 * of the job. The rows are spelt as that action's extract.ts and write.ts spell them. */
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

enum {
    COMMITS = 6,
    BYSTANDER = 2, /* Changes the value at `#`, which no alert names. */
    CULPRIT = 4,   /* Changes the value at `@`. */
};

static const struct trip {
    const char *format;
    const char *output;
    const char *rows;
    const char *benchmark;
    bool falls; /* From 200 to 100, in place of from 100 to 200. */
} TRIPS[] = {
    {"libtest",
     "test a::parse ... bench: @ ns/iter (+/- 1)\ntest a::parse_all ... bench: # ns/iter (+/- 1)\n",
     "| `a::parse` | `200` ns/iter (`± 1`) | `100` ns/iter (`± 1`) | `2` |", "a::parse", false},
    {"criterion", "fib 20 time:   [1.0 ns @ ns 999 ns]\nfib 2 time:   [1.0 ns # ns 999 ns]\n",
     "| `fib 20` | `200` ns/iter (`± 1`) | `100` ns/iter (`± 1`) | `2` |", "fib 20", false},
    {"go",
     "pkg: x.org/m/a\nBenchmarkGet-4 9 @ ns/op 8 B/op\npkg: x.org/m/b\nBenchmarkGet-4 9 # ns/op 8 "
     "B/op\n",
     "| `BenchmarkGet (x.org/m/a)` | `200` ns/op\t8 B/op | `100` ns/op\t8 B/op | `2` |\n"
     "| `BenchmarkGet (x.org/m/a) - ns/op` | `200` ns/op | `100` ns/op | `2` |",
     "BenchmarkGet [x.org/m/a]", false},
    {"go",
     "pkg: x.org/m/a\nBenchmarkGet-4 9 5 ns/op @ hits\npkg: x.org/m/b\nBenchmarkGet-4 9 5 ns/op # "
     "hits\n",
     "| `BenchmarkGet (x.org/m/a) - hits` | `200` hits | `100` hits | `2` |",
     "BenchmarkGet [x.org/m/a]", false},
    {"go",
     "BenchmarkGet 9 7 ns/op\nBenchmarkGet-2 9 @ ns/op\nBenchmarkPut 9 # ns/op\nBenchmarkPut-2 9 # "
     "ns/op\n",
     "| `BenchmarkGet` | `200` ns/op | `100` ns/op | `2` |", "BenchmarkGet-2", false},
    {"google-benchmark",
     "{'benchmarks': [{'name': 'BM_a/8_mean', 'aggregate_name': 'mean', 'real_time': @, "
     "'time_unit': 'us'},"
     " {'name': 'BM_a/8_stddev', 'aggregate_name': 'stddev', 'real_time': 1, 'time_unit': 'us'},"
     " {'name': 'BM_a/80_mean', 'aggregate_name': 'mean', 'real_time': #, 'time_unit': 'us'}]}",
     "| `BM_a/8_stddev` | `200` us/iter | `40` us/iter | `5` |\n"
     "| `BM_a/8_median` | `202` us/iter | `101` us/iter | `2` |",
     "BM_a/8", false},
    {"pytest-benchmark",
     "{'benchmarks': [{'fullname': 't.py::test_a[1]', 'stats': {'mean': @}},"
     " {'fullname': 't.py::test_a[2]', 'stats': {'mean': #}}]}",
     "| `t.py::test_a[1]` | `0.005` iter/sec (`stddev: 0.1`) | `0.01` iter/sec (`stddev: 0.1`) | "
     "`2` |",
     "t.py::test_a[1]", false},
    {"jmh",
     "[{'benchmark': 'a.B.c', 'mode': 'avgt', 'params': {'size': '1', 'kind': 'x'}, "
     "'primaryMetric': {'score': @, 'scoreUnit': 'ms/op'}},"
     " {'benchmark': 'a.B.c', 'mode': 'thrpt', 'params': {'size': '1', 'kind': 'x'}, "
     "'primaryMetric': {'score': 9, 'scoreUnit': 'ops/ms'}},"
     " {'benchmark': 'a.B.c', 'mode': 'avgt', 'params': {'size': '2', 'kind': 'x'}, "
     "'primaryMetric': {'score': #, 'scoreUnit': 'ms/op'}}]",
     "| `a.B.c ( {\"size\":\"1\",\"kind\":\"x\"} )` | `200` ms/op | `100` ms/op | `2` |",
     "a.B.c (kind = x, size = 1) [avgt]", false},
    {"benchmarkdotnet",
     "{'Benchmarks': [{'FullName': 'N.B.M(n: 1)', 'MethodTitle': 'M', 'DisplayInfo': 'B.M: Old "
     "[n=1]', 'Statistics': {'Mean': 50}},"
     " {'FullName': 'N.B.M(n: 1)', 'MethodTitle': 'M', 'DisplayInfo': 'B.M: New [n=1]', "
     "'Statistics': {'Mean': @}},"
     " {'FullName': 'N.B.M(n: 2)', 'MethodTitle': 'M', 'DisplayInfo': 'B.M: New [n=2]', "
     "'Statistics': {'Mean': #}}]}",
     "| `N.B.M(n: 1)` | `200` ns (`± 1`) | `100` ns (`± 1`) | `2` |", "N.B.M(n: 1) [New]", false},
    {"custom-json",
     "[{'name': 'a', 'unit': 'MB', 'value': @}, {'name': 'b', 'unit': 'MB', 'value': #}]",
     "| `a` | `200` MB | `100` MB | `2` |", "a", false},
    {"custom-json",
     "[{'name': 'a', 'unit': 'points', 'value': @}, {'name': 'b', 'unit': 'points', 'value': #}]",
     "| `a` | `100` points | `200` points | `2` |", "a", true},
    {"benchmarkjs",
     "fib(20) x @ ops/sec ±1.12% (91 runs sampled)\nfib(2) x # ops/sec ±1.12% (91 runs sampled)\n",
     "| `fib(20)` | `100` ops/sec (`±1.12%`) | `200` ops/sec (`±1.12%`) | `2` |", "fib(20)", true},
    {"catch2",
     "-------------------------------------------------------------------------------\nFibonacci\n"
     "-------------------------------------------------------------------------------\nb.cc:5\n"
     "...............................................................................\n\n"
     "benchmark name                       samples       iterations    est run time\n"
     "                                     mean          low mean      high mean\n"
     "                                     std dev       low std dev   high std dev\n"
     "-------------------------------------------------------------------------------\n"
     "Fibonacci 20                                   100             2     8.4318 ms \n"
     "                                            @ us     41.402 us     246.25 us \n"
     "                                         11.719 us      7.847 us     17.747 us \n\n"
     "Fibonacci 2                                    100             2     8.4318 ms \n"
     "                                            # us     41.402 us     246.25 us \n"
     "                                         11.719 us      7.847 us     17.747 us \n\n",
     "| `Fibonacci 20` | `200` us (`± 11.719`) | `100` us (`± 11.719`) | `2` |", "Fibonacci 20",
     false},
};

static const char *output_at(const struct trip *trip, int commit)
{
    struct buffer out = {0};
    for (const char *at = trip->output; *at; at++) {
        if (*at == '@' || *at == '#') {
            bool changed = commit >= (*at == '@' ? CULPRIT : BYSTANDER);
            buffer_add_text(&out, changed != trip->falls ? "200" : "100");
        } else {
            buffer_add_char(&out, (char)(*at == '\'' ? '"' : *at));
        }
    }
    return scratch_keep(buffer_release(&out));
}

static void write_alert(const struct repository *repository, int baseline, int compare,
                        const char *rows)
{
    scratch_write("alert.md", scratch_keep(text_format(
                                  "# :warning: **Performance Alert** :warning:\n\n"
                                  "| Benchmark suite | Current: %s | Previous: %s | Ratio |\n"
                                  "|-|-|-|-|\n%s\n",
                                  repository_id(repository, compare),
                                  repository_id(repository, baseline), rows)));
}

static const struct doc *assert_blames(const char *flags, const char *commit)
{
    struct outcome outcome =
        shell_run("culprit alert alert.md --repo repo --json --profile off %s", flags);
    const struct doc *job = doc_at(doc_get(outcome.json, "jobs"), 0);
    job = job ? job : doc_at(outcome.json, 0);
    const struct doc *culprits = doc_get(job, "culprits");
    ck_assert_msg(doc_count(culprits) == 1 && doc_text_is(doc_at(culprits, 0), "commit", commit),
                  "%s %.1500s", doc_text_or(job, "verdict", ""), outcome.err);
    return job;
}

TEST_ROUNDS(an_alert_of_the_action_leads_to_its_own_row, COUNT_OF(TRIPS))
{
    const struct trip *trip = &TRIPS[_i];
    struct repository *repository = repository_new("repo");
    for (int commit = 1; commit <= COMMITS; commit++) {
        repository_write(repository, "output", output_at(trip, commit));
    }
    repository_finish(repository);
    write_alert(repository, 1, COMMITS, trip->rows);
    const struct doc *job =
        assert_blames(scratch_keep(text_format("--bench 'cat output' --format %s", trip->format)),
                      repository_id(repository, CULPRIT));
    const struct doc *effects = doc_get(doc_at(doc_get(job, "culprits"), 0), "effects");
    const struct doc *effect = doc_at(effects, 0);
    ck_assert_uint_eq(doc_count(effects), 1);
    ck_assert_str_eq(doc_text(effect, "benchmark"), trip->benchmark);
    ck_assert_str_eq(doc_text(effect, "change"), "regression");
    ck_assert_double_eq_tol(doc_number(effect, "alert_ratio", 0), trip->falls ? 0.5 : 2, 1e-6);
    ck_assert_double_eq_tol(doc_number(effect, "ratio", 0), trip->falls ? 0.5 : 2, 1e-6);
}

TEST(an_alert_on_a_branch_starts_where_it_left_main)
{
    struct repository *repository = repository_new("repo");
    int fork = repository_write(repository, "cost", "work: 100 ns\n");
    int tip_of_main = repository_add_notes(repository, 2);
    repository_add(repository, (struct change){.parent = fork});
    int culprit = repository_write(repository, "cost", "work: 200 ns\n");
    int head = repository_add_notes(repository, 1);
    repository_add(repository, (struct change){.merged = tip_of_main});
    repository_finish(repository);
    write_alert(repository, tip_of_main, head, "| `work` | `200` ns | `100` ns | `2` |");
    const struct doc *job = assert_blames(REPOSITORY_RECIPE, repository_id(repository, culprit));
    ck_assert_str_eq(doc_text(job, "baseline"), repository_id(repository, fork));
    const char *advice = scratch_keep(doc_to_json(doc_get(job, "advice"), DOC_COMPACT));
    ASSERT_CONTAINS(advice, "no ancestor");
}

/* `other` takes the whole command down at these commits: from the second on, up to it, or always.
 */
static const char *const CRASHES[] = {"! test -e first", "test -e first", "true"};

TEST_ROUNDS(a_benchmark_that_crashes_loses_only_its_own_row, COUNT_OF(CRASHES))
{
    struct repository *repository = repository_new("repo");
    repository_add(repository, (struct change){.files = {{.path = "first", .text = "yes"},
                                                         {.path = "cost", .text = "100"}}});
    repository_write(repository, "first", NULL);
    repository_add_notes(repository, 1);
    int culprit = repository_write(repository, "cost", "200");
    int last = repository_add_notes(repository, 2);
    repository_finish(repository);
    scratch_write("bench", scratch_keep(text_format(
                               "for name in $CULPRIT_BENCHMARKS; do case $name in\n"
                               "other) if %s; then kill -SEGV $$; fi; echo other: 5 ns;;\n"
                               "work) echo work: $(cat cost) ns;; esac; done\n",
                               CRASHES[_i])));
    write_alert(repository, 1, last,
                "| `other` | `200` ns | `100` ns | `2` |\n| `work` | `200` ns | `100` ns | `2` |");
    assert_blames("--bench \"sh $PWD/bench\" --format lines", repository_id(repository, culprit));
}

TEST(an_alert_that_failed_runs_again)
{
    struct repository *repository = repository_with_step("repo", COMMITS, CULPRIT);
    write_alert(repository, 1, COMMITS, "| `work` | `150` ns | `100` ns | `1.50` |");
    const char *flags = "--bench \"sh $PWD/bench\" --format lines";
    ck_assert_int_eq(shell_run("culprit alert alert.md --repo repo %s", flags).code, 4);
    scratch_write("bench", "cat cost");
    const struct doc *job = assert_blames(flags, repository_id(repository, CULPRIT));
    const struct doc *again = assert_blames(flags, repository_id(repository, CULPRIT));
    ck_assert(doc_equal(doc_get(job, "job"), doc_get(again, "job")));
}

/* Scripts stand in for the runtime's build and for the SDK, so this checks only the recipe's own
 * shell and what it hands to BenchmarkDotNet. */
TEST(the_dotnet_runtime_recipe_follows_the_commits_framework_and_starts_once)
{
    struct repository *harness = repository_new("harness");
    repository_add(
        harness,
        (struct change){
            .files = {
                {.path = "src/benchmarks/micro/project", .text = ""},
                {.path = ".dotnet/dotnet",
                 .text =
                     "#!/bin/sh\n"
                     "case \"$*\" in\n"
                     "'run -c Release -f net9.0 -- --filter N.A.M'*' N.B.M --coreRun '*) ;;\n"
                     "'run -c Release -f net9.0 -- --filter N.'*) test -e \"$SEEN\";;\n"
                     "*) exit 1;; esac || exit\n"
                     "touch \"$SEEN\"; while [ \"$1\" != --coreRun ]; do shift; done\n"
                     "mkdir -p \"$4/results\"; : > \"$4/results/a-asm.md\"\n"
                     "printf '{\"Benchmarks\": [{\"FullName\": \"N.A.M(n: 1)\", \"Statistics\": "
                     "{\"Mean\": 5}},"
                     " {\"FullName\": \"N.B.M\", \"Statistics\": {\"Mean\": %s}}]}' $(cat \"$2\")"
                     " > \"$4/results/a-report-full.json\"\n"}}});
    repository_finish(harness);
    struct repository *repository = repository_new("repo");
    repository_add(
        repository,
        (struct change){
            .files = {{.path = "cost", .text = "100"},
                      {.path = "build.sh",
                       .text = "#!/bin/sh\nout=artifacts/bin/testhost/net9.0-linux-Release-x64/"
                               "shared/Microsoft.NETCore.App/9.0.0\n"
                               "mkdir -p $out && cp cost $out/corerun\n"}}});
    int culprit = repository_write(repository, "cost", "200");
    int last = repository_add_notes(repository, 1);
    repository_finish(repository);
    write_alert(
        repository, 1, last,
        "| `N.A.M(n: 1)` | `200` ns | `100` ns | `2` |\n| `N.B.M` | `200` ns | `100` ns | `2` |");
    assert_blames(
        "--recipe $SOURCE_ROOT/configs/recipes/dotnet-runtime.yaml --harness-repo harness "
        "--harness-setup true --bench-env SEEN=$PWD/seen",
        repository_id(repository, culprit));
}
