/* Google Benchmark's JSON. */
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/results/text_output.h"

/* Any other number of a run is a counter. */
static const char *const NOT_COUNTERS[] = {"family_index", "per_family_instance_index",
                                           "repetitions",  "repetition_index",
                                           "threads",      "iterations",
                                           "real_time",    "cpu_time",
                                           "name",         "run_name",
                                           "label"};

/* What the run sums up, such as `mean`; NULL for a run that is one repetition. Before 1.5, only
 * the end of its name tells. */
static const char *aggregate_of(const struct doc *run)
{
    static const char *const ENDINGS[] = {"_mean", "_median", "_stddev", "_cv", "_BigO", "_RMS"};
    if (doc_text(run, "aggregate_name") || doc_text_is(run, "run_type", "iteration")) {
        return doc_text(run, "aggregate_name");
    }
    for (size_t at = 0; at < COUNT_OF(ENDINGS); at++) {
        if (text_ends(doc_text(run, "name"), ENDINGS[at])) {
            return ENDINGS[at] + 1;
        }
    }
    return NULL;
}

static char *name_of_mean(const struct doc *run)
{
    const char *name = doc_text_or(run, "name", "");
    return text_copy_part(name, strlen(name) - (text_ends(name, "_mean") ? strlen("_mean") : 0));
}

static void read_counter(const char *key, double value, struct readings *readings)
{
    for (size_t at = 0; at < COUNT_OF(NOT_COUNTERS); at++) {
        if (text_equal(key, NOT_COUNTERS[at])) {
            return;
        }
    }
    if (text_equal(key, "bytes_per_second")) {
        readings_add(readings, key, "B/s", BETTER_HIGHER, value);
    } else if (text_equal(key, "items_per_second")) {
        readings_add(readings, key, "items/s", BETTER_HIGHER, value);
    } else {
        readings_add(readings, key, key,
                     text_ends(key, "_per_second") ? BETTER_HIGHER : BETTER_UNSAID, value);
    }
}

/* Two programs may use one name, and so may two registrations in one program. Those have an index
 * each, which a filter changes, so they are counted instead: `seen` numbers each name's indexes. */
static void begin(const struct doc *report, const struct doc *run, const char *name,
                  struct doc *seen, struct readings *readings)
{
    const char *program = doc_text_or(doc_get(report, "context"), "executable", "");
    for (const char *slash = NULL; (slash = strpbrk(program, "/\\"));) {
        program = slash + 1;
    }
    struct doc *numbers = doc_get(seen, name) ? doc_get(seen, name) : doc_set_map(seen, name);
    char *index = text_format("%.0f", doc_number(run, "family_index", 0));
    if (!doc_get(numbers, index)) {
        doc_set_integer(numbers, index, (int64_t)doc_count(numbers) + 1);
    }
    long long number = doc_integer(numbers, index, 1);
    char *variant = !*program     ? text_format("%lld", number)
                    : number == 1 ? text_copy(program)
                                  : text_format("%s, %lld", program, number);
    readings_begin(readings, (struct subject){.benchmark = name, .variant = variant});
    free(variant);
    free(index);
}

static void read_run(const struct doc *run, struct readings *readings)
{
    const char *unit = doc_text_or(run, "time_unit", "ns");
    if (doc_flag(run, "error_occurred") || doc_flag(run, "skipped")) {
        readings_fail(
            readings, unit,
            doc_text_or(run, "error_message", doc_text_or(run, "skip_message", "failed")));
        return;
    }
    readings_add(readings, "time", unit, BETTER_LOWER, readings_member(readings, run, "real_time"));
    readings_add_member(readings, "cpu", unit, BETTER_LOWER, run, "cpu_time");
    DOC_EACH_MEMBER (member, run) {
        double value = doc_as_number(member.value, NAN);
        if (!isnan(value) || text_output_number(doc_as_text(member.value), &value)) {
            read_counter(member.key, value, readings);
        }
    }
}

static void read_json(const struct doc *report, const char *path, struct readings *readings)
{
    (void)path;
    struct table means = {0};
    struct doc *seen = doc_new_map();
    DOC_EACH (run, doc_get(report, "benchmarks")) {
        if (text_equal(aggregate_of(run), "mean")) {
            char *name = name_of_mean(run);
            table_put(&means, name, run);
            free(name);
        }
    }
    DOC_EACH (run, doc_get(report, "benchmarks")) {
        const char *name = doc_text(run, "name");
        const char *aggregate = aggregate_of(run);
        bool failed = doc_flag(run, "error_occurred");
        if (!name || !(doc_get(run, "real_time") || doc_get(run, "time_unit") || failed)) {
            continue;
        }
        if (text_equal(aggregate, "mean")) {
            char *own_name = name_of_mean(run);
            begin(report, run, own_name, seen, readings);
            read_run(run, readings);
            free(own_name);
        } else if (!aggregate && (failed || !table_get(&means, name))) {
            begin(report, run, name, seen, readings);
            read_run(run, readings);
        }
    }
    doc_free(seen);
    table_clear(&means, NULL);
}

const struct format FORMAT_GOOGLE_BENCHMARK = {
    .name = "google-benchmark",
    .advice = "run it with `--benchmark_format=json`, or with `--benchmark_out=out.json` and give "
              "--results out.json",
    .signs = {{"\"benchmarks\"", "\"real_time\""},
              {"\"num_cpus\"", "\"mhz_per_cpu\""},
              {" Time  ", " CPU   Iterations"},
              {"name,iterations,", "real_time,cpu_time"}},
    .read_json = read_json,
    .write_filter = format_filter_with_variants,
};
