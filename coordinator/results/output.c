#include "coordinator/results/output.h"

#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "coordinator/results/json_output.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/text_output.h"

static const char *shown_name(const char *path)
{
    return *path ? path : "the output";
}

static bool is_json_file(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".json") == 0;
}

struct output output_begin(const struct format *format, const struct doc *recipe)
{
    struct output output = {.format = format, .readings = readings_new(doc_text(recipe, "better"))};
    doc_update_only(readings_notes(output.readings), recipe,
                    (const char *const[]){"pattern", NULL});
    return output;
}

bool output_wants(const struct output *output, const char *path)
{
    return !output->several_files || !*path || !output->format->wants_file ||
           output->format->wants_file(path);
}

bool output_check_size(const char *path, int64_t size_bytes, struct error *error)
{
    return size_bytes <= RESULTS_MAX_FILE_BYTES ||
           error_set(error, ERROR_INPUT,
                     "%.300s is larger than the limit of %d MiB for one result file; write several "
                     "files, or leave out the raw samples",
                     shown_name(path), RESULTS_MAX_FILE_BYTES >> 20);
}

static bool is_read_as_json(const struct format *format, const char *path)
{
    return format->read_json && (!format->read_line || is_json_file(path));
}

/* Gives the number of the line that was refused, or 0. */
static size_t read_text(const struct format *format, const char *path, const char *bytes,
                        size_t size, struct readings *readings)
{
    readings_next_file(readings, bytes, size);
    if (format->read_whole && format->read_whole(bytes, size, readings)) {
        return 0;
    }
    if (is_read_as_json(format, path)) {
        json_output_read(format, path, bytes, size, readings);
        return 0;
    }
    return text_output_read(format->read_line, bytes, size, readings);
}

bool output_reads_as(const struct format *format, const char *bytes, size_t size)
{
    struct readings *trial = readings_new(NULL);
    read_text(format, "", bytes, size, trial);
    bool found = readings_added(trial) > 0;
    readings_free(trial);
    return found;
}

/* Notes what a file which gave nothing seems to be, if that is another format. */
static bool suspect_other_format(struct output *output, const char *bytes, size_t size)
{
    /* Patterns are for any text, whoever wrote it. */
    if (output->format == &FORMAT_PATTERN) {
        return false;
    }
    struct guess likely = guess_format(bytes, size);
    bool plain = likely.format && likely.format != &FORMAT_LINES;
    if (!likely.format || likely.format == output->format ||
        (!plain && format_shows_signs(output->format, bytes, size))) {
        return false;
    }
    if (!output->likely.format || output->likely.format == &FORMAT_LINES) {
        output->likely = likely;
    }
    return true;
}

static bool read_decoded(struct output *output, const char *path, const char *bytes, size_t size,
                         bool may_be_other, struct error *error)
{
    output->had_text = true;
    output->had_binary |= memchr(bytes, '\0', size) != NULL;
    /* A load tool's report has lines of this shape, but they are its settings and its fixed
     * running time, and its results have other shapes. */
    struct guess tool =
        output->format == &FORMAT_LINES ? guess_tool(bytes, size) : (struct guess){0};
    if (tool.format) {
        output->likely = tool;
        return error_set(error, ERROR_INPUT,
                         "%.300s holds a report of %s, which the format lines would misread: %s; "
                         "or print only your own lines",
                         shown_name(path), tool.name, guess_advice(tool).text);
    }
    size_t added = readings_added(output->readings);
    size_t line = read_text(output->format, path, bytes, size, output->readings);
    if (readings_added(output->readings) == added &&
        (suspect_other_format(output, bytes, size) || may_be_other)) {
        readings_forgive(output->readings);
    }
    const struct error *refusal = readings_refusal(output->readings);
    if (!refusal) {
        return true;
    }
    *error = *refusal;
    return line ? error_wrap(error, "line %zu of %.300s", line, shown_name(path))
                : error_wrap(error, "%.300s", shown_name(path));
}

bool output_read(struct output *output, const char *path, const char *bytes, size_t size,
                 struct error *error)
{
    /* A harness's folder also holds its logs and its reports for people. */
    bool may_be_other = is_read_as_json(output->format, path) && output->several_files && *path &&
                        !is_json_file(path);
    struct buffer converted = {0};
    bool read = text_decode(&bytes, &size, &converted, error)
                    ? size == 0 || read_decoded(output, path, bytes, size, may_be_other, error)
                    : may_be_other || error_wrap(error, "%.300s", shown_name(path));
    buffer_clear(&converted);
    return read;
}

bool output_finish(struct output *output, size_t *row_count, struct error *error)
{
    const struct format *format = output->format;
    *row_count = readings_finish(output->readings);
    if (*row_count > 0) {
        return true;
    }
    if (output->likely.format) {
        return error_set(error, ERROR_INPUT, "the output is not %s, but looks like %s: %s",
                         format->name, output->likely.name, guess_advice(output->likely).text);
    }
    if (output->had_binary) {
        return error_set(error, ERROR_INPUT,
                         "the output holds no results, and is not plain text: it may be "
                         "compressed, or UTF-16 without a byte order mark; save it as UTF-8");
    }
    return error_set(error, ERROR_INPUT, "%s; for the format %s, %s",
                     output->had_text ? "the output holds no results" : "there is no output",
                     format->name, format->advice);
}
