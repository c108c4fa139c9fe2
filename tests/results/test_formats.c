#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/results.h"
#include "tests/results/reading.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const struct sample {
    const char *format;
    const char *ending;
    const char *results;
} SAMPLES[] = {
    {"benchmarkdotnet", "json",
     "Text.Find<Int32>.First(Size: 8) [Server=True]|time|12.5 ns|lower\n"
     "Text.Find<Int32>.First(Size: 8) [Server=True]|allocated|24 bytes|lower\n"
     "Text.Find<Int32>.First(Size: 8) [Server=True]|Native Code Size|310 B|lower\n"
     "Text.Find<Int32>.First(Size: 8) [.NET 9.0(Runtime=.NET 9.0)]|time|10 ns|lower\n"
     "Text.Find<Int32>.Throws|time|nan ns|lower\n"
     "Text.Old.Sleep(N=1)|time|7 ns|lower\n"},
    {"perflab", "json",
     "Startup|time|12 ms|lower\n"
     "Startup|Size|4096 bytes|lower\n"
     "Startup|Frames|60 count|higher\n"
     "Crashed|time|nan ns|lower\n"},
    {"jmh", "json",
     "org.example.Maps.get (kind = a, b, size = 64) [thrpt]|throughput|1500.5 ops/ms|higher\n"
     "org.example.Maps.get (kind = a, b, size = 64) [thrpt]|gc.alloc.rate.norm|16 B/op|lower\n"
     "org.example.Maps.get (kind = a, b, size = 64) [sample]|time|0.75 us/op|lower\n"
     "org.example.Maps.get (kind = a, b, size = 64) [sample]|p0.99|2 us/op|lower\n"
     "org.example.Maps.put|time|nan ns/op|lower\n"},
    {"google-benchmark", "json",
     "BM_Copy<int, 4>/8|time|2.5 us|lower\n"
     "BM_Copy<int, 4>/8|cpu|2 us|lower\n"
     "BM_Copy<int, 4>/8|bytes_per_second|4000000000 B/s|higher\n"
     "BM_Copy<int, 4>/8|misses|3 misses|lower\n"
     "BM_Running_mean|time|7 ns|lower\n"
     "BM_Old|time|4 ns|lower\n"
     "BM_Device|time|nan ms|lower\n"},
    {"go", "txt",
     "BenchmarkParse/size=1k|time|110 ns|lower\n"
     "BenchmarkParse/size=1k|MB/s|20.5 MB/s|higher\n"
     "BenchmarkParse/size=1k|B/op|16 B/op|lower\n"
     "BenchmarkLock|time|5 ns|lower\n"
     "BenchmarkLock-4|time|9 ns|lower\n"
     "BenchmarkTalks|time|42 ns|lower\n"
     "BenchmarkTalks|hits/op|3 hits/op|higher\n"
     "BenchmarkBroken|time|nan ns|lower\n"
     "BenchmarkNew [example/a]|time|1.5 ns|lower\n"
     "BenchmarkNew [example/b]|time|2.5 ns|lower\n"},
    {"hyperfine", "json",
     "sort \"a b\"|time|0.25 s|lower\n"
     "sort \"a b\"|user|0.125 s|lower\n"
     "twice [1]|time|1 s|lower\n"
     "twice [2]|time|nan s|lower\n"},
    {"pytest-benchmark", "json",
     "tests/test_io.py::test_load[a-1]|time|0.5 s|lower\n"
     "tests/test_io.py::test_load[a-1]|median|0.25 s|lower\n"},
    {"criterion", "txt",
     "fib 20|time|18250 ns|lower\n"
     "decode/a rather long name/1024|time|1.5 ns|lower\n"},
    {"libtest", "txt",
     "scan::long|time|1234567.5 ns|lower\n"
     "scan::long|MB/s|88 MB/s|higher\n"
     "scan::panics|time|nan ns|lower\n"
     "Upload (small)|MS/s|1911 MS/s|higher\n"
     "scan::talks|time|12 ns|lower\n"},
    {"lit", "json",
     "suite :: C++/sort.test|time|0.5 s|lower\n"
     "suite :: C++/sort.test|compile_time|1.5 s|lower\n"
     "suite :: C++/sort.test|score|9 score|higher\n"
     "suite :: C++/sort.test|size..text|640 bytes|lower\n"
     "suite :: plain.c|time|1.25 s|lower\n"
     "suite :: broken.test|time|nan s|lower\n"},
    {"pyperf", "json",
     "json_loads|time|0.75 s|lower\n"
     "startup|memory|4096 bytes|lower\n"
     "calibrated|time|nan s|lower\n"},
    {"pyperf", "txt",
     "nbody|time|0.0845 s|lower\n"
     "raytrace|time|1.25 s|lower\n"
     "startup|memory|8388608 bytes|lower\n"},
    {"vitest", "json",
     "src/sort.bench.ts > short > quick|time|0.5 ms|lower\n"
     "src/sort.bench.ts > short > quick|throughput|2000 ops/s|higher\n"
     "src/sort.bench.ts > short > throws|time|nan ms|lower\n"
     "old > quick|time|4 ms|lower\n"
     "old > quick|throughput|250 ops/s|higher\n"
     "new.bench.ts > long > sorts > quick|time|2 ms|lower\n"
     "new.bench.ts > long > sorts > quick|throughput|500 ops/s|higher\n"
     "new.bench.ts > broken|time|nan ms|lower\n"},
    {"benchmarkjs", "txt",
     "RegExp#test [1]|throughput|4161532 ops/sec|higher\n"
     "2 x 2 matrix|throughput|15.2 ops/sec|higher\n"
     "RegExp#test [2]|throughput|1532 ops/sec|higher\n"
     "padded|throughput|9089 ops/sec|higher\n"},
    {"catch2", "xml",
     "map<int> & set|time|1500 ns|lower\n"
     "find [maps / small]|time|20 ns|lower\n"
     "find [lists]|time|30 ns|lower\n"
     "throws|time|nan ns|lower\n"},
    {"catch2", "txt",
     "find [maps / small]|time|1250 ns|lower\n"
     "a name that goes on for more than one line, and even to/another/one/again 12 34|time|"
     "1500000000 ns|lower\n"
     "throws|time|nan ns|lower\n"
     "find [lists]|time|20 ns|lower\n"
     "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaabb|time|24 ns|lower\n"},
    {"custom-json", "json",
     "serve|req/s|70 req/s|higher\n"
     "serve|time|12.5 ms|lower\n"
     "heap|Megabytes|150 Megabytes|lower\n"
     "gone|time|nan ms|lower\n"},
    {"lines", "txt",
     "parse|time|12.5 ms|lower\n"
     "parse|bytes|4096 bytes|lower\n"
     "std::sort (n: 64)|ops/ms|1500 ops/ms|higher\n"
     "parse|p99|30 us|lower\n"
     "cache|%|97 %|higher\n"
     "drift|ppm|-2 ppm|lower\n"
     "broken|time|nan ns|lower\n"},
};

