/* JMH's `-rf json`. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/results/format.h"
#include "coordinator/results/units.h"

/* Before 1.37, this marked the metrics that JMH or a profiler derives. */
#define MIDDLE_DOT "\xC2\xB7"

static char *full_name(const struct doc *result)
{
    struct buffer name = {0};
    buffer_add_text(&name, doc_text(result, "benchmark"));
    /* JMH sorts them itself, but a tool that saves the file again may not. */
    const struct doc *parameters = doc_get(result, "params");
    struct doc *keys = doc_sorted_keys(parameters);
    DOC_EACH (key, keys) {
        const struct doc *value = doc_get(parameters, doc_as_text(key));
        buffer_format(&name, "%s%s = ", key_index ? ", " : " (", doc_as_text(key));
        if (doc_kind(value) == DOC_REAL) {
            buffer_format(&name, "%.15g", doc_as_number(value, 0));
        } else if (doc_kind(value) == DOC_FLAG) {
            buffer_add_text(&name, doc_as_flag(value) ? "true" : "false");
        } else if (doc_as_text(value)) {
            buffer_add_text(&name, doc_as_text(value));
        }
    }
    buffer_add_text(&name, doc_count(keys) ? ")" : "");
    doc_free(keys);
    return buffer_release(&name);
}

/* `method·p0.99` and `·gc.alloc.rate.norm` get the names that they have today. */
static const char *secondary_name(const char *key, const char *benchmark)
{
    const char *method = strrchr(benchmark, '.');
    const char *rest = method && text_starts(key, method + 1) ? key + strlen(method + 1) : key;
    return text_starts(rest, MIDDLE_DOT) ? rest + strlen(MIDDLE_DOT) : key;
}

/* An iteration lasts a fixed time, so faster code allocates and collects more in it. Only the
 * collector's figures for one operation have a direction. */
static bool grows_with_speed(const char *metric)
{
    return text_starts(metric, "gc.") && !text_ends(metric, ".norm");
}

static void read_secondaries(const struct doc *result, struct readings *readings)
{
    DOC_EACH_MEMBER (secondary, doc_get(result, "secondaryMetrics")) {
        const char *metric = secondary_name(secondary.key, doc_text(result, "benchmark"));
        const char *unit = doc_text_or(secondary.value, "scoreUnit", "");
        enum better better = unit_is_rate(unit) || text_equal(metric, "IPC") ? BETTER_HIGHER
                             : text_ends(unit, "/op")                        ? BETTER_LOWER
                                                                             : BETTER_UNSAID;
        if (!grows_with_speed(metric)) {
            readings_add_member(readings, metric, unit, better, secondary.value, "score");
        }
    }
}

static void read_json(const struct doc *results, const char *path, struct readings *readings)
{
    (void)path;
    DOC_EACH (result, results) {
        const struct doc *primary = doc_get(result, "primaryMetric");
        if (!primary || !doc_text(result, "benchmark")) {
            continue;
        }
        char *name = full_name(result);
        const char *mode = doc_text_or(result, "mode", "");
        double threads = readings_member(readings, result, "threads");
        char *variant =
            threads > 1 ? text_format("%s, %.0f threads", mode, threads) : text_copy(mode);
        readings_begin(readings, (struct subject){.benchmark = name, .variant = variant});
        free(name);
        free(variant);

        bool rate = text_equal(mode, "thrpt");
        readings_add(readings, rate ? "throughput" : "time", doc_text_or(primary, "scoreUnit", ""),
                     rate ? BETTER_HIGHER : BETTER_LOWER,
                     readings_member(readings, primary, "score"));
        read_secondaries(result, readings);
    }
}

static size_t method_size(const char *name)
{
    return strcspn(name, " (");
}

/* JMH matches methods, and runs each with all its parameters. */
static void write_filter(const struct wanted *wanted, size_t count, struct buffer *out)
{
    for (size_t at = 0; at < count; at++) {
        /* In `*size = 64*`, what stands before the space is no method. */
        const char *name = wanted[at].name;
        const char *rest = name + method_size(name);
        if (wanted[at].glob && *rest && (rest == name || (*rest != '(' && rest[1] != '('))) {
            count = 0;
        }
    }
    filter_regex_of_parts(wanted, count, method_size, out);
}

const struct format FORMAT_JMH = {
    .name = "jmh",
    .advice = "run it with `-rf json -rff jmh.json` and give --results jmh.json",
    .signs = {{"\"primaryMetric\"", "\"benchmark\""}, {"# JMH version", "# VM "}},
    .read_json = read_json,
    .unread = {"rawData", "rawDataHistogram", "scorePercentiles", "jvmArgs"},
    .has_variants = true,
    .survives_failures = true,
    .write_filter = write_filter,
};
