#include <math.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/results.h"
#include "tests/results/reading.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *const LOCAL_NUMBERS[] = {
    "12,5",
    "1,234",
    "1,234.5",
    "1.234,5",
    "1.234.567",
    "1 234",
    "1'234",
    "1_234",
    "-0,25",
    "12,34,567",
    "1\342\200\257234",
    "1,5e3",
    "1\342\200\211234",
    ",5",
};

TEST_ROUNDS(commas_and_separators_are_refused_with_their_line, COUNT_OF(LOCAL_NUMBERS))
{
    const char *number = LOCAL_NUMBERS[_i];
    const char *reading =
        reading_of_text(scratch_keep(text_format("a: 1 ms\r\nb: %s ms\n", number)), "lines");
    ASSERT_CONTAINS(reading, "refused: line 2 of ");
    ASSERT_CONTAINS(reading, number);
    const char *json = scratch_keep(text_format("[{\"name\": \"a\", \"value\": \"%s\"}]", number));
    ASSERT_CONTAINS(reading_of_text(json, "custom-json"), "decimal comma");
}

TEST(other_text_formats_refuse_a_decimal_comma_too)
{
    ASSERT_CONTAINS(reading_of_text("BenchmarkA-8 10 1,5 ns/op\n", "go"), "decimal comma");
    ASSERT_CONTAINS(reading_of_text("a time:   [1,4 ns 1,5 ns 1,6 ns]\n", "criterion"),
                    "decimal comma");
}

TEST(only_commas_that_libtest_would_print_separate_thousands)
{
    static const char *const OTHERS[] = {"12,5", "1.234,567", "0,125", "1234,567", "1,234,5"};
    for (size_t at = 0; at < COUNT_OF(OTHERS); at++) {
        const char *line = scratch_keep(text_format("test a ... bench: %s ns/iter", OTHERS[at]));
        ASSERT_CONTAINS(reading_of_text(line, "libtest"), "decimal comma");
    }
}

TEST(a_misspelt_direction_does_not_hide_its_line)
{
    ck_assert_str_eq(reading_of_text("a: 1 x better=Higher\n", "lines"), "a|x|1 x|higher\n");
    ASSERT_CONTAINS(reading_of_text("a: 1 x\nb: 1 x better=hihger\n", "lines"), "better=hihger");
}

static const struct {
    const char *line, *result; /* NULL if it is none. */
} LINES[] = {
    {"a: 1m10.25s", "a|time|70.25 s|lower\n"},
    {"a: 1h0m2s metric=all", "a|all|3602 s|lower\n"},
    {"a: 1 min 10 s", "a|time|70 s|lower\n"},
    {"a: 12 us.", "a|time|12 us|lower\n"},
    {"a: 12ms,", "a|time|12 ms|lower\n"},
    {"Transfer/sec: 2.5MB", "Transfer/sec|MB/sec|2.5 MB/sec|higher\n"},
    {"events per second: 7", "events per second|events per second|7 events per second|higher\n"},
    {"Latency (ms): 3", "Latency (ms)|time|3 ms|lower\n"},
    {"pause/s: 3 ms", "pause/s|time|3 ms|lower\n"},
    {"commit: 3 ms", "commit|time|3 ms|lower\n"},
    {"sha: 900 cycles", "sha|cycles|900 cycles|lower\n"},
    {"commit: 4 locks better=lower", "commit|locks|4 locks|lower\n"},
    {"Git revision: 1234567 main", NULL},
    {"Go version: 1.21 linux/amd64", NULL},
    {"build: 4711 (dirty)", NULL},
    {"seed: 42", NULL},
    {"a: 1m10s ago", NULL},
};

TEST_ROUNDS(a_line_is_read_as_people_mean_it, COUNT_OF(LINES))
{
    const char *result = LINES[_i].result;
    ASSERT_CONTAINS(reading_of_text(LINES[_i].line, "lines"), result ? result : "no results");
}

TEST(no_code_page_is_guessed)
{
    ASSERT_CONTAINS(reading_of_text("b: 1 s\na: 2\265s\n", "lines"), "line 2 of");
    ASSERT_CONTAINS(reading_of_text("caf\351: 2 ms\n", "lines"), "not UTF-8");
    ASSERT_CONTAINS(reading_of_text("[{\"name\": \"caf\351\", \"value\": 1}]", "custom-json"),
                    "not UTF-8");
    ASSERT_CONTAINS(reading_of_text("a time:   [1 \u252C\u2561s 2 \u252C\u2561s 3 s]", "criterion"),
                    "another code page");
    ck_assert_str_eq(
        reading_of_text("caf\351\na x 2 ops/sec \2611% (5 runs sampled)", "benchmarkjs"),
        "a|throughput|2 ops/sec|higher\n");
}

TEST(a_rate_may_be_spelt_out)
{
    static const char *const UNITS[] = {"Requests per second", "rows_per_sec", "ops / ms"};
    for (size_t at = 0; at < COUNT_OF(UNITS); at++) {
        const char *json = scratch_keep(
            text_format("[{\"name\": \"a\", \"unit\": \"%s\", \"value\": 1}]", UNITS[at]));
        ASSERT_CONTAINS(reading_of_text(json, "custom-json"), "|higher");
    }
    ck_assert_double_eq(results_unit_factor("ms per operation", "us"), 1000);
}

