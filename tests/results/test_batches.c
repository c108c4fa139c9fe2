#include <regex.h>

#include "common/memory.h"
#include "common/random.h"
#include "common/text.h"
#include "coordinator/results/filter.h"
#include "coordinator/results/results.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct doc *batches_for(const char *format, const struct doc *names, const char *os)
{
    return results_batches(json_of("{'format': '%s', 'bench': ['run', '{filter}']}", format), names,
                           os);
}

static const struct choice {
    const char *format;
    const char *names;
    const char *filters; /* Of all batches, each with a semicolon after it. */
} CHOICES[] = {
    {"lines", "[]", ".;"},
    {"google-benchmark", "['BM_a<int*>/8', 'b.c']", "^(BM_a<int\\*>/8|b\\.c)$;"},
    {"google-benchmark", "[{'glob': 'BM_a*'}]", "^(BM_a.*)$;"},
    {"jmh", "['a.B.c (n = 1) [avgt]', 'a.B.c (n = 2)']", "^(a\\.B\\.c)$;"},
    {"jmh", "[{'glob': '*.get (n = *'}]", "^(.*\\.get)$;"},
    {"jmh", "[{'glob': '*n = 64*'}]", ".;"},
    {"go", "['BenchmarkA-4 [x/y]', 'BenchmarkB/[1]']",
     "^BenchmarkA$|^BenchmarkB$/^\\[1\\](-[0-9]+)?$;"},
    {"go", "[{'glob': 'BenchmarkB/si*x'}]", "^BenchmarkB$/^si;"},
    {"benchmarkdotnet", "[]", "*;"},
    {"benchmarkdotnet", "['A.B.M(n: 10)', 'Z.Y.X [Job]', 'A.B.M(n: 12)']", "A.B.M;Z.Y.X;"},
    {"benchmarkdotnet", "['A.M', {'glob': 'A.M(*'}, '@file']", "?file;A.M;"},
    {"benchmarkdotnet",
     "[{'name': 'A.M(n: 10)', 'parameters': true}, {'name': 'A.M(n: 12)', 'parameters': true}]",
     "A.M(n: 1*;"},
    {"benchmarkdotnet", "[{'name': 'A.M(s: \\'5%\\')', 'parameters': true}]", "A.M(s: ?5?\?);"},
    {"google-benchmark", "['BM_a_mean', 'BM_a_median']", "^(BM_a_mean|BM_a|BM_a_median)$;"},
    {"jmh",
     "[{'name': 'a.c (n = 1)', 'apart': true}, {'name': 'a.b', 'apart': true}, {'name': 'a.c (n = "
     "2)', 'apart': true}]",
     "^(a\\.b)$;^(a\\.c)$;"},
    {"perflab", "[{'glob': 'System.*.Sort*'}]", "System.*.Sort*;"},
    {"pytest-benchmark", "[]", ";"},
    {"pytest-benchmark", "['t/a.py::C::test_a[x::y z]', 'a.py::test_b']", "test_a[x or test_b;"},
    {"pytest-benchmark", "[{'glob': 'tests/*'}, 'a.py::test_b']", ";"},
    {"criterion", "['fib (20)', 'long...']", "^(fib \\(20\\)|long.*)$;"},
    {"libtest", "['scan::a [2]', 'scan::b']", "scan::;"},
    {"libtest", "['Loop (run)']", "Loop ;"},
    {"libtest", "['caf\303\251', 'caf\303\250']", "caf;"},
    {"lit", "['s :: C++/a.test:BM_x/1']", "^(s :: C\\+\\+/a\\.test)$;"},
};

TEST_ROUNDS(filters_are_in_the_harnesss_own_syntax, COUNT_OF(CHOICES))
{
    struct doc *batches =
        batches_for(CHOICES[_i].format, json_of("%s", CHOICES[_i].names), "linux");
    struct buffer filters = {0};
    DOC_EACH (batch, batches) {
        buffer_format(&filters, "%s;", doc_text(batch, "filter"));
    }
    ck_assert_str_eq(filters.bytes, CHOICES[_i].filters);
    buffer_clear(&filters);
    doc_free(batches);
}

static void assert_lists(const char *recipe, const char *names, const char *listed)
{
    struct doc *batches = results_batches(json_of("%s", recipe), json_of("%s", names), "linux");
    ck_assert_uint_eq(doc_count(batches), 1);
    ck_assert(doc_equal(doc_get(doc_at(batches, 0), "benchmarks"), json_of("%s", listed)));
    doc_free(batches);
}

