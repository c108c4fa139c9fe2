#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/recipe/recipe.h"
#include "tests/results/reading.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* `patterns` is the YAML that follows `pattern:`. */
static const char *reading_with(const char *patterns, const char *text)
{
    struct error error;
    const char *yaml = scratch_keep(text_format("pattern: %s\n", patterns));
    struct doc *recipe = recipe_read(scratch_write("recipe.yaml", yaml), &error);
    if (!recipe) {
        return scratch_keep(text_format("refused: %s", error.message));
    }
    struct doc *flat = recipe_flatten(recipe, NULL, "linux", NULL, &error);
    const char *reading = reading_by_recipe(scratch_write("output", text), flat);
    doc_free(flat);
    doc_free(recipe);
    return reading;
}

static const struct {
    const char *patterns, *text, *results;
} READINGS[] = {
    {"'^(?<name>\\w+) took (?P<value>[\\d.]+) ?(?<unit>\\w+)$'",
     "x\r\n\033[1ma\033[0m took 2 \302\265s \r\nb took 3ms",
     "a|time|2 \302\265s|lower\nb|time|3 ms|lower\n"},
    {"'(\\w+) = (\\d+) (\\S+)'", "a = 2 MB/s", "a|MB/s|2 MB/s|higher\n"},
    {"'^(\\S+): (\\S+)'", "Transfer/sec: 2MB", "Transfer/sec|MB/sec|2 MB/sec|higher\n"},
    {"'real\\s+(\\S+)'", "real\t1m10.5s", "bench|time|70.5 s|lower\n"},
    {"'in (?<value>\\S+)(?<unit>s)'", "in 1m10s", "bench|time|70 s|lower\n"},
    {"{match: 'n=(\\S+)', name: disk, unit: IOPS}", "n=16.5k", "disk|IOPS|16500 IOPS|higher\n"},
    {"{match: 'n=(\\S+)', metric: score, better: higher}", "n=1 n=9 n=2",
     "bench|score|2 |higher\n"},
    {"{match: 'n=(\\S+)', thousands: '.', decimal: ','}", "n=1.234,5",
     "bench|value|1234.5 |lower\n"},
    {"'^# (?<name>.*)\\n.*\\n +(?<value>.+)'", "# a b\n\n  5 s\n", "a b|time|5 s|lower\n"},
};

TEST_ROUNDS(groups_and_keys_make_results, COUNT_OF(READINGS))
{
    ck_assert_str_eq(reading_with(READINGS[_i].patterns, READINGS[_i].text), READINGS[_i].results);
}

