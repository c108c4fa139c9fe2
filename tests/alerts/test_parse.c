#include "common/memory.h"
#include "common/random.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

#define OLD "1111111111111111111111111111111111111111"
#define NEW "2222222222222222222222222222222222222222"
#define RUN(arch, compare)                                                                 \
    "### Run Information\n\nName | Value\n-- | --\nArchitecture | " arch "\nOS | plan 9\n" \
    "Queue | Tiger\nBaseline | [" OLD "](https://git.example/acme/rt/commit/" OLD ")\n"    \
    "Compare | [" compare "](https://git.example/acme/rt/commit/" compare ")\n"            \
    "Configs | Mode:tiered, RunKind:micro\n\n"
#define RUN_2020                                                        \
    "### Run Information\n\nArchitecture | x86\n-- | --\nOS | plan 9\n" \
    "Changes | [diff](https://git.example/acme/rt/compare/" OLD "..." NEW ")\n\n"
#define TABLE(heading)                                                          \
    "### " heading "\n\nBenchmark | Baseline | Test | Test/Base | Test Quality" \
    " | Edge Detector\n-- | -- | -- | -- | -- | --\n"
#define HISTORY "https://perf.example/allTestHistory/refs/heads/main_x64_plan 9/"
#define ROW(label, file, figures)                                                        \
    "|<ul><li>[" label " - Duration of single invocation](<" HISTORY file ".html>)</li>" \
    "<li>[Source](<https://git.example/a.cs>)</li></ul> | " figures " | 0.03 |\n"
#define SLOWER "10.00 ns | 12.00 ns | 1.20"
#define ACTION(title)                                                                     \
    "# " title "\n\n| Benchmark suite | Current: " NEW " | Previous: " OLD " | Ratio |\n" \
    "|-|-|-|-|\n"

static const char TYPICAL[] = "It may be abcdef1234567.\n\n" RUN("x64", NEW)
    TABLE("Regressions in Geo.Grid&lt;Int32, String&gt;")
        ROW("Fill", "Geo.Grid(Int32%2c%20String).Fill(Size%3a%208)", "967.28 ms | 1.34 secs | 1.38")
            ROW("Fill", "Geo.Grid(Int32%2c%20String).Fill(Size%3a%2064)",
                "2.00 \u03bcs | 1.00 \u00b5s | 0.50");

static const struct doc *parse(const char *text)
{
    struct error error;
    struct doc *alert = alert_parse(text, strlen(text), &error);
    ASSERT_OK(alert);
    return scratch_keep(alert);
}

static const char *refusal(const char *text, enum error_kind kind)
{
    struct error error;
    ck_assert_ptr_null(alert_parse(text, strlen(text), &error));
    ck_assert_int_eq(error.kind, kind);
    return scratch_keep(text_copy(error.message));
}

static const struct doc *request_at(const struct doc *alert, size_t index)
{
    return doc_at(doc_get(alert, "requests"), index);
}

static const struct doc *row_at(const struct doc *alert, size_t index)
{
    return doc_at(doc_get(request_at(alert, 0), "benchmarks"), index);
}

/* One key of every row of the first request, joined with semicolons. */
static const char *column(const struct doc *alert, const char *key)
{
    struct buffer out = {0};
    for (size_t i = 0; row_at(alert, i); i++) {
        buffer_format(&out, "%s%s", i ? ";" : "", doc_text_or(row_at(alert, i), key, "-"));
    }
    return scratch_keep(buffer_release(&out));
}

static const char *replaced(const char *text, const char *old, const char *new)
{
    struct buffer out = {0};
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        buffer_format(&out, "%.*s%s", (int)(found - text), text, new);
    }
    buffer_add_text(&out, text);
    return scratch_keep(buffer_release(&out));
}

