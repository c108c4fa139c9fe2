#include "common/memory.h"
#include "coordinator/results/results.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* Reads launches that printed the outputs, which end in NULL. The answer lives until the next. */
static const struct doc *block_of(const char *recipe, const char *const *outputs, bool bundled)
{
    static struct doc *block;
    struct buffer data = {0};
    struct doc *launches = doc_new_list();
    for (; *outputs; outputs++) {
        doc_add(launches, json_of("{'build': %zu, 'status': 'ok', 'seconds': 0.5, 'value': 7,"
                                  " 'outputs': [{'name': '', 'offset': %zu, 'size': %zu}]}",
                                  doc_count(launches) % 2, data.size, strlen(*outputs)));
        buffer_add_text(&data, *outputs);
    }
    struct error error;
    doc_free(block);
    block =
        results_read_launches(json_of("%s", recipe), NULL, launches, bundled ? NULL : &data,
                              bundled ? scratch_write("bundle", buffer_text(&data)) : NULL, &error);
    ASSERT_OK(block);
    doc_free(launches);
    buffer_clear(&data);
    return block;
}

#define BLOCK(recipe, ...) block_of((recipe), (const char *const[]){__VA_ARGS__, NULL}, false)
#define LINES "{'format': 'lines'}"

static const struct doc *launch_of(const struct doc *block, size_t index)
{
    return doc_at(doc_get(block, "launches"), index);
}

TEST_ROUNDS(launches_share_series_and_units, 2)
{
    const char *const outputs[] = {"a: 2 ms\na: 5 B\n", "b: 1 ns\na: 3 s\n", NULL};
    const struct doc *block = block_of(LINES, outputs, _i);
    const struct doc *wanted = json_of(
        "{'series': [{'benchmark': 'a', 'metric': 'time', 'unit': 'ms', 'better': 'lower', 'main': "
        "true},"
        " {'benchmark': 'a', 'metric': 'B', 'unit': 'B', 'better': 'lower', 'main': false},"
        " {'benchmark': 'b', 'metric': 'time', 'unit': 'ns', 'better': 'lower', 'main': true}],"
        " 'launches': [{'build': 0, 'status': 'ok', 'seconds': 0.5, 'values': [2.0, 5.0]},"
        " {'build': 1, 'status': 'ok', 'seconds': 0.5, 'values': [3000.0, null, 1.0]}]}");
    ck_assert_str_eq(scratch_keep(doc_to_json(block, DOC_CANONICAL)),
                     scratch_keep(doc_to_json(wanted, DOC_CANONICAL)));
}

TEST(unreadable_output_ends_the_block_and_is_shown)
{
    const struct doc *block = BLOCK(LINES, "a: 1 ns", "took 12 ms", "a: 1 ns");
    ck_assert_uint_eq(doc_count(doc_get(block, "launches")), 2);
    ck_assert_str_eq(doc_text(launch_of(block, 1), "status"), "unreadable");
    ck_assert_str_eq(doc_text(launch_of(block, 1), "log"), "took 12 ms");
    ASSERT_CONTAINS(doc_text(launch_of(block, 1), "reason"), "NAME: VALUE UNIT");
}

TEST(a_metric_that_changes_its_kind_of_unit_is_unreadable)
{
    const struct doc *block = BLOCK(LINES, "a: 1 ns metric=m", "a: 1 B metric=m");
    ASSERT_CONTAINS(doc_text(launch_of(block, 1), "reason"), "was in ns and is now in B");
}

TEST(a_launch_whose_benchmarks_all_failed_has_failed)
{
    const struct doc *launch = launch_of(BLOCK("{'format': 'go'}", "--- FAIL: BenchmarkA-2"), 0);
    ck_assert_str_eq(doc_text(launch, "status"), "failed");
    ASSERT_CONTAINS(doc_text(launch, "reason"), "BenchmarkA");
}

TEST(a_harness_is_timed_as_a_whole_only_on_request)
{
    const char *go = "BenchmarkA-2 100 5 ns/op\n";
    ck_assert_str_eq(doc_text(launch_of(BLOCK("{}", go), 0), "status"), "wrong-format");
    ASSERT_CONTAINS(doc_text(launch_of(BLOCK("{}", go), 0), "reason"), "--format go");
    ck_assert_str_eq(doc_text(launch_of(BLOCK(LINES, go), 0), "status"), "wrong-format");
    ck_assert_str_eq(doc_text(launch_of(BLOCK("{'format': 'wall'}", go), 0), "status"), "ok");
}