static const char *path_of(const struct sample *sample)
{
    return scratch_keep(text_format("%s/tests/results/fixtures/%s.%s", getenv("SOURCE_ROOT"),
                                    sample->format, sample->ending));
}

/* Reads the sample after a shell command has rewritten it. */
static const char *reading_through(const struct sample *sample, const char *command)
{
    shell_must("(%s) < '%s' > saved", command, path_of(sample));
    return reading_of_path(scratch_path("saved"), sample->format, NULL);
}

TEST(every_format_of_a_harness_has_a_sample)
{
    for (const char *const *name = results_format_names(NULL); *name; name++) {
        bool covered = meter_kind_of(*name) != METER_NONE || text_equal(*name, "pattern");
        for (size_t at = 0; at < COUNT_OF(SAMPLES); at++) {
            covered |= text_equal(*name, SAMPLES[at].format);
        }
        ck_assert_msg(covered, "%s", *name);
    }
}

TEST_ROUNDS(names_metrics_units_and_failures_are_understood, COUNT_OF(SAMPLES))
{
    const struct sample *sample = &SAMPLES[_i];
    ck_assert_str_eq(reading_of_path(path_of(sample), sample->format, NULL), sample->results);
}

TEST_ROUNDS(a_file_reads_alike_however_it_was_saved, COUNT_OF(SAMPLES))
{
    static const char *const REWRITES[] = {
        "sed 's/$/\\r/'",
        "printf '\\357\\273\\277'; cat",
        "sed G",
        "sed 's/$/\\r/' | iconv -f UTF-8 -t UTF-16",
        "printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE",
        "sed 's/^/  /; s/$/ \\t/'",
        "printf '%s' \"$(cat)\"",
        "printf 'Results {draft}\\n[INFO] \"caf\\351\\n{\"level\": 1}\\n\\n'; cat; echo Done.",
    };
    for (size_t at = 0; at < COUNT_OF(REWRITES); at++) {
        ck_assert_str_eq(reading_through(&SAMPLES[_i], REWRITES[at]), SAMPLES[_i].results);
    }
}