TEST(names_get_their_generics_and_parameters_and_times_one_unit)
{
    const struct doc *alert = parse(TYPICAL);
    const struct doc *request = request_at(alert, 0);
    ck_assert_str_eq(doc_text(request, "repo"), "acme/rt");
    ck_assert_str_eq(doc_text(request, "baseline"), OLD);
    ck_assert_str_eq(doc_text(request, "compare"), NEW);
    ck_assert_str_eq(doc_text(request, "queue"), "Tiger");
    ck_assert(
        doc_equal(doc_get(request, "configs"), json_of("{'Mode': 'tiered', 'RunKind': 'micro'}")));
    ck_assert_str_eq(
        column(alert, "benchmark"),
        "Geo.Grid<Int32, String>.Fill(Size: 8);Geo.Grid<Int32, String>.Fill(Size: 64)");
    ck_assert_str_eq(column(alert, "unit"), "ns;ns");
    ck_assert_str_eq(column(alert, "change"), "regression;improvement");
    ck_assert_double_eq_tol(doc_number(row_at(alert, 0), "after", 0), 1.34e9, 1);
    ck_assert_double_eq_tol(doc_number(row_at(alert, 0), "ratio", 0), 1.3853, 1e-4);
}

static const char *const RESAVINGS[][2] = {
    {"\n", "\r\n"},
    {"\n", "\r"},
    {"\n", "\n\n"},
    {"\n", "\n> "},
    {"\n", "\n    "},
    {"\n", "  \n"},
    {"\n\n", "\n"},
    {"It may", "\xEF\xBB\xBF```\n"},
    {" ms", "\u00a0ms"},
    {"Baseline", "BASELINE"},
    {"Regressions", "Improvemnts"},
    {"&lt;", "<"},
};

TEST_ROUNDS(an_alert_reads_the_same_however_it_was_saved, COUNT_OF(RESAVINGS))
{
    const char *text = replaced(TYPICAL, RESAVINGS[_i][0], RESAVINGS[_i][1]);
    ck_assert(doc_equal(parse(text), parse(TYPICAL)));
}

TEST(the_result_is_itself_an_alert)
{
    const char *json = scratch_keep(doc_to_json(parse(TYPICAL), DOC_COMPACT));
    ck_assert(doc_equal(parse(json), parse(TYPICAL)));
}

TEST(blocks_make_one_request_for_each_range_and_platform)
{
    struct buffer text = {0};
    const char *runs[] = {RUN("x64", NEW), RUN("arm64", NEW), RUN("x64", "3333333"),
                          RUN("x64", NEW)};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        buffer_format(&text, "%s%sM%zu | 1 ns | 2 ns | 2\n", runs[i], TABLE("Regressions in A"), i);
    }
    const struct doc *alert = parse(scratch_keep(text.bytes));
    ck_assert_uint_eq(doc_count(doc_get(alert, "requests")), 3);
    ck_assert_str_eq(column(alert, "benchmark"), "A.M0;A.M3");
    ck_assert_str_eq(doc_text(request_at(alert, 2), "compare"), "3333333");
}

TEST(rows_without_links_take_their_parameters_from_the_details)
{
    const struct doc *alert = parse(RUN_2020 TABLE(
        "Regressions in Text.Span<Char>") "Parse | " SLOWER "\nCompare | " SLOWER
                                          "\nParse | 1 ns | 3 ns | 3\nBare | " SLOWER
                                          "\n\n<details>\n### Histogram\n"
                                          "#### Text.Span<Char>.Parse(value: "
                                          "\"\\\\d*_a*\")\n```log\n[1 ; 2) | @@@\n```\n"
                                          "#### Text.Span<Char>.Compare\n#### "
                                          "Text.Span<Char>.Parse(value: 2)\n#### Bare\n");
    ck_assert_str_eq(column(alert, "benchmark"),
                     "Text.Span<Char>.Parse(value: \"\\\\d*_a*\");Text.Span<Char>.Compare;"
                     "Text.Span<Char>.Parse(value: 2);Text.Span<Char>.Bare");
    ck_assert(!doc_flag(row_at(alert, 1), "partial"));
    ck_assert(doc_flag(row_at(alert, 3), "partial"));
    ck_assert_str_eq(doc_text(request_at(alert, 0), "arch"), "x86");
    ck_assert_str_eq(doc_text(request_at(alert, 0), "compare"), NEW);
    ck_assert_ptr_null(doc_get(request_at(alert, 0), "configs"));
    ck_assert_int_eq(doc_integer(alert, "unread_count", -1), 0);
}

