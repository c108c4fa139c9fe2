/* Results that lie on this machine: a file, a folder or the standard input. */
#include <stdlib.h>

#include "common/files.h"
#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/output.h"
#include "coordinator/results/results.h"

struct walk {
    struct output output;
    int depth;
    size_t file_count;
};

static bool read_file(struct output *output, const char *path, const char *name,
                      struct error *error)
{
    struct buffer bytes = {0};
    bool read = output_check_size(name, files_status(path).size_bytes, error) &&
                files_read(path, RESULTS_MAX_FILE_BYTES, &bytes, error) &&
                output_read(output, name, bytes.bytes, bytes.size, error);
    buffer_clear(&bytes);
    return read;
}

static bool read_input(struct output *output, struct error *error)
{
    struct buffer bytes = {0};
    bool read = files_read_input(RESULTS_MAX_FILE_BYTES, &bytes, error) &&
                output_read(output, "", bytes.bytes, bytes.size, error);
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
           read_file(&walk->output, path, path, error);
}

static bool read_any(struct walk *walk, const char *path, struct error *error)
{
    if (text_equal(path, "-")) {
        return read_input(&walk->output, error);
    }
    enum file_kind kind = files_status(path).kind;
    if (kind == FILE_ABSENT) {
        return error_set(error, ERROR_INPUT, "there is no file or folder %.300s", path);
    }
    if (kind != FILE_FOLDER) {
        return read_file(&walk->output, path, path, error);
    }
    walk->output.several_files = true;
    return files_each(path, visit, walk, error);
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
    if (results_format_is_meter(name)) {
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

static struct doc *read_as(const char *path, const struct format *format, const char *better,
                           struct error *error)
{
    struct walk walk = {.output = {.format = format, .readings = readings_new(better)}};
    size_t row_count = 0;
    bool read = read_any(&walk, path, error) && output_finish(&walk.output, &row_count, error);
    struct doc *answer = read ? describe(walk.output.readings, row_count) : NULL;
    readings_free(walk.output.readings);
    return answer;
}

static void ask_for_format(const char *path, struct error *error)
{
    /* A pipe can be read only once. */
    enum file_kind kind = files_status(path).kind;
    const struct format *likely = NULL;
    for (size_t at = 0; (kind == FILE_REGULAR || kind == FILE_FOLDER) && !likely && format_at(at);
         at++) {
        struct doc *answer = read_as(path, format_at(at), NULL, error);
        likely = answer ? format_at(at) : NULL;
        doc_free(answer);
    }
    char *choices = list_harnesses();
    error_fill(error, ERROR_INPUT, "--format is needed; %s %s",
               likely ? "this looks like --format" : "use one of", likely ? likely->name : choices);
    free(choices);
}

struct doc *results_read_path(const char *path, const char *format, const char *better,
                              struct error *error)
{
    if (format_named(format)) {
        return read_as(path, format_named(format), better, error);
    }
    if (format) {
        refuse_format(format, error);
    } else {
        ask_for_format(path, error);
    }
    return NULL;
}
