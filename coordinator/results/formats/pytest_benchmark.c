/* pytest-benchmark's `--benchmark-json`, and the files that it saves. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "coordinator/results/format.h"

enum {
    MIN_KEYWORD_BYTES = 4, /* Anything shorter could be `and`, `or` or `not`. */
    /* pytest nests each `or` in the one before it, and a thousand pass Python's recursion limit. */
    GROUP_KEYWORDS = 100,
};

static void read_json(const struct doc *report, const char *path, struct readings *readings)
{
    (void)path;
    DOC_EACH (benchmark, doc_get(report, "benchmarks")) {
        const char *name = doc_text_or(benchmark, "fullname", doc_text(benchmark, "name"));
        const struct doc *stats = doc_get(benchmark, "stats");
        if (name && stats) {
            readings_begin(readings, (struct subject){.benchmark = name});
            readings_add(readings, "time", "s", BETTER_LOWER,
                         readings_member(readings, stats, "mean"));
            readings_add_member(readings, "median", "s", BETTER_LOWER, stats, "median");
        }
    }
}

/* The start of the test's own name, as far as `-k` can spell it. Gives its size, 0 if none. */
static size_t find_keyword(const struct wanted *wanted, const char **keyword)
{
    const char *start = wanted->name;
    const char *parameters = start + strcspn(start, "[");
    for (const char *at = start; (at = strstr(at, "::")) && at < parameters;) {
        start = at += strlen("::");
    }
    start += wanted->glob ? strspn(start, "*") : 0;
    size_t size = 0;
    while (isalnum((unsigned char)start[size]) || (start[size] && strchr("_[]-.+", start[size]))) {
        size++;
    }
    *keyword = start;
    return size < MIN_KEYWORD_BYTES || start[size] == '/' ? 0 : size;
}

/* An expression for `-k`, where nothing at all selects every test. */
static void write_filter(const struct wanted *wanted, size_t count, struct buffer *out)
{
    for (size_t at = 0; at < count; at++) {
        const char *keyword = NULL;
        size_t size = find_keyword(&wanted[at], &keyword);
        if (size == 0) {
            buffer_truncate(out, 0);
            return;
        }
        bool opens = count > GROUP_KEYWORDS && at % GROUP_KEYWORDS == 0;
        bool closes = count > GROUP_KEYWORDS && ((at + 1) % GROUP_KEYWORDS == 0 || at + 1 == count);
        buffer_format(out, "%s%s%.*s%s", at ? " or " : "", opens ? "(" : "", (int)size, keyword,
                      closes ? ")" : "");
    }
}

const struct format FORMAT_PYTEST_BENCHMARK = {
    .name = "pytest-benchmark",
    .advice = "run it with `--benchmark-json=pytest.json` and give --results pytest.json",
    .signs = {{"\"fullname\"", "\"stats\""},
              {"\"machine_info\"", "\"python_version\""},
              {"- benchmark", "Name (time in "}},
    .read_json = read_json,
    .unread = {"data", "params", "extra_info", "options", "cprofile"},
    .write_filter = write_filter,
};