TEST(parameters_keep_their_slashes_pipes_and_angle_brackets)
{
    const struct doc *alert = parse(
        RUN("x64", NEW) TABLE("Regressions in Web")
            ROW("Get", "Web.Get(Url%3a%20%22a%2fb%7cc+d.html%22)", SLOWER)
                ROW("Put", "Web.Put(Body%3a%20(p))", SLOWER) "\n### Web.Put(Body: &lt;p&gt;)\n");
    ck_assert_str_eq(column(alert, "benchmark"),
                     "Web.Get(Url: \"a/b|c+d.html\");Web.Put(Body: <p>)");
}

TEST(a_table_that_lost_its_heading_is_named_from_its_links)
{
    const struct doc *alert =
        parse(RUN("x64", NEW) TABLE("Results") ROW("Add", "Bag(Int32).Add(Size%3a%201)", SLOWER));
    ck_assert_str_eq(column(alert, "benchmark"), "Bag<Int32>.Add(Size: 1)");
}

TEST(sizes_on_disk_are_counters_of_one_scenario)
{
    const struct doc *alert =
        parse(RUN("x64", NEW)
                  TABLE("Regressions in SOD - App - Publish") "[SOD - App - Publish - pub/a"
                                                              ".dll](<" HISTORY
                                                              "SOD%20-%20App%20-%20Publish.html>) "
                                                              "| 1,000.50 KB | 1,100.00 KB | 1.10\n"
                                                              "SOD - App - Publish - pub/b - c.js "
                                                              "| 2.75 KB | 2.75 KB | 0.99\n");
    ck_assert_str_eq(column(alert, "benchmark"), "SOD - App - Publish;SOD - App - Publish");
    ck_assert_str_eq(column(alert, "metric"), "pub/a.dll;pub/b - c.js");
    ck_assert_str_eq(column(alert, "change"), "regression;improvement");
}

TEST(tab_separated_text_counts_only_where_it_stands_alone)
{
    const char *copied = "Run Information\nArchitecture\tx64\nBaseline\tacme/rt@1111111\nCompare\t"
                         "2222222\nRegressions in A\nBenchmark\tBaseline\tTest\tTest/Base\n"
                         "Go - Duration of single invocation\t1 ns\t2 ns\t2\nA.Go(n: 1)\n";
    ck_assert_str_eq(column(parse(copied), "benchmark"), "A.Go(n: 1)");
    ck_assert(
        doc_equal(parse(scratch_keep(text_format("%s\n%s", TYPICAL, copied))), parse(TYPICAL)));
}

TEST(rows_that_cannot_be_used_are_reported_with_their_line)
{
    const struct doc *alert =
        parse(ACTION("Performance Alert") "| `fine` | `2` ns | `1` ns | `2` |\n"
                                          "| `--exec=x` | `2` ns | `1` ns | `2` |\n"
                                          "| `comma` | `2,5` ns | `1` ns | `2` |\n"
                                          "| `units` | `2` KB | `1` ns | `2` |\n"
                                          "| `new` | `2` ns | | |\n"
                                          "| a&#10;b | `2` ns | `1` ns | `2` |\n");
    ck_assert_str_eq(column(alert, "benchmark"), "fine");
    const char *reasons[] = {"flag", "is unclear", "cannot be compared", "no previous", "control"};
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        const struct doc *entry = doc_at(doc_get(alert, "unread"), i);
        ASSERT_CONTAINS(doc_text(entry, "reason"), reasons[i]);
        ck_assert_int_eq(doc_integer(entry, "line", 0), 6 + (int64_t)i);
    }
}

