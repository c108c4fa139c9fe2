#include "coordinator/results/readings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"
#include "common/sample.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/text_output.h"
#include "coordinator/results/units.h"

enum {
    REASON_BYTES = 300
};

struct benchmark {
    char *name;
    char *suffix;
    char *variant;
    char *failure;
    size_t row_count;
    /* The first benchmark of the same name, which says how its namesakes differ. */
    size_t eldest;
    bool suffixes_differ;
    bool variants_differ;
};

struct row {
    size_t benchmark;
    char *metric;
    char *unit;
    bool higher_is_better;
    bool main;
    double *samples;
    size_t sample_count, sample_capacity;
};

struct readings {
    enum better user_better;
    struct benchmark *benchmarks;
    size_t benchmark_count, benchmark_capacity;
    struct row *rows;
    size_t row_count, row_capacity;
    struct table benchmarks_by_key, eldest_by_name, rows_by_key, occurrences;
    size_t current;
    size_t added;
    bool any_failure;
    size_t names_bytes;
    const char *unchecked; /* The current file, until it is known to be UTF-8. */
    size_t unchecked_size;
    struct buffer key;
    struct doc *notes;
    struct error refusal;
};

struct readings *readings_new(const char *better)
{
    struct readings *readings = memory_new(sizeof(*readings));
    readings->user_better = !better                        ? BETTER_UNSAID
                            : text_equal(better, "higher") ? BETTER_HIGHER
                                                           : BETTER_LOWER;
    readings->notes = doc_new_map();
    return readings;
}

void readings_free(struct readings *readings)
{
    if (!readings) {
        return;
    }
    for (size_t at = 0; at < readings->benchmark_count; at++) {
        struct benchmark *benchmark = &readings->benchmarks[at];
        free(benchmark->name);
        free(benchmark->suffix);
        free(benchmark->variant);
        free(benchmark->failure);
    }
    for (size_t at = 0; at < readings->row_count; at++) {
        free(readings->rows[at].metric);
        free(readings->rows[at].unit);
        free(readings->rows[at].samples);
    }
    free(readings->benchmarks);
    free(readings->rows);
    table_clear(&readings->benchmarks_by_key, NULL);
    table_clear(&readings->eldest_by_name, NULL);
    table_clear(&readings->rows_by_key, NULL);
    table_clear(&readings->occurrences, NULL);
    buffer_clear(&readings->key);
    doc_free(readings->notes);
    free(readings);
}

void readings_refuse(struct readings *readings, const char *format, ...)
{
    if (readings_refusal(readings)) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(readings->refusal.message, sizeof(readings->refusal.message), format, arguments);
    va_end(arguments);
    readings->refusal.kind = ERROR_INPUT;
}

const struct error *readings_refusal(const struct readings *readings)
{
    return readings->refusal.kind == ERROR_NONE ? NULL : &readings->refusal;
}

void readings_forgive(struct readings *readings)
{
    readings->refusal.kind = ERROR_NONE;
}

struct doc *readings_notes(struct readings *readings)
{
    return readings->notes;
}

void readings_next_file(struct readings *readings, const char *bytes, size_t size)
{
    readings->unchecked = bytes;
    readings->unchecked_size = size;
    table_clear(&readings->occurrences, NULL);
}

size_t readings_added(const struct readings *readings)
{
    return readings->added;
}

bool readings_name_a_failure(const struct readings *readings)
{
    return readings->any_failure;
}

static bool name_is_usable(struct readings *readings, const char *name)
{
    if (name && strlen(name) > RESULTS_MAX_NAME_BYTES) {
        readings_refuse(readings, "the name '%.60s...' is longer than the limit of %d bytes", name,
                        RESULTS_MAX_NAME_BYTES);
    }
    /* Bytes that are not UTF-8 come here as U+FFFD, which could make two names into one. A file
     * that is valid may hold that character itself. */
    if (name && readings->unchecked_size > 0 && strstr(name, TEXT_OUTPUT_REPLACEMENT)) {
        if (!text_is_valid(readings->unchecked, readings->unchecked_size)) {
            readings_refuse(readings,
                            "'%.200s' is not UTF-8, and may be in a Windows code page; have the "
                            "results written as UTF-8",
                            name);
        }
        readings->unchecked_size = 0;
    }
    return !readings_refusal(readings);
}

static bool has_room(struct readings *readings, size_t count, size_t names_bytes)
{
    readings->names_bytes += names_bytes;
    if (count >= RESULTS_MAX_ROWS) {
        readings_refuse(readings,
                        "there are more results than the limit of %d; run fewer benchmarks at once",
                        RESULTS_MAX_ROWS);
    } else if (readings->names_bytes > RESULTS_MAX_ALL_NAMES_BYTES) {
        readings_refuse(readings, "the results' names add up to more than the limit of %d MiB",
                        RESULTS_MAX_ALL_NAMES_BYTES >> 20);
    }
    return !readings_refusal(readings);
}

