/* Results that an agent sent: the launches of one block, as values of shared series. */
#include <math.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/output.h"
#include "coordinator/results/results.h"
#include "coordinator/results/units.h"

/* The name of a meter's one benchmark: the recipe's key for the command that it measures. */
#define METERED_BENCHMARK "bench"

enum {
    EXCERPT_BYTES = 2000,
    EXCERPT_LINES = 15
};

struct block {
    const struct doc *recipe;
    const struct doc *wanted;
    const char *data;
    struct file bundle; /* Closed if the outputs are in `data`. */
    int64_t size_bytes;
    struct doc *series;
    struct table series_by_key;
};

/* How reading one launch went. */
struct verdict {
    const char *status; /* NULL while all is well. */
    struct error why;
    struct buffer excerpt; /* The start of the output, to show with a refusal. */
};

/* One output's bytes, which are `loaded` only if they come from the bundle. */
struct part {
    const char *bytes;
    size_t size;
    char *loaded;
};

static bool check_outputs(const struct block *block, const struct doc *launch, struct error *error)
{
    /* Parts that overlap could make a small message cost any amount of reading. */
    int64_t total_bytes = 0;
    DOC_EACH (output, doc_get(launch, "outputs")) {
        int64_t offset = doc_integer(output, "offset", -1);
        int64_t size = doc_integer(output, "size", -1);
        if (offset < 0 || size < 0 || offset > block->size_bytes - size ||
            size > block->size_bytes - total_bytes) {
            return error_set(error, ERROR_INPUT, "a launch's output lies outside the data sent");
        }
        total_bytes += size;
    }
    return true;
}

static bool load(struct block *block, const struct doc *output, struct part *part,
                 struct error *error)
{
    int64_t offset = doc_integer(output, "offset", 0);
    *part = (struct part){.bytes = "", .size = (size_t)doc_integer(output, "size", 0)};
    if (part->size == 0) {
        return true;
    }
    if (!block->bundle.path) {
        part->bytes = block->data + offset;
        return true;
    }
    part->bytes = part->loaded = memory_new(part->size);
    return file_read(&block->bundle, offset, part->loaded, part->size, &part->size, error);
}

static void keep_excerpt(struct verdict *verdict, const struct part *part)
{
    if (verdict->excerpt.size > 0) {
        return;
    }
    size_t size = 0;
    for (int lines = 0; size < part->size && size < EXCERPT_BYTES && lines < EXCERPT_LINES;
         size++) {
        lines += part->bytes[size] == '\n';
    }
    buffer_add(&verdict->excerpt, part->bytes, size);
}

static bool add_value(struct block *block, const struct reading *reading, const struct doc *traits,
                      double **values, size_t *capacity, struct error *why)
{
    char *key = text_format("%s\n%s", reading->benchmark, reading->metric);
    size_t index = doc_count(block->series);
    if (!table_get_index(&block->series_by_key, key, &index) && index < RESULTS_MAX_ROWS) {
        table_put_index(&block->series_by_key, key, index);
        struct doc *series = doc_add_map(block->series);
        reading_describe(reading, series);
        doc_update_only(series, traits, (const char *const[]){"filters_parameters", NULL});
    }
    free(key);
    if (index >= RESULTS_MAX_ROWS) {
        return error_set(why, ERROR_INPUT,
                         "the launches name more results than the limit of %d; do the names change "
                         "from one launch to the next?",
                         RESULTS_MAX_ROWS);
    }
    const char *unit = doc_text(doc_at(block->series, index), "unit");
    double value = reading->value * unit_factor(reading->unit, unit);
    if (isnan(value) && !isnan(reading->value)) {
        return error_set(why, ERROR_INPUT, "%.100s of '%.200s' was in %.40s and is now in %.40s",
                         reading->metric, reading->benchmark, unit, reading->unit);
    }
    size_t filled = *capacity;
    *values = memory_reserve(*values, capacity, index + 1, sizeof(**values));
    while (filled < *capacity) {
        (*values)[filled++] = NAN;
    }
    (*values)[index] = value;
    return true;
}