TEST(the_list_holds_names_that_the_harness_knows)
{
    assert_lists("{'format': 'jmh'}", "['a [avgt]', 'a [thrpt]']", "['a']");
    assert_lists("{'format': 'benchmarkdotnet'}", "['M(x: [0]) [x=Byte(8)] [Job]']",
                 "['M(x: [0])']");
    assert_lists("{'format': 'lines'}", "['a [1]', 'b*']", "['a [1]', 'b*']");
    assert_lists("{'format': 'lines'}", "[{'glob': 'a*'}, 'b']", "[]");
    assert_lists("{}", "['bench']", "[]");
}

TEST(a_command_that_takes_names_runs_once_for_unrelated_ones)
{
    assert_lists("{'format': 'benchmarkdotnet', 'bench': ['run', '{benchmarks}']}",
                 "['A.b', 'C.d']", "['A.b', 'C.d']");
}

static const struct doc *joined(const char *commands)
{
    return scratch_keep(
        results_joined_batches(json_of("{'format': 'benchmarkdotnet', %s}", commands),
                               json_of("['A.b(n: 1)', 'A.b(n: 2)', 'C.d']"), "linux"));
}

TEST(benchmarkdotnet_starts_once_where_the_command_takes_many_globs)
{
    const struct doc *batches = joined("'bench': ['run', '--filter', '{filter}']");
    ck_assert_uint_eq(doc_count(batches), 1);
    ck_assert(doc_equal(doc_get(doc_at(batches, 0), "filters"), json_of("['A.b', 'C.d']")));
    ck_assert_uint_eq(doc_count(joined("'bench': 'run $CULPRIT_FILTERS'")), 1);
    ck_assert_uint_eq(doc_count(joined("'bench': ['script', '{filter}']")), 2);
    ck_assert_uint_eq(doc_count(joined("'bench': 'run $CULPRIT_FILTER'")), 2);
    ck_assert_uint_eq(
        doc_count(joined("'bench': 'run $CULPRIT_FILTERS', 'diagnose': 'list $CULPRIT_FILTER'")),
        2);
}

TEST_ROUNDS(any_names_are_selected_within_the_systems_limits, 2)
{
    static const char CHARACTERS[] = "ab.[]\\(){}*+?|^$ /<>,-'\"";
    struct random random = {(uint64_t)_i};
    struct doc *names = doc_new_list();
    for (int number = 0; number < 3000; number++) {
        char name[24] = "";
        for (size_t at = 0; at + 1 < sizeof(name); at++) {
            name[at] = CHARACTERS[random_below(&random, strlen(CHARACTERS))];
        }
        doc_add_text(names, name);
    }
    struct doc *batches = batches_for("google-benchmark", names, _i ? "windows" : "linux");
    ck_assert_uint_gt(doc_count(batches), 1);
    size_t listed = 0;
    DOC_EACH (batch, batches) {
        ck_assert_uint_lt(strlen(doc_text(batch, "filter")), _i ? 8191 : 128 << 10);
        regex_t filter;
        ck_assert_int_eq(regcomp(&filter, doc_text(batch, "filter"), REG_EXTENDED | REG_NOSUB), 0);
        DOC_EACH (name, doc_get(batch, "benchmarks")) {
            ck_assert(doc_equal(name, doc_at(names, listed++)));
            ck_assert_int_eq(regexec(&filter, doc_as_text(name), 0, NULL, 0), 0);
        }
        ck_assert_int_ne(regexec(&filter, "a", 0, NULL, 0), 0);
        regfree(&filter);
    }
    ck_assert_uint_eq(listed, doc_count(names));
    doc_free(batches);
    doc_free(names);
}

TEST(pytest_takes_a_filter_of_thousands_of_tests)
{
    struct doc *names = doc_new_list();
    for (int number = 0; number < 1550; number++) {
        doc_add_text(names, scratch_keep(text_format("test_a.py::test_%d", number)));
    }
    struct doc *batches = batches_for("pytest-benchmark", names, "linux");
    ck_assert_uint_eq(doc_count(batches), 1);
    scratch_write("filter", doc_text(doc_at(batches, 0), "filter"));
    scratch_write("test_a.py", "def test_1549(): pass\ndef test_other(): pass\n");
    ASSERT_CONTAINS(shell_must("/usr/bin/python3 -m pytest -q -k \"$(cat filter)\""),
                    "1 passed, 1 deselected");
    doc_free(batches);
    doc_free(names);
}