TEST(repeats_give_their_median_in_the_first_unit)
{
    ck_assert_str_eq(reading_of_text("a: 1 ms\na: 3000 \302\265s\na: 9s\na: inf ms\n", "lines"),
                     "a|time|3 ms|lower\n");
}

TEST(one_metric_in_two_kinds_of_unit_is_refused)
{
    ASSERT_CONTAINS(reading_of_text("a: 1 ms metric=m\na: 1 MB metric=m\n", "lines"),
                    "both in ms and in MB");
}

TEST(colours_and_overwritten_progress_are_no_part_of_a_name)
{
    ck_assert_str_eq(reading_of_text("50%\r\033[K\033[1;32ma\033[0m: 2 ms\n", "lines"),
                     "a|time|2 ms|lower\n");
}

TEST(spaces_that_do_not_break_are_spaces)
{
    ck_assert_str_eq(reading_of_text("a:\302\2402\302\240ms\n", "lines"), "a|time|2 ms|lower\n");
}

TEST(better_decides_only_what_the_format_cannot)
{
    const char *path = scratch_write("out", "a: 1 points\na: 1 ms\na: 1 errors/s\n");
    ck_assert_str_eq(reading_of_path(path, "lines", "higher"),
                     "a|points|1 points|higher\na|time|1 ms|lower\na|errors/s|1 errors/s|higher\n");
    ASSERT_CONTAINS(reading_of_path(path, "lines", "lower"), "errors/s|lower");
    path = scratch_write("out", "BenchmarkA 1 2 B/op 3 score\n");
    ck_assert_str_eq(reading_of_path(path, "go", "higher"),
                     "BenchmarkA|B/op|2 B/op|lower\nBenchmarkA|score|3 score|higher\n");
}

TEST(units_convert_only_within_their_kind)
{
    ck_assert_double_eq(results_unit_factor("us", "ns"), 1000);
    ck_assert_double_eq(results_unit_factor("ms/op", "us"), 1000);
    ck_assert_double_eq_tol(results_unit_factor("ops/ms", "ops/s"), 1000, 1e-9);
    ck_assert_double_eq(results_unit_factor("MiB/s", "KiB/s"), 1024);
    ck_assert_double_eq(results_unit_factor("things", "things"), 1);
    ck_assert(isnan(results_unit_factor("ms", "ops/ms")));
    ck_assert(isnan(results_unit_factor("B/op", "allocs/op")));
}

static const struct excess {
    const char *format;
    const char *command;
    const char *message;
} EXCESSES[] = {
    {"lines", "truncate -s 129M big", "limit of 128 MiB"},
    {"lines", "seq 100001 | sed 's/$/: 1 ns/' > big", "limit of 100000"},
    {"lines", "printf '%04097d: 1 ns' 0 > big", "limit of 4096 bytes"},
    {"go", "{ printf 'Benchmark%04000d 1' 0; seq 9000 | sed 's/^/ 1 u/' | tr -d '\\n'; } > big",
     "limit of 32 MiB"},
    {"jmh", "{ printf '{\"a\":'; printf '%065d' 0 | tr 0 '['; } > big", "limit of 64"},
    {"jmh", "{ printf '{\"a\":['; yes 0, | head -n 2000001; } > big", "limit of 2000000"},
    {"lines", "yes a: 1s | head -n 4000001 > big", "limit of 4000000"},
    {"hyperfine", "printf '{\"results\": [{\"command\": \"%099999d\"}]}' 0 > big", "limit of 4096"},
    {"jmh",
     "{ echo '{\"a\":['; yes \"$(printf '\"%060000d\",' 0)\" | head -n 800 | tr 0 '\\1'; } > big",
     "mended, the JSON passes the limit"},
    {"catch2", "{ echo '<Catch>'; yes '<a>' | head -n 64; } > big", "limit of 64"},
    {"lines", "mkdir -p big/$(seq -s / 40)", "32 levels"},
};

TEST_ROUNDS(what_passes_a_limit_is_refused_by_name, COUNT_OF(EXCESSES))
{
    shell_must("%s", EXCESSES[_i].command);
    ASSERT_CONTAINS(reading_of_path(scratch_path("big"), EXCESSES[_i].format, NULL),
                    EXCESSES[_i].message);
}

TEST(raw_samples_do_not_count_against_the_limit)
{
    shell_must("{ echo '{\"benchmarks\": [{\"name\": \"a\", \"stats\": {\"data\": [';"
               "yes 0, | head -n 2000001; echo '0], \"mean\": 2}}]}'; } > big");
    ck_assert_str_eq(reading_of_path(scratch_path("big"), "pytest-benchmark", NULL),
                     "a|time|2 s|lower\n");
}

TEST(a_huge_line_or_string_is_passed_over)
{
    shell_must("{ printf 'a: 1 s'; head -c 2M /dev/zero; printf '\\nb: 2 s'; } > big");
    ck_assert_str_eq(reading_of_path(scratch_path("big"), "lines", NULL), "b|time|2 s|lower\n");
    shell_must("{ printf '[{\"range\": \"'; head -c 50M /dev/zero;"
               " echo '\", \"name\": \"b\", \"unit\": \"s\", \"value\": 2}]'; } > big");
    ck_assert_str_eq(reading_of_path(scratch_path("big"), "custom-json", NULL),
                     "b|time|2 s|lower\n");
}
