/* Two results never share a name, and a name does not depend on what else was run. */
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/results.h"
#include "tests/results/reading.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* The names that a launch gives, a space after each, for the names that Go printed. */
static const char *go_names(const char *printed, const char *wanted)
{
    struct buffer text = {0};
    for (const char *at = printed; *at; at += strspn(at, " ")) {
        int size = (int)strcspn(at, " ");
        buffer_format(&text, "Benchmark%.*s 10 5 ns/op\n", size, at);
        at += size;
    }
    struct error error;
    struct doc *block = results_read_launches(
        json_of("{'format': 'go'}"), json_of("[%s]", wanted),
        json_of("[{'status': 'ok', 'outputs': [{'offset': 0, 'size': %zu}]}]", text.size), &text,
        NULL, &error);
    buffer_truncate(&text, 0);
    DOC_EACH (series, doc_get(block, "series")) {
        buffer_format(&text, "%s ", doc_text(series, "benchmark") + strlen("Benchmark"));
    }
    doc_free(block);
    return scratch_keep(buffer_release(&text));
}

static const struct {
    const char *printed, *wanted, *names;
} GO_RUNS[] = {
    {"A-8 H/sha-256-8", "", "A H/sha-256 "},
    {"H/sha-256-8", "'BenchmarkH/sha-256'", "H/sha-256 "},
    {"A H/sha-256", "", "A H/sha-256 "},
    {"H/md5 H/sha-256", "", "H/md5 H/sha-256 "},
    {"H/md-5 H/sha-256", "", "H/md-5 H/sha-256 "},
    {"H/sha-1", "", "H/sha-1 "},
    {"H/sha-256", "'BenchmarkH/sha-256 [example/a]'", "H/sha-256 "},
    {"X/n-10 X/n-10-2 X/n-20 X/n-20-2", "", "X/n-10 X/n-10-2 X/n-20 X/n-20-2 "},
    {"X/n-10 X/n-10-2", "", "X/n-10 X/n-10-2 "},
    {"A A-2 X/n-2 X/n-2-2", "", "A A-2 X/n-2 X/n-2-2 "},
    {"X/a-2 X/a-4", "", "X/a-2 X/a-4 "},
};

TEST_ROUNDS(gos_count_of_cpus_is_told_from_a_names_own_number, COUNT_OF(GO_RUNS))
{
    ck_assert_str_eq(go_names(GO_RUNS[_i].printed, GO_RUNS[_i].wanted), GO_RUNS[_i].names);
}

TEST(a_go_benchmark_that_fails_at_once_has_no_count_of_cpus)
{
    ck_assert_str_eq(reading_of_text("--- FAIL: BenchmarkH/sha-256\nBenchmarkA-8 1 2 ns/op", "go"),
                     "BenchmarkH/sha-256|time|nan ns|lower\nBenchmarkA|time|2 ns|lower\n");
}

TEST(two_criterion_programs_keep_their_results_apart)
{
    ck_assert_str_eq(reading_of_text("Running benches/a.rs (target/release/deps/a-01)\n"
                                     "p time:   [1 ns 2 ns 3 ns]\n"
                                     "Running benches/b.rs (target\\release\\deps\\b-02.exe)\n"
                                     "p time:   [4 ns 5 ns 6 ns]\n",
                                     "criterion"),
                     "p [a]|time|2 ns|lower\np [b]|time|5 ns|lower\n");
    ck_assert_str_eq(
        reading_of_text("p time:   [1 ns 2 ns 3 ns]\np time:   [4 ns 5 ns 6 ns]\n", "criterion"),
        "p [1]|time|2 ns|lower\np [2]|time|5 ns|lower\n");
    shell_must("for c in 1 2; do mkdir -p t/$c/p/new; echo '{\"full_id\": \"p\", "
               "\"directory_name\": \"p\"}' > t/$c/p/new/benchmark.json; "
               "echo '{\"mean\": {\"point_estimate\": '$c'}}' > t/$c/p/new/estimates.json; done");
    ASSERT_CONTAINS(reading_of_path(scratch_path("t"), "criterion", NULL), "t/2]|time|2 ns");
}

TEST(google_benchmarks_programs_and_registrations_are_kept_apart)
{
    ck_assert_str_eq(reading_of_text("{\"context\": {\"executable\": \"out/a\"}, \"benchmarks\": ["
                                     "{\"name\": \"p\", \"family_index\": 4, \"real_time\": 1},"
                                     "{\"name\": \"p\", \"family_index\": 4, \"real_time\": 3},"
                                     "{\"name\": \"p\", \"family_index\": 7, \"real_time\": 5}]}\n"
                                     "{\"context\": {\"executable\": \"out/b\"}, \"benchmarks\": ["
                                     "{\"name\": \"p\", \"family_index\": 0, \"real_time\": 9}]}",
                                     "google-benchmark"),
                     "p [a]|time|2 ns|lower\np [a, 2]|time|5 ns|lower\np [b]|time|9 ns|lower\n");
}

TEST(what_is_added_to_a_name_does_not_make_it_anothers)
{
    ck_assert_str_eq(
        reading_of_text("a x 1 ops/sec\na x 2 ops/sec\na [1] x 3 ops/sec\n", "benchmarkjs"),
        "a [1]|throughput|1 ops/sec|higher\na [2]|throughput|2 ops/sec|higher\n"
        "a [1] [2]|throughput|3 ops/sec|higher\n");
}

TEST(jmhs_parameters_are_sorted_and_may_be_numbers)
{
    ck_assert_str_eq(reading_of_text("[{\"benchmark\": \"m\", \"params\": {\"b\": 64, \"a\": true},"
                                     " \"primaryMetric\": {\"score\": 1, \"scoreUnit\": \"s\"}}]",
                                     "jmh"),
                     "m (a = true, b = 64)|time|1 s|lower\n");
}

static const struct {
    const char *format, *name, *filter;
} FILTERS[] = {
    {"criterion", "p [a]", "^(p \\[a]|p)$"},
    {"criterion", "long... [2]", "^(long.*)$"},
    {"google-benchmark", "p [a, 2]", "^(p \\[a, 2]|p)$"},
    {"vitest", "a.bench.js > top", "^top"},
    {"vitest", "a.bench.js > x (1) > y > z [2]", "^x \\(1\\)( >)? y($|( >)? z)"},
};

TEST_ROUNDS(a_filter_selects_a_name_without_what_was_added, COUNT_OF(FILTERS))
{
    struct doc *batches = results_batches(json_of("{'format': '%s'}", FILTERS[_i].format),
                                          json_of("['%s']", FILTERS[_i].name), "linux");
    ck_assert_str_eq(doc_text(doc_at(batches, 0), "filter"), FILTERS[_i].filter);
    doc_free(batches);
}
