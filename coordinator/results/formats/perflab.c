/* The reports that dotnet/performance uploads: `*perf-lab-report.json`. */
#include <math.h>

#include "coordinator/results/format.h"
#include "coordinator/results/units.h"

static void read_counter(const struct doc *counter, struct readings *readings)
{
    const char *unit = doc_text_or(counter, "metricName", "");
    bool is_the_time = doc_flag(counter, "defaultCounter") && unit_is_time(unit);
    const char *metric = is_the_time ? "time" : doc_text(counter, "name");
    enum better better = doc_flag(counter, "higherIsBetter") ? BETTER_HIGHER : BETTER_LOWER;
    /* The lab's own tables show the average. */
    double sum = 0;
    DOC_EACH (result, doc_get(counter, "results")) {
        sum += readings_number(readings, result, "results");
    }
    size_t count = doc_count(doc_get(counter, "results"));
    readings_add(readings, metric, unit, better, count ? sum / (double)count : NAN);
}

static void read_test(const struct doc *test, struct readings *readings)
{
    const struct doc *counters = doc_get(test, "counters");
    if (!doc_text(test, "name") || !counters) {
        return;
    }
    readings_begin(readings, (struct subject){.benchmark = doc_text(test, "name")});
    if (doc_count(counters) == 0) {
        readings_fail(readings, "ns", "the test has no counters");
    }
    for (int defaults = 1; defaults >= 0; defaults--) {
        DOC_EACH (counter, counters) {
            if (doc_flag(counter, "defaultCounter") == defaults) {
                read_counter(counter, readings);
            }
        }
    }
}

static void read_json(const struct doc *report, const char *path, struct readings *readings)
{
    doc_set_flag(readings_notes(readings), "filters_parameters", true);
    DOC_EACH (test, doc_get(report, "tests")) {
        read_test(test, readings);
    }
    /* A combined report is a list of reports. */
    DOC_EACH (part, report) {
        read_json(part, path, readings);
    }
}

const struct format FORMAT_PERFLAB = {
    .name = "perflab",
    .advice = "set PERFLAB_INLAB=1 and name the `*perf-lab-report.json` files with --results",
    .signs = {{"\"counters\"", "\"metricName\""}},
    .read_json = read_json,
    .survives_failures = true,
    .write_filter = filter_dotnet_glob,
    .family_size = filter_dotnet_family_size,
};