static const char *reason_in(const struct doc *alert)
{
    return doc_text_or(doc_at(doc_get(alert, "unread"), 0), "reason", "");
}

/* Before, after, the stated ratio, and the value after or a part of the reason. */
static const char *const NUMBERS[][4] = {
    {"987", "1234", "1.25", "1234"},
    {"987", "1,234.5", "1.25", "1234.5"},
    {"987000", "1,234,500", "1.25", "1234500"},
    {"987", "1.2345e3", "1,25", "1234.5"},
    {"1,000", "1,234", "1.23", "'1,"},
    {"1,5", "2,5", "1,67", "is unclear"},
    {"0,125", "0,250", "2", "is unclear"},
    {"1000,500", "1234,500", "1.23", "is unclear"},
    {"1.000,5", "1.234,5", "1.23", "is unclear"},
    {"1.000.000", "1.234.500", "1.23", "is unclear"},
    {"1,00,000", "1,23,450", "1.23", "is unclear"},
    {"1'000", "2'000", "2", "is unclear"},
    {"1\u2019000", "2\u2019000", "2", "is unclear"},
    {"1_000", "2_000", "2", "is unclear"},
    {"1 000", "2 000", "2", "is unclear"},
    {"1\u00a0000", "2\u00a0000", "2", "is unclear"},
    {"1\u202f000", "2\u202f000", "2", "is unclear"},
    {"987", "1.234", "1.25", "do not fit its ratio"},
    {"n/a", "1", "1", "not a number"},
};

TEST_ROUNDS(a_number_is_read_rightly_or_reported, COUNT_OF(NUMBERS))
{
    const char *const *number = NUMBERS[_i];
    char *texts[] = {
        text_format(RUN("x64", NEW) TABLE("Regressions in A") "a | 1 ns | 2 ns | 2\n"
                                                              "b | %s ns | %s ns | %s\n",
                    number[0], number[1], number[2]),
        text_format(ACTION("Performance Alert") "| `a` | `2` ns | `1` ns | `2` |\n"
                                                "| `b` | `%s` ns | `%s` ns | `%s` |\n",
                    number[1], number[0], number[2]),
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct doc *alert = parse(scratch_keep(texts[i]));
        if (row_at(alert, 1)) {
            ck_assert_double_eq(doc_number(row_at(alert, 1), "after", 0), strtod(number[3], NULL));
        } else {
            ASSERT_CONTAINS(reason_in(alert), number[3]);
        }
    }
}

static const char *json_with(const char *members)
{
    return scratch_keep(doc_to_json(
        json_of("{'baseline': '1111111', 'compare': '2222222', %s}", members), DOC_COMPACT));
}

TEST(a_rate_is_better_higher_unless_the_alert_says_otherwise)
{
    const struct doc *alert =
        parse(json_with("'benchmarks': [{'benchmark': 'a', 'unit': 'fps', 'ratio': 2},"
                        " {'benchmark': 'b', 'unit': 'ms/s', 'ratio': 2},"
                        " {'benchmark': 'c', 'unit': 'MB/s', 'ratio': 2, 'better': 'lower'}]"));
    ck_assert_str_eq(column(alert, "change"), "improvement;regression;regression");
}

TEST(a_misspelt_key_is_named_and_a_monitors_own_is_passed_over)
{
    ASSERT_CONTAINS(refusal(json_with("'benchmark': ['a']"), ERROR_INPUT), "mean `benchmarks`?");
    ASSERT_CONTAINS(
        refusal(json_with("'benchmarks': [{'benchmark': 'a', 'befor': 1}]"), ERROR_INPUT),
        "mean `before`?");
    const struct doc *alert =
        parse(json_with("'branch': 'main', 'benchmarks': [{'benchmark': 'a', 'range': '3'}]"));
    ck_assert_str_eq(column(alert, "benchmark"), "a");
}