static const struct {
    const char *output;
    const char *advice; /* NULL if the command is timed. */
} UNFORMATTED[] = {
    {"parse: 3 ms", "--format lines"},
    {"a x 950 ops/sec \302\2610.61% (90 runs sampled)", "--format benchmarkjs"},
    {"tokenize 950 ops/s", "--format pattern"},
    {"| name | ns/op |\n| a | 3 |", "--format pattern"},
    {"SET 81234.5 requests per second, p50=0.3 msec", "--format pattern"},
    {"500 loops, best of 5: 3.1 usec per loop", "--format pattern"},
    {"sort  3.1 \302\265s \302\261 20 ns", "--format pattern"},
    {"name  min  mean  max\na  1  2  3", "--format pattern"},
    {"tps = 512.3 (without connecting)", "--format pattern"},
    {"rendered at 61 fps", "--format pattern"},
    {"Score: 1234", "--format pattern"},
    {"{\"name\": \"a\", \"rows_per_sec\": 5}", "--format pattern"},
    {"noop  309.36 ps/iter", "--format pattern"},
    {"benchmarking fib\ntime  23.91 ns  (23.30 ns .. 24.54 ns)", "--format pattern"},
    {"Suite.time_keys  3.21\302\2610.04\316\274s", "--format pattern"},
    {"parse  12.3 ms", "--format pattern"},
    {"41k requests in 10.05s, 5.2 MB read", "--format pattern"},
    {"iterations: 18234", "--format pattern"},
    {"4712710 nodes 1503000 nps", "--format pattern"},
    {"Score (version 7): 23456", "--format pattern"},
    {"name,ns\nparse,123", "--format pattern"},
    {"{\"name\": \"parse\", \"elapsed_ms\": 123}", "--format pattern"},
    {"Done in 1.2s", NULL},
    {"took 12 ms", NULL},
    {"converged after 25 iterations; wrote 100 files in 1.2s", NULL},
    {"{\"level\": \"info\", \"duration_ms\": 12}", NULL},
    {"=== 5 passed in 0.12s ===", NULL},
    {"wrote out/s.txt, lib/ms/a.c and /var/s on a 2.8 GHz CPU", NULL},
    {"1 2 3 5 8 13", NULL},
};

TEST_ROUNDS(without_a_format_only_plain_output_is_timed, COUNT_OF(UNFORMATTED))
{
    const struct doc *launch = launch_of(BLOCK("{}", UNFORMATTED[_i].output), 0);
    const char *advice = UNFORMATTED[_i].advice;
    ck_assert_str_eq(doc_text(launch, "status"), advice ? "wrong-format" : "ok");
    ASSERT_CONTAINS(doc_text_or(launch, "reason", ""), advice ? advice : "");
}

/* A launch of two commands, of which the second exited with an error. */
static const char *reading_after_failure(const char *first, const char *second)
{
    struct buffer data = {0};
    buffer_format(&data, "%s%s", first, second);
    struct error error;
    struct doc *block = results_read_launches(
        json_of("{'format': 'go'}"), NULL,
        json_of("[{'status': 'ok', 'reason': 'exit 1', 'log': 'its log', 'outputs': [{'offset': 0,"
                " 'size': %zu}, {'offset': %zu, 'size': %zu, 'failed': true}]}]",
                strlen(first), strlen(first), strlen(second)),
        &data, NULL, &error);
    const struct doc *launch = launch_of(block, 0);
    char *reading =
        doc_to_json(doc_get(launch, doc_get(launch, "values") ? "values" : "log"), DOC_COMPACT);
    doc_free(block);
    buffer_clear(&data);
    return scratch_keep(reading);
}

TEST(a_command_that_fails_counts_only_if_it_names_the_benchmark)
{
    ck_assert_str_eq(reading_after_failure("", "--- FAIL: BenchmarkA\nBenchmarkB 1 2 ns/op\n"),
                     "[null,2.0]");
    ck_assert_str_eq(reading_after_failure("", "BenchmarkB 1 2 ns/op\npanic: no\n"), "\"its log\"");
    ck_assert_str_eq(reading_after_failure("BenchmarkA 1 3 ns/op\n", "BenchmarkB 1 2,5 ns/op\n"),
                     "[3.0]");
}

TEST(a_program_that_merely_prints_json_is_timed)
{
    const char *order =
        "{\"items\": [{\"name\": \"flour\", \"amount\": {\"unit\": \"kg\", \"value\": 2}}],"
        " \"code\": 200, \"elapsed\": 0.1}";
    ck_assert_str_eq(doc_text(launch_of(BLOCK("{}", order), 0), "status"), "ok");
}

TEST(a_meter_gives_one_series)
{
    const struct doc *block = BLOCK("{'format': 'memory'}", "", "");
    ck_assert_uint_eq(doc_count(doc_get(block, "series")), 1);
    ck_assert_str_eq(doc_text(doc_at(doc_get(block, "series"), 0), "unit"), "bytes");
    ck_assert(doc_equal(doc_get(launch_of(block, 1), "values"), json_of("[7.0]")));
}

TEST(a_result_file_that_was_not_written_is_named)
{
    struct error error;
    struct doc *block =
        results_read_launches(json_of("{'format': 'jmh', 'results': 'out.json'}"), NULL,
                              json_of("[{'status': 'ok'}]"), NULL, NULL, &error);
    ASSERT_CONTAINS(doc_text(launch_of(block, 0), "reason"), "wrote nothing to out.json");
    doc_free(block);
}

static const char *const MALFORMED[] = {
    "{}",
    "{'status': 'ok', 'outputs': [{'offset': 2, 'size': 3}]}",
    "{'status': 'ok', 'outputs': [{'offset': -1, 'size': 1}]}",
    "{'status': 'ok', 'outputs': [{'offset': 9223372036854775807, 'size': 2}]}",
    "{'status': 'ok', 'outputs': [{'offset': 0, 'size': 4}, {'offset': 0, 'size': 4}]}",
};

TEST_ROUNDS(a_malformed_launch_is_refused, COUNT_OF(MALFORMED))
{
    struct error error;
    struct buffer data = {.bytes = "abcd", .size = 4};
    ck_assert_ptr_null(results_read_launches(json_of(LINES), NULL, json_of("[%s]", MALFORMED[_i]),
                                             &data, NULL, &error));
    ck_assert_int_eq(error.kind, ERROR_INPUT);
}