static void add_values(struct block *block, struct readings *readings, size_t row_count,
                       struct doc *result, struct verdict *verdict)
{
    double *values = NULL;
    size_t capacity = 0;
    bool any_value = false;
    for (size_t at = 0; at < row_count && !verdict->status; at++) {
        struct reading reading = readings_at(readings, at);
        any_value |= !isnan(reading.value);
        if (!add_value(block, &reading, readings_notes(readings), &values, &capacity,
                       &verdict->why)) {
            verdict->status = "unreadable";
        }
    }
    if (!verdict->status && !any_value) {
        struct reading first = readings_at(readings, 0);
        verdict->status = "failed";
        error_fill(&verdict->why, ERROR_FAILED, "no benchmark gave a value; '%.200s': %s",
                   first.benchmark, first.reason ? first.reason : "not a number");
    }
    struct doc *list = verdict->status ? NULL : doc_set_list(result, "values");
    for (size_t at = 0; list && at < capacity && at < doc_count(block->series); at++) {
        doc_add_take(list, doc_new_number(values[at]));
    }
    free(values);
}

/* Without a format, timing a harness would measure its own fixed running time. The outputs are the
 * start of stdout, and may include the end of the `log`, which has
 * stderr too. */
static bool check_not_harness(struct block *block, const struct doc *launch,
                              struct verdict *verdict, struct error *error)
{
    bool loaded = true;
    DOC_EACH (sent, doc_get(launch, "outputs")) {
        if (!loaded || verdict->status || doc_text(block->recipe, "format") ||
            doc_integer(sent, "size", 0) > RESULTS_MAX_FILE_BYTES) {
            break;
        }
        struct part part;
        struct buffer converted = {0};
        struct guess likely = {0};
        loaded = load(block, sent, &part, error);
        if (loaded && text_decode(&part.bytes, &part.size, &converted, &verdict->why)) {
            likely = guess_format(part.bytes, part.size);
            likely = likely.format ? likely : guess_measurements(part.bytes, part.size);
        }
        if (likely.format) {
            keep_excerpt(verdict, &part);
            verdict->status = "wrong-format";
            error_fill(&verdict->why, ERROR_INPUT,
                       "the output looks like %s: %s. To time the whole command instead, use "
                       "--format wall",
                       likely.name, guess_advice(likely).text);
        }
        buffer_clear(&converted);
        free(part.loaded);
    }
    return loaded;
}

static bool read_meter(struct block *block, const struct doc *launch, struct doc *result,
                       struct verdict *verdict, struct error *error)
{
    if (!check_not_harness(block, launch, verdict, error)) {
        return false;
    }
    const struct meter_terms *meter = &METERS[results_meter(block->recipe)];
    struct readings *readings = readings_new(NULL);
    readings_begin(readings, (struct subject){.benchmark = METERED_BENCHMARK});
    readings_add(readings, meter->metric, meter->unit, BETTER_LOWER,
                 doc_number(launch, "value", NAN));
    add_values(block, readings, readings_finish(readings), result, verdict);
    readings_free(readings);
    return true;
}

static bool read_output(struct block *block, const struct doc *sent, struct output *output,
                        struct verdict *verdict, struct error *error)
{
    const char *name = doc_text_or(sent, "name", "");
    if (verdict->status || !output_wants(output, name)) {
        return true;
    }
    if (!output_check_size(name, doc_integer(sent, "size", 0), &verdict->why)) {
        verdict->status = "unreadable";
        return true;
    }
    struct part part;
    bool loaded = load(block, sent, &part, error);
    if (loaded) {
        keep_excerpt(verdict, &part);
        if (!output_read(output, name, part.bytes, part.size, &verdict->why)) {
            verdict->status =
                output->likely.format == &FORMAT_PATTERN ? "wrong-format" : "unreadable";
        }
    }
    free(part.loaded);
    return loaded;
}

static struct output new_output(const struct block *block, const struct doc *launch)
{
    struct output output =
        output_begin(format_named(doc_text(block->recipe, "format")), block->recipe);
    output.several_files = doc_count(doc_get(launch, "outputs")) > 1;
    doc_set(readings_notes(output.readings), "wanted", block->wanted);
    return output;
}

/* What a command printed before it exited with an error counts only if it names the benchmark that
 * failed. Otherwise the cause is unknown, and may have spoilt every value. */