TEST(a_heading_past_the_limit_does_not_leave_its_rows_to_the_class_above)
{
    const char *text =
        scratch_keep(text_format(RUN("x64", NEW) TABLE("Regressions in A") "a | " SLOWER "\n" TABLE(
                                     "Regressions in %0*d") "b | " SLOWER,
                                 ALERT_MAX_NAME_BYTES, 0));
    ck_assert_str_eq(column(parse(text), "benchmark"), "A.a;b");
}

TEST(the_actions_names_become_the_harnesses_own)
{
    const struct doc *alert = parse(
        ACTION("Performance Alert") "| `BenchmarkA/x|y` | `4` ns/op\t 8 B/op | `2` ns/op\t 1 B/op "
                                    "| `2` |\n"
                                    "| `BenchmarkA/x|y - ns/op` | `4` ns/op | `2` ns/op | `2` |\n"
                                    "| `BenchmarkB (example.com/p) - B/op` | `8` B/op | `0` B/op | "
                                    "`+\u221e` |\n"
                                    "| `org.B.run ( {\"n\":\"1\",\"m\":\"x\"} )` | `9` ops/ms | "
                                    "`3` ops/ms | `3` |\n"
                                    "| `load - p99` | `50` median tps (`\u00b1 1`) | `1e2` median "
                                    "tps (`\u00b1 2`) | `2` |\n"
                                    "\nBy "
                                    "[workflow](https://git.example/acme/db/"
                                    "actions?query=workflow%3ACI)\n");
    ck_assert_str_eq(column(alert, "benchmark"),
                     "BenchmarkA/x|y;BenchmarkB;org.B.run (n = 1, m = x);load - p99");
    ck_assert_str_eq(column(alert, "metric"), "-;B/op;-;-");
    ck_assert_str_eq(column(alert, "better"), "lower;lower;higher;higher");
    ck_assert_str_eq(column(alert, "change"), "regression;regression;improvement;regression");
    ck_assert_ptr_null(doc_get(row_at(alert, 1), "ratio"));
    ck_assert_str_eq(doc_text(request_at(alert, 0), "repo"), "acme/db");
    ck_assert_str_eq(doc_text(request_at(alert, 0), "baseline"), OLD);
}

TEST(a_summary_of_every_benchmark_is_no_complaint_about_small_changes)
{
#define SMALL "| `a` | `102` ns | `100` ns | `1.02` |\n"
    ck_assert_str_eq(column(parse(ACTION("Nightly") SMALL), "change"), "same");
    ck_assert_str_eq(column(parse(ACTION("Performance Alert") SMALL), "change"), "regression");
}

TEST(json_needs_little_and_says_what_is_wrong)
{
    const struct doc *alert =
        parse("{\"baseline\": \"ABCDEF1\", \"compare\": \"" NEW "\", "
              "\"benchmarks\": [\"a\", {\"benchmark\": \"b\", \"ratio\": 0.5,"
              "\"unit\": \"ops/s\"}, {\"benchmark\": \"c\", \"ratio\": \"2\"}]}");
    ck_assert_str_eq(doc_text(request_at(alert, 0), "baseline"), "abcdef1");
    ck_assert_str_eq(column(alert, "change"), "regression;regression");
    ck_assert_int_eq(doc_integer(alert, "unread_count", 0), 1);
    ASSERT_CONTAINS(refusal("{\"requests\": [{\"baseline\": \"--upload-pack=x\"}]}", ERROR_INPUT),
                    "request 1: `baseline` must be a commit id");
    ASSERT_CONTAINS(refusal("{\"requests\": [", ERROR_INPUT), "JSON");
}