/* Names travel one to a line, in UTF-8. */
static char *one_line(const char *text, size_t limit_bytes)
{
    struct buffer out = {0};
    text_add_repaired(&out, text, text ? strnlen(text, limit_bytes) : 0);
    char *line = buffer_release(&out);
    for (char *at = line; (at = strpbrk(at, "\r\n"));) {
        *at = ' ';
    }
    return line;
}

static void meet_namesakes(struct readings *readings, size_t index)
{
    struct benchmark *benchmark = &readings->benchmarks[index];
    if (!table_get_index(&readings->eldest_by_name, benchmark->name, &benchmark->eldest)) {
        table_put_index(&readings->eldest_by_name, benchmark->name, index);
        benchmark->eldest = index;
    }
    struct benchmark *eldest = &readings->benchmarks[benchmark->eldest];
    eldest->suffixes_differ |= !text_equal(eldest->suffix, benchmark->suffix);
    eldest->variants_differ |= !text_equal(eldest->variant, benchmark->variant);
}

void readings_begin(struct readings *readings, struct subject subject)
{
    if (!name_is_usable(readings, subject.benchmark) || !name_is_usable(readings, subject.suffix) ||
        !name_is_usable(readings, subject.variant)) {
        return;
    }
    struct benchmark fresh = {.name = one_line(subject.benchmark, RESULTS_MAX_NAME_BYTES),
                              .suffix = one_line(subject.suffix, RESULTS_MAX_NAME_BYTES),
                              .variant = one_line(subject.variant, RESULTS_MAX_NAME_BYTES)};
    struct buffer *key = &readings->key;
    buffer_truncate(key, 0);
    buffer_format(key, "%s\n%s\n%s", fresh.name, fresh.suffix, fresh.variant);
    if (table_get_index(&readings->benchmarks_by_key, key->bytes, &readings->current) ||
        !has_room(readings, readings->benchmark_count,
                  strlen(fresh.suffix) + strlen(fresh.variant))) {
        free(fresh.name);
        free(fresh.suffix);
        free(fresh.variant);
        return;
    }
    readings->current = readings->benchmark_count;
    *MEMORY_APPEND(readings->benchmarks, readings->benchmark_count, readings->benchmark_capacity) =
        fresh;
    table_put_index(&readings->benchmarks_by_key, key->bytes, readings->current);
    meet_namesakes(readings, readings->current);
}

void readings_begin_numbered(struct readings *readings, const char *benchmark, const char *place)
{
    if (!name_is_usable(readings, benchmark) || !name_is_usable(readings, place)) {
        return;
    }
    bool placed = place && *place;
    char *key = text_format("%s\n%s", benchmark, placed ? place : "");
    size_t before = 0;
    table_get_index(&readings->occurrences, key, &before);
    table_put_index(&readings->occurrences, key, before + 1);
    char *variant = !placed       ? text_format("%zu", before + 1)
                    : before == 0 ? text_copy(place)
                                  : text_format("%s, %zu", place, before + 1);
    /* Brackets of its own would hide where the variant begins. */
    for (char *at = variant; (at = strpbrk(at, "[]"));) {
        *at = (char)(*at == '[' ? '(' : ')');
    }
    readings_begin(readings, (struct subject){.benchmark = benchmark, .variant = variant});
    free(variant);
    free(key);
}

static bool higher_is_better(const struct readings *readings, const char *unit, enum better better)
{
    if (better == BETTER_UNSAID && !unit_is_time(unit)) {
        better = readings->user_better;
    }
    return better == BETTER_UNSAID ? unit_is_rate(unit) : better == BETTER_HIGHER;
}

/* NULL past a limit. */
static struct row *find_row(struct readings *readings, const char *metric, const char *unit,
                            enum better better)
{
    struct benchmark *benchmark = &readings->benchmarks[readings->current];
    struct row row = {.benchmark = readings->current,
                      .metric = one_line(metric, RESULTS_MAX_NAME_BYTES)};
    buffer_truncate(&readings->key, 0);
    buffer_format(&readings->key, "%zu\n%s", row.benchmark, row.metric);
    size_t index = readings->row_count;
    if (table_get_index(&readings->rows_by_key, readings->key.bytes, &index) ||
        !has_room(readings, index, strlen(benchmark->name) + strlen(metric) + strlen(unit))) {
        free(row.metric);
        return readings_refusal(readings) ? NULL : &readings->rows[index];
    }
    table_put_index(&readings->rows_by_key, readings->key.bytes, index);
    row.unit = text_copy(unit);
    row.higher_is_better = higher_is_better(readings, unit, better);
    row.main = benchmark->row_count++ == 0;
    *MEMORY_APPEND(readings->rows, readings->row_count, readings->row_capacity) = row;
    return &readings->rows[index];
}

