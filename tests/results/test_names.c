#include "common/memory.h"
#include "coordinator/results/names.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static const struct {
    const char *format;
    const char *asked;
    const char *result;
    bool selects;
} PAIRS[] = {
    {"jmh", "a.B.c", "a.B.c (n = 1) [avgt, 4 threads]", true},
    {"jmh", "a.B.c (z = x, y, a = [1])", "a.B.c (a = [1], z = x, y) [thrpt]", true},
    {"jmh", "a.B.c (n = 1)", "a.B.c (n = 10)", false},
    {"jmh", "a.B.c [avgt]", "a.B.c [thrpt]", false},
    {"jmh", "a.B.c ()", "a.B.c ()", true},
    {"go", "BenchmarkGet", "BenchmarkGet-4 [example.com/m/alpha]", true},
    {"go", "BenchmarkGet-2", "BenchmarkGet-4", false},
    {"go", "BenchmarkGet", "BenchmarkGet/small", false},
    {"benchmarkdotnet", "N.B.M", "N.B.M(x: [0]) [x=Byte(8)] [Job]", true},
    {"benchmarkdotnet", "N.B.M(x: [0])", "N.B.M(x: [0]) [Job]", true},
    {"benchmarkdotnet", "N.B.M", "N.B.More", false},
    {"google-benchmark", "BM_a/8_median", "BM_a/8 [program]", true},
    {"google-benchmark", "BM_mean", "BM_mean", true},
    {"google-benchmark", "BM_a", "BM_a/8", false},
    {"pytest-benchmark", "t.py::test_a", "t.py::test_a[1]", true},
    {"catch2", "sort", "sort [arrays [large]]", true},
    {"lines", "a", "a [1]", false},
    {"lines", "a_mean", "a", false},
    {NULL, "", "", true},
};

TEST_ROUNDS(a_name_selects_its_variants_and_no_other_benchmark, COUNT_OF(PAIRS))
{
    const struct doc *asked = scratch_keep(names_of_request(PAIRS[_i].format, PAIRS[_i].asked));
    const struct doc *keys = scratch_keep(names_of_result(PAIRS[_i].format, PAIRS[_i].result));
    bool selects = false;
    DOC_EACH (key, asked) {
        selects |= doc_has_text(keys, doc_as_text(key));
    }
    ck_assert_msg(selects == PAIRS[_i].selects, "%s", PAIRS[_i].result);
}

TEST(a_bare_name_chooses_among_an_alerts_rows)
{
    ck_assert(names_may_select("BM_a", "BM_a_mean"));
    ck_assert(names_may_select("*.c", "a.B.c (n = 1)"));
    ck_assert(!names_may_select("a.B", "a.B.c (n = 1)"));
}
