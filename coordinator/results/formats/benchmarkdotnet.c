/* BenchmarkDotNet's JSON exporters, brief or full. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/results/format.h"

enum {
    MAX_SUFFIX_BYTES = 1000
};

/* Versions before 0.11 have no FullName. */
static char *full_name(const struct doc *benchmark)
{
    if (doc_text(benchmark, "FullName")) {
        return text_copy(doc_text(benchmark, "FullName"));
    }
    const char *space = doc_text_or(benchmark, "Namespace", "");
    const char *parameters = doc_text_or(benchmark, "Parameters", "");
    struct buffer name = {0};
    buffer_format(&name, "%s%s%s.%s", space, *space ? "." : "", doc_text_or(benchmark, "Type", ""),
                  doc_text_or(benchmark, "Method", ""));
    if (*parameters) {
        buffer_format(&name, "(%s)", parameters);
    }
    return buffer_release(&name);
}

/* DisplayInfo is `Type.Title: Job(Settings) [Parameters]`. A job that nobody named gets an id like
 * `Job-RIPEJG`, which may be new in every launch, so its settings stand for it. */
static char *job_name(const struct doc *benchmark)
{
    const char *info = doc_text_or(benchmark, "DisplayInfo", "");
    const char *title = strstr(info, doc_text_or(benchmark, "MethodTitle", ""));
    const char *job =
        title ? strstr(title + strlen(doc_text_or(benchmark, "MethodTitle", "")), ": ") : NULL;
    if (!job) {
        return NULL;
    }
    job += strlen(": ");
    const char *parameters = strstr(job, " [");
    size_t size = parameters ? (size_t)(parameters - job) : strlen(job);
    size_t id_size = strcspn(job, "(");
    if (text_starts(job, "Job-") && id_size + 1 < size) {
        return text_copy_part(job + id_size + 1, size - id_size - 2);
    }
    return text_copy_part(job, size);
}

/* FullName shows only five items of an array, so arrays of two sizes may share one. Their
 * Parameters differ: `data=Byte[512]`. */
static char *parameters_suffix(const struct doc *benchmark)
{
    struct buffer suffix = {0};
    buffer_add_text(&suffix, " [");
    const char *at = doc_text_or(benchmark, "Parameters", "");
    for (; *at && suffix.size < MAX_SUFFIX_BYTES; at++) {
        /* Brackets of its own would hide where the suffix begins. */
        buffer_add_char(&suffix, (char)(*at == '[' ? '(' : *at == ']' ? ')' : *at));
    }
    buffer_add_char(&suffix, ']');
    return buffer_release(&suffix);
}

/* What diagnosers add. Allocations come from `Memory`, which brief reports have too. */
static void read_diagnosers(const struct doc *benchmark, struct readings *readings)
{
    DOC_EACH (metric, doc_get(benchmark, "Metrics")) {
        const struct doc *descriptor = doc_get(metric, "Descriptor");
        const char *id = doc_text(descriptor, "Id");
        if (id && !text_equal(id, "Allocated Memory")) {
            readings_add_member(readings, id, doc_text_or(descriptor, "Unit", ""),
                                doc_flag(descriptor, "TheGreaterTheBetter") ? BETTER_HIGHER
                                                                            : BETTER_LOWER,
                                metric, "Value");
        }
    }
}

static void read_json(const struct doc *report, const char *path, struct readings *readings)
{
    (void)path;
    /* Older versions match a filter against the method's name alone. */
    const char *version =
        doc_text(doc_get(report, "HostEnvironmentInfo"), "BenchmarkDotNetVersion");
    if (version && strverscmp(version, "0.13.3") >= 0) {
        doc_set_flag(readings_notes(readings), "filters_parameters", true);
    }
    DOC_EACH (benchmark, doc_get(report, "Benchmarks")) {
        if (!doc_text(benchmark, "FullName") && !doc_text(benchmark, "Method")) {
            continue;
        }
        char *name = full_name(benchmark);
        char *job = job_name(benchmark);
        char *suffix = parameters_suffix(benchmark);
        readings_begin(readings,
                       (struct subject){.benchmark = name, .suffix = suffix, .variant = job});
        free(name);
        free(suffix);
        free(job);

        double mean = readings_member(readings, doc_get(benchmark, "Statistics"), "Mean");
        if (isnan(mean)) {
            readings_fail(readings, "ns", "BenchmarkDotNet has no measurements of it");
            continue;
        }
        readings_add(readings, "time", "ns", BETTER_LOWER, mean);
        readings_add_member(readings, "allocated", "bytes", BETTER_LOWER,
                            doc_get(benchmark, "Memory"), "BytesAllocatedPerOperation");
        read_diagnosers(benchmark, readings);
    }
}

const struct format FORMAT_BENCHMARKDOTNET = {
    .name = "benchmarkdotnet",
    .advice = "run it with `--exporters json` and give --results BenchmarkDotNet.Artifacts/results",
    .signs = {{"\"Benchmarks\"", "\"Statistics\""},
              {"\"HostEnvironmentInfo\"", "\"BenchmarkDotNet"},
              {"// ", "BenchmarkRunner: Start"},
              {"BenchmarkDotNet", "| Method"}},
    .read_json = read_json,
    .unread = {"Measurements", "OriginalValues", "Percentiles", "ConfidenceInterval"},
    .has_variants = true,
    .survives_failures = true,
    .write_filter = filter_dotnet_glob,
    .family_size = filter_dotnet_family_size,
};
