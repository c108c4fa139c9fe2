/* Results that lie on this machine: a file, a folder or the standard input. */
#include <stdlib.h>

#include "common/files.h"
#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/output.h"
#include "coordinator/results/results.h"

/* A pipe can be read only once, so what is not a folder is loaded before any format is tried. */
struct source {
    const char *path;
    bool is_folder;
    struct buffer bytes;
};

struct walk {
    struct output output;
    int depth;
    size_t file_count;
};

static bool load_file(const char *path, struct buffer *bytes, struct error *error)
{
    return output_check_size(path, files_status(path).size_bytes, error) &&
           files_read(path, RESULTS_MAX_FILE_BYTES, bytes, error);
}

static bool read_file(struct output *output, const char *path, struct error *error)
{
    struct buffer bytes = {0};
    bool read =
        load_file(path, &bytes, error) && output_read(output, path, bytes.bytes, bytes.size, error);
    buffer_clear(&bytes);
    return read;
}

static bool visit(const char *path, const char *name, void *context, struct error *error)
{
    struct walk *walk = context;
    if (++walk->file_count > RESULTS_MAX_FILES || walk->depth > RESULTS_MAX_FOLDER_DEPTH) {
        return error_set(
            error, ERROR_INPUT,
            "at %.300s, the folder passes the limit of %d files or %d levels; name the "
            "one that holds the results",
            path, RESULTS_MAX_FILES, RESULTS_MAX_FOLDER_DEPTH);
    }
    if (text_equal(name, ".git")) {
        return true;
    }
    if (files_link_status(path).kind == FILE_FOLDER) {
        walk->depth++;
        bool read = files_each(path, visit, walk, error);
        walk->depth--;
        return read;
    }
    return files_status(path).kind != FILE_REGULAR || !output_wants(&walk->output, path) ||
           read_file(&walk->output, path, error);
}

static bool load_source(struct source *source, struct error *error)
{
    if (text_equal(source->path, "-")) {
        source->path = "";
        return files_read_input(RESULTS_MAX_FILE_BYTES, &source->bytes, error);
    }
    enum file_kind kind = files_status(source->path).kind;
    if (kind == FILE_ABSENT) {
        return error_set(error, ERROR_INPUT, "there is no file or folder %.300s", source->path);
    }
    source->is_folder = kind == FILE_FOLDER;
    return source->is_folder || load_file(source->path, &source->bytes, error);
}

static char *list_harnesses(void)
{
    struct buffer list = {0};
    for (size_t at = 0; format_at(at); at++) {
        buffer_format(&list, "%s%s", at ? ", " : "", format_at(at)->name);
    }
    return buffer_release(&list);
}

static void refuse_format(const char *name, struct error *error)
{
    char *choices = list_harnesses();
    if (meter_kind_of(name) != METER_NONE) {
        error_fill(error, ERROR_INPUT,
                   "%s is measured around a launch, and has no results to read; use one of %s",
                   name, choices);
    } else {
        error_fill(error, ERROR_INPUT, "there is no format '%.60s'; use one of %s", name, choices);
    }
    free(choices);
}

static struct doc *describe(const struct readings *readings, size_t row_count)
{
    struct doc *answer = doc_new_map();
    struct doc *results = doc_set_list(answer, "results");
    for (size_t at = 0; at < row_count; at++) {
        struct reading reading = readings_at(readings, at);
        struct doc *result = doc_add_map(results);
        reading_describe(&reading, result);
        doc_set_number(result, "value", reading.value);
        if (reading.reason) {
            doc_set_text(result, "reason", reading.reason);
        }
    }
    return answer;
}

static struct doc *read_as(const struct source *source, const struct format *format,
                           const struct doc *recipe, struct error *error)
{
    struct walk walk = {.output = output_begin(format, recipe)};
    walk.output.several_files = source->is_folder;
    size_t row_count = 0;
    bool read = source->is_folder ? files_each(source->path, visit, &walk, error)
                                  : output_read(&walk.output, source->path, source->bytes.bytes,
                                                source->bytes.size, error);
    read = read && output_finish(&walk.output, &row_count, error);
    struct doc *answer = read ? describe(walk.output.readings, row_count) : NULL;
    readings_free(walk.output.readings);
    return answer;
}

static void ask_for_format(const struct source *source, struct error *error)
{
    const char *bytes = buffer_text(&source->bytes);
    size_t size = source->bytes.size;
    struct buffer converted = {0};
    struct guess guess = text_decode(&bytes, &size, &converted, error) ? guess_format(bytes, size)
                                                                       : (struct guess){0};
    guess = guess.format ? guess : guess_measurements(bytes, size);
    buffer_clear(&converted);

    /* A harness's table for people may have a line that reads as `lines`. */
    bool plain = guess.format && guess.format != &FORMAT_LINES;
    for (size_t at = 0; format_at(at); at++) {
        const struct format *format = format_at(at);
        struct doc *answer =
            plain && format == &FORMAT_LINES ? NULL : read_as(source, format, NULL, error);
        if (answer) {
            doc_free(answer);
            error_fill(error, ERROR_INPUT, "--format is needed; this looks like --format %s",
                       format->name);
            return;
        }
    }
    if (guess.format) {
        error_fill(error, ERROR_INPUT, "--format is needed; this looks like %s: %s", guess.name,
                   guess_advice(guess).text);
        return;
    }
    char *choices = list_harnesses();
    error_fill(error, ERROR_INPUT, "--format is needed; use one of %s", choices);
    free(choices);
}

static struct doc *read_source(struct source *source, const struct doc *recipe, struct error *error)
{
    const char *format = doc_text(recipe, "format");
    struct doc *answer = NULL;
    if (format && !format_named(format)) {
        refuse_format(format, error);
    } else if (!*source->path || load_source(source, error)) {
        if (format) {
            answer = read_as(source, format_named(format), recipe, error);
        } else {
            ask_for_format(source, error);
        }
    }
    buffer_clear(&source->bytes);
    return answer;
}

struct doc *results_read_path(const char *path, const struct doc *recipe, struct error *error)
{
    return read_source(&(struct source){.path = path}, recipe, error);
}

struct doc *results_read_text(const char *text, const struct doc *recipe, struct error *error)
{
    struct source source = {.path = ""};
    buffer_add_text(&source.bytes, text);
    return read_source(&source, recipe, error);
}