static const struct {
    const char *patterns, *text, *cause;
} REFUSALS[] = {
    {"'(a'", "", "recipe.yaml:1"},
    {"'(a'", "", "missing closing parenthesis"},
    {"'(?<name>a) (?<time>b)'", "", "no group for the value"},
    {"'x=(\\d+)'", "y=1", "holds no results"},
    {"'x=(\\S+)'", "x=none", "'none' is not a number"},
    {"'x=(\\S+)'", "x=1:30", "'1:30' is not a number"},
    {"'x=(\\S+)'", "x=1,234", "`thousands`"},
    {"{match: 'x=(\\S+)', thousands: ','}", "x=1,5", "decimal comma"},
    {"'x=([\\d.]+)'", "x=1,234", "only a part"},
    {"'x=([\\d.]+)'", "x=16.4k", "only a part"},
    {"'([\\d.]+)s'", "1m10.2s", "only a part"},
    {"'x.*(\\d+) ms'", "x 123 ms", "only a part"},
    {"'(?<value>[\\d.]+)(?<unit>[a-z]+)'", "1m10.2s", "only a part"},
    {"'(\\w+) (\\d+) (\\S+)'", "a 1 \265s", "not UTF-8"},
    {"'^(?:a+)+b(\\d)'", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa b1", "limit of"},
};

TEST_ROUNDS(what_could_be_misread_is_refused, COUNT_OF(REFUSALS))
{
    const char *reading = reading_with(REFUSALS[_i].patterns, REFUSALS[_i].text);
    ASSERT_CONTAINS(reading, "refused: ");
    ASSERT_CONTAINS(reading, REFUSALS[_i].cause);
}

TEST(a_search_that_starts_again_at_every_byte_is_cut_off)
{
    const char *line = scratch_keep(text_format("%0900000d:x", 1));
    ASSERT_CONTAINS(reading_with("'(\\d+):\\d'", line), "limit of");
}

static const struct {
    const char *tool, *results;
} TOOLS[] = {
    {"wrk", "http|throughput|2228.1 requests/s|higher\nhttp|latency|393.2 us|lower\n"
            "http|p99|606 us|lower\n"},
    {"sysbench", "sysbench|throughput|2851.13 events/s|higher\nsysbench|latency|0.35 ms|lower\n"
                 "sysbench|p95|0.39 ms|lower\n"},
    {"k6", "http_req_duration|time|544.42 \302\265s|lower\n"
           "iteration_duration|time|747.88 \302\265s|lower\n"
           "http_req_duration|p95|809.65 \302\265s|lower\n"
           "iteration_duration|p95|1.02 ms|lower\n"
           "http_reqs|throughput|1317.665489 ops/s|higher\n"
           "iterations|throughput|1317.665489 ops/s|higher\n"},
    {"fio",
     "rr|read|16400 IOPS|higher\nrr|write|16400 IOPS|higher\nrr|latency|48156.67 nsec|lower\n"},
};

TEST_ROUNDS(a_tools_report_is_read_by_its_recipe_and_not_as_lines, COUNT_OF(TOOLS))
{
    const char *root = getenv("SOURCE_ROOT");
    const char *tool = TOOLS[_i].tool;
    const char *report = scratch_keep(text_format("%s/tests/results/fixtures/%s.txt", root, tool));
    struct error error;
    struct doc *recipe =
        recipe_read(scratch_keep(text_format("%s/configs/recipes/%s.yaml", root, tool)), &error);
    ASSERT_OK(recipe);
    ck_assert_str_eq(reading_by_recipe(report, recipe), TOOLS[_i].results);
    doc_free(recipe);
    const char *example = scratch_keep(text_format("%s.yaml", tool));
    ASSERT_CONTAINS(reading_of_path(report, "lines", NULL), example);
    ASSERT_CONTAINS(shell_run("culprit read - < '%s'", report).err, example);
}

static const struct {
    const char *tool, *report, *first_result;
} OTHER_VERSIONS[] = {
    {"wrk", "  Requests/sec:  950.5\n", "http|throughput|950.5 requests/s|higher\n"},
    {"sysbench", "  events/s (eps):  427.25\n", "sysbench|throughput|427.25 events/s|higher\n"},
    {"sysbench", "Operations performed: 100 (42.5 ops/sec)\n",
     "sysbench|throughput|42.5 events/s|higher\n"},
    /* Without transactions their rate is 0 at every commit, which would rule out any regression. */
    {"sysbench", "  transactions:  0  (0.00 per sec.)\n  avg:  3.5ms\n",
     "sysbench|latency|3.5 ms|lower\n"},
    {"fio", "a: (groupid=0, jobs=1): err= 0\n  read : io=9KB, bw=9KB/s, iops=170 , runt=3msec\n",
     "a|read|170 IOPS|higher\n"},
};

TEST_ROUNDS(a_recipe_reads_other_versions_of_its_tool, COUNT_OF(OTHER_VERSIONS))
{
    struct error error;
    struct doc *recipe =
        recipe_read(scratch_keep(text_format("%s/configs/recipes/%s.yaml", getenv("SOURCE_ROOT"),
                                             OTHER_VERSIONS[_i].tool)),
                    &error);
    ASSERT_OK(recipe);
    const char *report = scratch_write("report", OTHER_VERSIONS[_i].report);
    ck_assert_str_eq(reading_by_recipe(report, recipe), OTHER_VERSIONS[_i].first_result);
    doc_free(recipe);
}

TEST(the_flag_repeats_and_sets_the_format)
{
    struct outcome outcome =
        shell_run("echo a=1 b=2 | culprit read - --pattern '(a)=(.)' --pattern '(b)=(.)' --json");
    ck_assert_uint_eq(doc_count(doc_get(outcome.json, "results")), 2);
}