void readings_add(struct readings *readings, const char *metric, const char *unit,
                  enum better better, double value)
{
    if (++readings->added > RESULTS_MAX_SAMPLES) {
        readings_refuse(readings, "there are more values than the limit of %d",
                        RESULTS_MAX_SAMPLES);
    }
    if (!name_is_usable(readings, metric) || !name_is_usable(readings, unit)) {
        return;
    }
    if (unit_is_garbled(unit)) {
        readings_refuse(
            readings,
            "the unit '%.40s' looks like \xC2\xB5s that went through another code page; "
            "in PowerShell, first set [Console]::OutputEncoding = [Text.Encoding]::UTF8",
            unit);
        return;
    }
    if (!metric) {
        metric = unit_is_time(unit) ? "time" : *unit ? unit : "value";
    }
    struct row *row = find_row(readings, metric, unit, better);
    if (!row || !isfinite(value)) {
        return;
    }
    double factor = unit_factor(unit, row->unit);
    if (isnan(factor)) {
        readings_refuse(readings, "%.100s of '%.200s' is given both in %.40s and in %.40s", metric,
                        readings->benchmarks[row->benchmark].name, row->unit, unit);
    } else if (isfinite(value * factor)) {
        *MEMORY_APPEND(row->samples, row->sample_count, row->sample_capacity) = value * factor;
    }
}

double readings_number(struct readings *readings, const struct doc *value, const char *what)
{
    double number = doc_as_number(value, NAN);
    if (!isnan(number) || doc_kind(value) == DOC_NULL) {
        return number;
    }
    char *copy = text_copy(doc_as_text(value) ? doc_as_text(value) : "");
    const char *text = text_output_trim(copy);
    if (text_output_local_number_size(text)) {
        text_output_refuse_number(readings, text, strlen(text));
    } else if (!text_output_number(text, &number)) {
        readings_refuse(readings, "the `%.100s` of '%.200s' is not a number", what,
                        readings->benchmark_count ? readings->benchmarks[readings->current].name
                                                  : "a result");
    }
    free(copy);
    return number;
}

double readings_member(struct readings *readings, const struct doc *map, const char *key)
{
    return readings_number(readings, doc_get(map, key), key);
}

void readings_add_member(struct readings *readings, const char *metric, const char *unit,
                         enum better better, const struct doc *map, const char *key)
{
    double value = readings_member(readings, map, key);
    if (!isnan(value)) {
        readings_add(readings, metric, unit, better, value);
    }
}

void readings_fail(struct readings *readings, const char *unit, const char *reason)
{
    if (readings_refusal(readings)) {
        return;
    }
    readings->added++;
    readings->any_failure = true;
    struct benchmark *benchmark = &readings->benchmarks[readings->current];
    if (!benchmark->failure) {
        benchmark->failure = one_line(reason, REASON_BYTES);
    }
    if (benchmark->row_count == 0) {
        readings_add(readings, "time", unit, BETTER_LOWER, NAN);
    }
}

size_t readings_finish(struct readings *readings)
{
    struct table uses = {0};
    for (size_t at = 0; at < readings->benchmark_count; at++) {
        struct benchmark *benchmark = &readings->benchmarks[at];
        const struct benchmark *eldest = &readings->benchmarks[benchmark->eldest];
        struct buffer name = {0};
        buffer_add_text(&name, benchmark->name);
        buffer_add_text(&name, eldest->suffixes_differ ? benchmark->suffix : "");
        if (eldest->variants_differ) {
            buffer_format(&name, " [%s]", benchmark->variant);
        }
        /* What was added may spell another benchmark's own name. */
        for (size_t count = 0; table_get_index(&uses, buffer_text(&name), &count);) {
            table_put_index(&uses, buffer_text(&name), ++count);
            buffer_format(&name, " [%zu]", count);
        }
        table_put_index(&uses, buffer_text(&name), 1);
        free(benchmark->name);
        benchmark->name = buffer_release(&name);
    }
    table_clear(&uses, NULL);
    return readings->row_count;
}

struct reading readings_at(const struct readings *readings, size_t index)
{
    const struct row *row = &readings->rows[index];
    const struct benchmark *benchmark = &readings->benchmarks[row->benchmark];
    double median = benchmark->failure ? NAN : sample_median(row->samples, row->sample_count);
    return (struct reading){.benchmark = benchmark->name,
                            .metric = row->metric,
                            .unit = row->unit,
                            .better = row->higher_is_better ? "higher" : "lower",
                            .main = row->main,
                            .value = isfinite(median) ? median : NAN,
                            .reason = benchmark->failure};
}

void reading_describe(const struct reading *reading, struct doc *map)
{
    doc_set_text(map, "benchmark", reading->benchmark);
    doc_set_text(map, "metric", reading->metric);
    doc_set_text(map, "unit", reading->unit);
    doc_set_text(map, "better", reading->better);
    doc_set_flag(map, "main", reading->main);
}
