/* LLVM's lit with `-o FILE`, as the LLVM test suite uses it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/results/text_output.h"

static void read_metric(const char *key, double value, struct readings *readings)
{
    if (text_ends(key, "_time")) {
        readings_add(readings, key, "s", BETTER_LOWER, value);
    } else if (text_equal(key, "size") || text_starts(key, "size.")) {
        readings_add(readings, key, "bytes", BETTER_LOWER, value);
    } else {
        readings_add(readings, key, key, text_equal(key, "score") ? BETTER_HIGHER : BETTER_UNSAID,
                     value);
    }
}

static void read_passed(const struct doc *test, struct readings *readings)
{
    const struct doc *metrics = doc_get(test, "metrics");
    if (doc_count(metrics) == 0) {
        readings_add(readings, "time", "s", BETTER_LOWER,
                     readings_member(readings, test, "elapsed"));
    }
    readings_add_member(readings, "time", "s", BETTER_LOWER, metrics, "exec_time");
    /* Without exec_time the first is the main one, which must not depend on the order of keys. */
    struct doc *keys = doc_sorted_keys(metrics);
    DOC_EACH (item, keys) {
        const char *key = doc_as_text(item);
        double value = doc_number(metrics, key, NAN);
        bool number = !isnan(value) || text_output_number(doc_text(metrics, key), &value);
        if (number && !text_equal(key, "exec_time") && !text_equal(key, "hash")) {
            read_metric(key, value, readings);
        }
    }
    doc_free(keys);
}

static bool was_run(const char *code)
{
    return code && !text_equal(code, "UNSUPPORTED") && !text_equal(code, "SKIPPED") &&
           !text_equal(code, "EXCLUDED");
}

static void read_json(const struct doc *report, const char *path, struct readings *readings)
{
    (void)path;
    DOC_EACH (test, doc_get(report, "tests")) {
        const char *code = doc_text(test, "code");
        if (!doc_text(test, "name") || !was_run(code)) {
            continue;
        }
        readings_begin(readings, (struct subject){.benchmark = doc_text(test, "name")});
        if (text_ends(code, "PASS")) {
            read_passed(test, readings);
        } else {
            char *reason = text_format("lit says %s", code);
            readings_fail(readings, "s", reason);
            free(reason);
        }
    }
}

/* A microbenchmark is reported as `program.test:NAME`, but lit can only choose the program. */
static size_t test_size(const char *name)
{
    const char *ending = strstr(name, ".test:");
    return ending ? (size_t)(ending - name) + strlen(".test") : strlen(name);
}

static void write_filter(const struct wanted *wanted, size_t count, struct buffer *out)
{
    filter_regex_of_parts(wanted, count, test_size, out);
}

const struct format FORMAT_LIT = {
    .name = "lit",
    .advice = "run it with `-o lit.json` and give --results lit.json",
    .signs = {{"\"code\"", "\"elapsed\""}},
    .signs_are_vague = true,
    .read_json = read_json,
    .unread = {"output"},
    .survives_failures = true,
    .write_filter = write_filter,
};