TEST_ROUNDS(utf_16_without_its_mark_is_named, COUNT_OF(SAMPLES))
{
    ASSERT_CONTAINS(reading_through(&SAMPLES[_i], "iconv -f UTF-8 -t UTF-16LE"), "UTF-16 without");
}

TEST_ROUNDS(numbers_in_quotes_are_read_or_refused, COUNT_OF(SAMPLES))
{
    const struct sample *sample = &SAMPLES[_i];
    if (text_equal(sample->ending, "json")) {
        ck_assert_str_eq(
            reading_through(sample, "sed -E 's/(\": *)([0-9][0-9.e+-]*)/\\1\"\\2\"/g'"),
            sample->results);
        ASSERT_CONTAINS(reading_through(sample, "sed -E 's/(\": *\\[?)[0-9][0-9.e+-]*/\\1\"x\"/g'"),
                        "is not a number");
    }
}

TEST_ROUNDS(the_wrong_format_names_the_right_one, COUNT_OF(SAMPLES))
{
    const struct sample *sample = &SAMPLES[_i];
    const char *advice = scratch_keep(text_format("use --format %s,", sample->format));
    for (size_t at = 0; at < COUNT_OF(SAMPLES); at++) {
        if (!text_equal(SAMPLES[at].format, sample->format)) {
            ASSERT_CONTAINS(reading_of_path(path_of(sample), SAMPLES[at].format, NULL), advice);
        }
    }
}

TEST_ROUNDS(without_a_format_the_likely_one_is_named, COUNT_OF(SAMPLES))
{
    const char *advice = scratch_keep(text_format("looks like --format %s\n", SAMPLES[_i].format));
    ASSERT_CONTAINS(shell_run("culprit read '%s'", path_of(&SAMPLES[_i])).err, advice);
    ASSERT_CONTAINS(shell_run("cat '%s' | culprit read -", path_of(&SAMPLES[_i])).err, advice);
}

TEST_ROUNDS(json_or_xml_that_is_cut_short_is_refused, COUNT_OF(SAMPLES))
{
    const struct sample *sample = &SAMPLES[_i];
    const char *reading = reading_through(sample, "head -c -4");
    ck_assert_int_eq(strstr(reading, "cut short") != NULL, !text_equal(sample->ending, "txt"));
}

TEST(a_table_for_people_gets_the_flag_that_gives_json)
{
    const char *table = "Benchmark           Time             CPU   Iterations\n"
                        "BM_Sum           23.2 ns         21.1 ns      3075889\n";
    ASSERT_CONTAINS(reading_of_text(table, "google-benchmark"), "--benchmark_format=json");
}

TEST(broken_json_is_refused_with_its_line_in_the_file)
{
    const char *reading = reading_of_text("banner\n\n[{\"name\": \"a\",\n\"extra\": [\n1],\n"
                                          "\"value\": 1,5}]\n",
                                          "custom-json");
    ASSERT_CONTAINS(reading, "line 6 is not JSON");
    ASSERT_CONTAINS(reading, "decimal comma");
    reading = reading_of_text("[{\"name\": \"a\", \"range\": [1,2], \"value\"}]", "custom-json");
    ck_assert_ptr_null(strstr(reading, "decimal comma"));
}

TEST(characters_that_strict_json_forbids_lose_no_results)
{
    ck_assert_str_eq(
        reading_of_text("{\"benchmarks\": [{\"label\": \"\033[1m\t\", \"real_time\": 1,"
                        " \"name\": \"\\u0000 \\udc80 \\ud83d\\ude00 \\\\u0000 \\ud83d\"}]}",
                        "google-benchmark"),
        "\uFFFD \uFFFD \U0001F600 \\u0000 \uFFFD|time|1 ns|lower\n");
}