TEST(json_may_stand_below_a_title_or_in_a_code_block)
{
#define BARE "{\"baseline\": \"1111111\", \"compare\": \"2222222\", \"configs\": {\"a\": null}}"
    ck_assert(doc_equal(parse("```json\r\n" BARE "\r\n```\r\nFiled by a script."), parse(BARE)));
    ck_assert(doc_equal(parse("# Slower\n\n```json\n" BARE "\n```\n"), parse(BARE)));
    ck_assert(doc_equal(parse("// nightly\n" BARE), parse(BARE)));
    ASSERT_CONTAINS(refusal("Slower\n\n" BARE ",", ERROR_INPUT), "line 3");
    refusal("Try this:\n{\"baseline\": 3}", ERROR_NOT_FOUND);
}

TEST(what_is_no_usable_alert_is_refused_with_the_cause)
{
    ASSERT_CONTAINS(refusal("Thanks! a | b\n", ERROR_NOT_FOUND), "no alert found");
    ASSERT_CONTAINS(refusal("", ERROR_NOT_FOUND), "is empty");
    ASSERT_CONTAINS(refusal("\033[1mBenchmark | Baseline | Test\n", ERROR_NOT_FOUND),
                    "colour codes");
    ASSERT_CONTAINS(refusal("{ return 1; } is slow", ERROR_NOT_FOUND), "not JSON");
    ASSERT_CONTAINS(refusal(TABLE("Regressions in A") "B | " SLOWER, ERROR_INPUT),
                    "line 5: its baseline and compare commits are not given");
    ASSERT_CONTAINS(refusal(RUN("x64", OLD) TABLE("Regressions in A") "B | " SLOWER, ERROR_INPUT),
                    "the same commit");
}

#define ROWS RUN("x64", NEW) TABLE("Regressions in A") "|"
#define JSON "{\"baseline\": \"1111111\", \"compare\": \"2222222\", "

static const struct {
    const char *start;
    const char *piece; /* Takes its number. */
    int count;
    const char *end;
    const char *limit;
} FLOODS[] = {
    {ROWS, "[", ALERT_MAX_LINE_MARKUP, "", "300 characters of markup"},
    {ROWS, "x", ALERT_MAX_LINE_BYTES, "", "16384 bytes"},
    {ROWS, "x", ALERT_MAX_NAME_BYTES, "|1|2", "2000 bytes"},
    {ROWS, "x|1 ns|2 ns\n", ALERT_MAX_ROWS, "", "10000 rows"},
    {ROWS, "Baseline|1111111\nCompare|2%07d\nBenchmark|Baseline|Test\nx|1|2\n", ALERT_MAX_REQUESTS,
     "", "200 ranges"},
    {"", "# a\n", ALERT_MAX_LINES, "", "30000 headings"},
    {"", " ", ALERT_MAX_BYTES, "", "2097152"},
    {JSON "\"configs\": {", "\"%d\": 1, ", ALERT_MAX_CONFIGS, "\"a\": 1}}", "32 configs"},
    {JSON "\"os\": \"", "x", ALERT_MAX_PLATFORM_BYTES, "\"}", "4096 bytes"},
    {JSON "\"a\": ", "[", 100000, "", "is not JSON"},
};

TEST_ROUNDS(a_flood_meets_a_limit_that_is_named, COUNT_OF(FLOODS))
{
    struct buffer text = {0};
    buffer_add_text(&text, FLOODS[_i].start);
    for (int i = 0; i <= FLOODS[_i].count; i++) {
        buffer_format(&text, FLOODS[_i].piece, i);
    }
    buffer_add_text(&text, FLOODS[_i].end);
    ASSERT_CONTAINS(refusal(scratch_keep(text.bytes), ERROR_INPUT), FLOODS[_i].limit);
}

