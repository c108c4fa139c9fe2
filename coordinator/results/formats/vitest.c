/* The JSON of `vitest bench`: that of `--outputJson` from version 1.6 to 4, and that of the `json`
 * reporter, which has one shape before those and another after. Its times are in milliseconds. */
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/results/format.h"

#define LEVEL " > "

static void begin(const char *group, const char *name, struct readings *readings)
{
    char *whole = text_format("%s" LEVEL "%s", group, name);
    readings_begin_numbered(readings, whole, NULL);
    free(whole);
}

static void read_group(const char *group, const struct doc *benchmarks, struct readings *readings)
{
    DOC_EACH (benchmark, benchmarks) {
        begin(group, doc_text_or(benchmark, "name", ""), readings);
        if (!doc_get(benchmark, "mean") && !doc_get(benchmark, "hz")) {
            readings_fail(readings, "ms", "Vitest has no measurements of it; it may have thrown");
            continue;
        }
        readings_add(readings, "time", "ms", BETTER_LOWER,
                     readings_member(readings, benchmark, "mean"));
        readings_add_member(readings, "throughput", "ops/s", BETTER_HIGHER, benchmark, "hz");
    }
}

static void read_test(const char *file, const struct doc *test, struct readings *readings)
{
    struct buffer group = {0};
    buffer_add_text(&group, file);
    DOC_EACH (title, doc_get(test, "ancestorTitles")) {
        buffer_format(&group, LEVEL "%s", doc_as_text(title) ? doc_as_text(title) : "");
    }
    const char *title = doc_text_or(test, "title", "");
    if (doc_text_is(test, "status", "failed") && doc_count(doc_get(test, "benchmarks")) == 0) {
        const char *message = doc_as_text(doc_at(doc_get(test, "failureMessages"), 0));
        begin(buffer_text(&group), title, readings);
        readings_fail(readings, "ms", message ? message : "the test failed");
    }
    buffer_format(&group, LEVEL "%s", title);
    DOC_EACH (run, doc_get(test, "benchmarks")) {
        DOC_EACH (task, doc_get(run, "tasks")) {
            /* One that was loaded from an earlier run's file says nothing of this commit. */
            if (doc_flag(task, "fromStore")) {
                continue;
            }
            begin(buffer_text(&group), doc_text_or(task, "name", ""), readings);
            readings_add(readings, "time", "ms", BETTER_LOWER,
                         readings_member(readings, doc_get(task, "latency"), "mean"));
            readings_add_member(readings, "throughput", "ops/s", BETTER_HIGHER,
                                doc_get(task, "throughput"), "mean");
        }
    }
    buffer_clear(&group);
}

static void read_json(const struct doc *report, const char *path, struct readings *readings)
{
    (void)path;
    DOC_EACH (file, doc_get(report, "files")) {
        DOC_EACH (group, doc_get(file, "groups")) {
            read_group(doc_text_or(group, "fullName", ""), doc_get(group, "benchmarks"), readings);
        }
    }
    DOC_EACH_MEMBER (suite, doc_get(report, "testResults")) {
        read_group(suite.key, suite.value, readings);
    }
    DOC_EACH (file, doc_get(report, "testResults")) {
        /* The path is absolute, and its folders differ from one machine to the next. */
        const char *name = doc_text_or(file, "name", "");
        name = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
        DOC_EACH (test, doc_get(file, "assertionResults")) {
            if (doc_get(test, "benchmarks")) {
                read_test(name, test, readings);
            }
        }
    }
}

/* `-t` matches the levels after the file, which versions join by a space or by ` > `. From version
 * 5 on, it does not see the last one. */
static void add_choice(const char *name, struct buffer *out)
{
    const char *end = name + format_size_without_variant(name);
    const char *at = strstr(name, LEVEL) + strlen(LEVEL);
    buffer_add_char(out, '^');
    bool nested = false;
    for (const char *next = NULL; (next = strstr(at, LEVEL)) && next + strlen(LEVEL) <= end;
         at = next + strlen(LEVEL)) {
        buffer_add_text(out, nested ? "( >)? " : "");
        filter_add_escaped(out, at, (size_t)(next - at), false);
        nested = true;
    }
    buffer_add_text(out, nested ? "($|( >)? " : "");
    filter_add_escaped(out, at, at < end ? (size_t)(end - at) : 0, false);
    buffer_add_text(out, nested ? ")" : "");
}

static void write_filter(const struct wanted *wanted, size_t count, struct buffer *out)
{
    for (size_t at = 0; at < count; at++) {
        /* A wildcard may stand for the file, or a part of it. */
        if (wanted[at].glob || !strstr(wanted[at].name, LEVEL)) {
            count = 0;
        }
    }
    buffer_add_text(out, count ? "" : ".");
    for (size_t at = 0; at < count; at++) {
        buffer_add_text(out, at ? "|" : "");
        add_choice(wanted[at].name, out);
    }
}

const struct format FORMAT_VITEST = {
    .name = "vitest",
    .advice = "run `vitest bench --run --outputJson vitest.json` (from version 5 on, with "
              "`--reporter=json --outputFile=vitest.json`) and give --results vitest.json",
    .signs = {{"\"fullName\"", "\"hz\""}, {"\"assertionResults\"", "\"latency\""}, {"hz", "p995"}},
    .read_json = read_json,
    .unread = {"samples", "coverageMap"},
    .survives_failures = true,
    .write_filter = write_filter,
};