TEST(files_that_were_joined_with_their_byte_order_marks_are_all_read)
{
    const char *both = "a|time|1 s|lower\nb|time|2 s|lower\n";
    ck_assert_str_eq(reading_of_text("\uFEFFa: 1 s\n\uFEFFb: 2 s\n", "lines"), both);
    ck_assert_str_eq(reading_of_text("\uFEFF{\"results\": [{\"command\": \"a\", \"mean\": 1}]}\n"
                                     "\uFEFF{\"results\": [{\"command\": \"b\", \"mean\": 2}]}",
                                     "hyperfine"),
                     both);
}

TEST(arrays_of_two_sizes_that_share_a_full_name_are_two_benchmarks)
{
    ck_assert_str_eq(
        reading_of_text("{\"Benchmarks\": [{\"FullName\": \"A.M(x: [0, ...])\", \"Parameters\":"
                        " \"x=Byte[8]\", \"Statistics\": {\"Mean\": 1}},"
                        " {\"FullName\": \"A.M(x: [0, ...])\", \"Parameters\":"
                        " \"x=Byte[512]\", \"Statistics\": {\"Mean\": 9}}]}",
                        "benchmarkdotnet"),
        "A.M(x: [0, ...]) [x=Byte(8)]|time|1 ns|lower\n"
        "A.M(x: [0, ...]) [x=Byte(512)]|time|9 ns|lower\n");
}

TEST(the_reports_of_several_programs_may_follow_each_other)
{
    ck_assert_str_eq(reading_of_text("{\"benchmarks\": [{\"name\": \"a\", \"real_time\": 1}]}\n"
                                     "next\n"
                                     "{\"benchmarks\": [{\"name\": \"b\", \"real_time\": 2}]}",
                                     "google-benchmark"),
                     "a|time|1 ns|lower\nb|time|2 ns|lower\n");
}

TEST(criterions_folder_gives_only_the_newest_run)
{
    scratch_write("c/a_b/new/benchmark.json", "{\"full_id\": \"a/b\"}");
    scratch_write("c/a_b/new/estimates.json", "{\"mean\": {\"point_estimate\": 5}}");
    scratch_write("c/a_b/base/benchmark.json", "{\"full_id\": \"a/b\"}");
    scratch_write("c/a_b/base/estimates.json", "{\"mean\": {\"point_estimate\": 9}}");
    scratch_write("c/a_b/change/estimates.json", "{\"mean\": {\"point_estimate\": -0.4}}");
    scratch_write("c/report/index.html", "<p>x time:   [1 ns 1 ns 1 ns]");
    ck_assert_str_eq(reading_of_path(scratch_path("c"), "criterion", NULL),
                     "a/b|time|5 ns|lower\n");
}

TEST(a_folders_logs_and_other_reports_are_passed_over)
{
    shell_must("mkdir r; cp '%s' '%s' r; printf '\\377\\376l\\0' > r/a.log; echo '{\"a' > r/b.log",
               path_of(&SAMPLES[0]), path_of(&SAMPLES[1]));
    ck_assert_str_eq(reading_of_path(scratch_path("r"), SAMPLES[0].format, NULL),
                     SAMPLES[0].results);
    shell_must("head -c 400 '%s' > r/cut.json", path_of(&SAMPLES[0]));
    ASSERT_CONTAINS(reading_of_path(scratch_path("r"), SAMPLES[0].format, NULL), "cut.json");
}

TEST(a_misspelt_format_or_path_is_named)
{
    ASSERT_CONTAINS(shell_run("culprit read - --format hyperfin").err, "did you mean 'hyperfine'?");
    ASSERT_CONTAINS(reading_of_text("", "xml"), "jmh, google-benchmark");
    ASSERT_CONTAINS(reading_of_text("", "wall"), "no results to read");
    ASSERT_CONTAINS(reading_of_text("", "go"), "there is no output");
    ASSERT_CONTAINS(reading_of_path("absent", "go", NULL), "no file or folder absent");
}