static bool explains_its_failure(struct block *block, const struct doc *launch, bool *explains,
                                 struct error *error)
{
    struct output trial = new_output(block, launch);
    struct verdict verdict = {0};
    bool loaded = true;
    DOC_EACH (sent, doc_get(launch, "outputs")) {
        loaded = loaded &&
                 (!doc_flag(sent, "failed") || read_output(block, sent, &trial, &verdict, error));
    }
    *explains = !verdict.status && readings_name_a_failure(trial.readings);
    buffer_clear(&verdict.excerpt);
    readings_free(trial.readings);
    return loaded;
}

static bool read_harness(struct block *block, const struct doc *launch, struct doc *result,
                         struct verdict *verdict, struct error *error)
{
    const struct doc *outputs = doc_get(launch, "outputs");
    const char *results = doc_text(block->recipe, "results");
    if (doc_count(outputs) == 0 && doc_flag(launch, "warmup")) {
        return true;
    }
    if (doc_count(outputs) == 0 && results) {
        verdict->status = "unreadable";
        error_fill(&verdict->why, ERROR_INPUT,
                   "the launch wrote nothing to %.300s; `results` must name what the harness "
                   "writes, from the folder that it runs in",
                   results);
        return true;
    }
    bool explained = false;
    bool loaded = explains_its_failure(block, launch, &explained, error);
    struct output output = new_output(block, launch);
    DOC_EACH (sent, outputs) {
        if (explained || !doc_flag(sent, "failed")) {
            loaded = loaded && read_output(block, sent, &output, verdict, error);
        }
    }
    size_t row_count = 0;
    if (!verdict->status && !output_finish(&output, &row_count, &verdict->why)) {
        verdict->status = output.likely.format ? "wrong-format" : "unreadable";
    }
    add_values(block, output.readings, row_count, result, verdict);
    readings_free(output.readings);
    return loaded;
}

static bool read_launch(struct block *block, const struct doc *launch, struct doc *result,
                        struct error *error)
{
    static const char *const KEPT[] = {"build",  "warmup", "seconds", "status",
                                       "reason", "log",    NULL};
    doc_update_only(result, launch, KEPT);
    if (!doc_text(launch, "status")) {
        return error_set(error, ERROR_INPUT, "a launch has no status");
    }
    if (!doc_text_is(launch, "status", "ok")) {
        return true;
    }
    struct verdict verdict = {0};
    bool read = check_outputs(block, launch, error) &&
                (format_named(doc_text(block->recipe, "format"))
                     ? read_harness(block, launch, result, &verdict, error)
                     : read_meter(block, launch, result, &verdict, error));
    if (verdict.status && doc_text(launch, "reason")) {
        /* A command exited with an error, and the agent's reason and log say more than ours. */
        doc_set_text(result, "status", "failed");
    } else if (!verdict.status) {
        doc_remove(result, "log");
    } else {
        doc_set_text(result, "status", verdict.status);
        doc_set_text(result, "reason", verdict.why.message);
        doc_set_take(result, "log",
                     doc_new_text_part(buffer_text(&verdict.excerpt), verdict.excerpt.size));
    }
    buffer_clear(&verdict.excerpt);
    return read;
}

struct doc *results_read_launches(const struct doc *recipe, const struct doc *wanted,
                                  const struct doc *launches, const struct buffer *data,
                                  const char *bundle_path, struct error *error)
{
    const char *format = doc_text(recipe, "format");
    if (!format_named(format) && meter_kind_of(format) == METER_NONE) {
        error_fill(error, ERROR_INPUT, "there is no format '%.60s'", format);
        return NULL;
    }
    struct block block = {.recipe = recipe,
                          .wanted = wanted,
                          .data = data ? buffer_text(data) : "",
                          .size_bytes = data ? data->size : 0};
    if (bundle_path) {
        if (!file_open(&block.bundle, bundle_path, FILE_READ, error)) {
            return NULL;
        }
        block.size_bytes = files_status(bundle_path).size_bytes;
    }
    struct doc *answer = doc_new_map();
    block.series = doc_set_list(answer, "series");
    struct doc *results = doc_set_list(answer, "launches");
    DOC_EACH (launch, launches) {
        struct doc *result = doc_add_map(results);
        if (!read_launch(&block, launch, result, error)) {
            doc_free(answer);
            answer = NULL;
            break;
        }
        if (!doc_text_is(result, "status", "ok")) {
            break;
        }
    }
    table_clear(&block.series_by_key, NULL);
    file_close(&block.bundle);
    return answer;
}
