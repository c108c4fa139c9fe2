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

static bool reads_as(const struct format *format, const char *bytes, size_t size)
{
    struct readings *trial = readings_new(NULL);
    if (format->read_json) {
        json_output_read(format, "", bytes, size, trial);
    } else {
        text_output_read(format, bytes, size, trial);
    }
    bool found = readings_added(trial) > 0;
    readings_free(trial);
    return found;
}

const struct format *output_guess_harness(const char *bytes, size_t size)
{
    const struct format *format = NULL;
    for (size_t at = 0; (format = format_at(at)); at++) {
        if (format_shows_signs(format, bytes, size) &&
            (!format->signs_are_vague || reads_as(format, bytes, size))) {
            break;
        }
    }
    return format;
}

/* Notes the format that a file which gave nothing seems to be in, if that is another. */
static bool suspect_other_format(struct output *output, const char *bytes, size_t size)
{
    const struct format *likely = output_guess_harness(bytes, size);
    if (likely == output->format || (!likely && format_shows_signs(output->format, bytes, size))) {
        return false;
    }
    if (!likely && output->format != &FORMAT_LINES && reads_as(&FORMAT_LINES, bytes, size)) {
        likely = &FORMAT_LINES;
    }
    if (likely && (!output->likely || output->likely == &FORMAT_LINES)) {
        output->likely = likely;
    }
    return likely != NULL;
}

bool output_read(struct output *output, const char *path, const char *bytes, size_t size,
                 struct error *error)
{
    const struct format *format = output->format;
    bool as_json = format->read_json && (!format->read_line || is_json_file(path));
    /* A harness's folder also holds its logs and its reports for people. */
    bool may_be_other = as_json && output->several_files && *path && !is_json_file(path);
    if (!text_skip_mark(&bytes, &size, error)) {
        return may_be_other || error_wrap(error, "%.300s", shown_name(path));
    }
    if (size == 0) {
        return true;
    }
    output->had_text = true;

    size_t added = readings_added(output->readings);
    size_t line = 0;
    readings_next_file(output->readings);
    if (as_json) {
        json_output_read(format, path, bytes, size, output->readings);
    } else {
        line = text_output_read(format, bytes, size, output->readings);
    }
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

bool output_finish(struct output *output, size_t *row_count, struct error *error)
{
    const struct format *format = output->format;
    *row_count = readings_finish(output->readings);
    if (*row_count > 0) {
        return true;
    }
    if (output->likely) {
        return error_set(
            error, ERROR_INPUT, "the output is not %s, but looks like %s: use --format %s, and %s",
            format->name, output->likely->name, output->likely->name, output->likely->advice);
    }
    return error_set(error, ERROR_INPUT, "%s; for the format %s, %s",
                     output->had_text ? "the output holds no results" : "there is no output",
                     format->name, format->advice);
}