TEST(a_damaged_alert_never_yields_a_flag_or_a_revision_expression)
{
    static const char HAZARDS[] = "|\n\t-#[]()<>%`\\&\xff";
    struct random random = {6};
    for (int turn = 0; turn < 1000; turn++) {
        char text[sizeof TYPICAL];
        memcpy(text, TYPICAL, sizeof text);
        for (int damage = 0; damage < 6; damage++) {
            text[random_below(&random, sizeof text)] =
                HAZARDS[random_below(&random, sizeof HAZARDS)];
        }
        struct error error;
        struct doc *alert = alert_parse(text, sizeof text - 1, &error);
        if (row_at(alert, 0)) {
            const char *baseline = doc_text(request_at(alert, 0), "baseline");
            ck_assert(text_is_hex(baseline, strlen(baseline)));
            ck_assert(!text_starts(doc_text(row_at(alert, 0), "benchmark"), "-"));
        }
        doc_free(alert);
    }
}

TEST(a_log_is_no_table_even_where_it_was_cut_off)
{
    static const char text[] = "Baseline | 1111111\nCompare | 2222222\n"
                               "Benchmark | Baseline | Test\n`A|B` | 1 ns | 2 ns\n"
                               "```log\n[1 ; 2) | @@\n### Regressions in C\n"
                               "Benchmark | Baseline | Test\nD | 1 ns | 2 ns\n";
    struct error error;
    struct doc *alert = alert_parse(text, strlen(text), &error);
    ASSERT_OK(alert);
    ck_assert_int_eq(doc_integer(alert, "unread_count", -1), 0);
    ck_assert_uint_eq(doc_count(doc_get(doc_at(doc_get(alert, "requests"), 0), "benchmarks")), 2);
    doc_free(alert);
}

TEST(a_go_row_keeps_its_package_even_where_its_tabs_became_spaces)
{
    const struct doc *row =
        row_at(parse(ACTION("Performance Alert") "| `BenchmarkA (x/y)` | `20` ns/op  9 B/op | `10` "
                                                 "ns/op  8 B/op | `2` |\n"),
               0);
    ck_assert_str_eq(doc_text(row, "benchmark"), "BenchmarkA");
    ck_assert_str_eq(doc_text(row, "variant"), "x/y");
    ck_assert_str_eq(doc_text(row, "unit"), "ns");
}

TEST(a_ratio_of_bare_numbers_in_two_units_says_nothing_of_the_direction)
{
    const struct doc *row =
        row_at(parse(ACTION("Performance Alert") "| `a` | `220` us | `1.1` ms | `200` |\n"), 0);
    ck_assert_str_eq(doc_text(row, "better"), "lower");
    ck_assert_str_eq(doc_text(row, "change"), "improvement");
}

TEST(a_score_that_fell_in_a_regression_is_better_higher)
{
    const struct doc *row =
        row_at(parse("{\"baseline\": \"" OLD "\", \"compare\": \"" NEW
                     "\", \"benchmarks\": [{\"benchmark\": \"a\","
                     " \"before\": 9, \"after\": 6, \"change\": \"regression\"}]}"),
               0);
    ck_assert_str_eq(doc_text(row, "better"), "higher");
}

TEST(utf_16_reads_like_utf_8_and_a_code_page_is_refused_by_name)
{
    scratch_write("alert.md", TYPICAL);
    const char *saved =
        shell_must("iconv -f UTF-8 -t UTF-16 alert.md | culprit alert - --dry-run --json");
    ck_assert_str_eq(saved, shell_must("culprit alert alert.md --dry-run --json"));
    ASSERT_CONTAINS(
        refusal(ACTION("Performance Alert") "| `caf\xE9` | `2` s | `1` s | `2` |\n", ERROR_INPUT),
        "name is not valid UTF-8");
    ASSERT_CONTAINS(
        refusal(ACTION("Performance Alert") "| `a` | `2` \xB5s | `1` \xB5s | `2` |\n", ERROR_INPUT),
        "unit is not valid UTF-8");
}
