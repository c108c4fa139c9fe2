/* Any output, read in each format that it shows signs of, and in one that its size picks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/results/output.h"
#include "coordinator/results/results.h"

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

/* Patterns of each shape, and the input's first line as one more. */
static struct doc *new_recipe(const char *bytes, size_t size)
{
    struct doc *recipe = doc_new_map();
    struct doc *patterns = doc_set_list(recipe, "pattern");
    doc_set_text(doc_add_map(patterns), "match", "^(?<name>\\w+) took (?<value>.*)");
    struct doc *local = doc_add_map(patterns);
    doc_set_text(local, "match", "(\\w{1,9})=([\\d.,]+)(\\pL*)");
    doc_set_text(local, "thousands", ".");
    doc_set_text(local, "decimal", ",");
    const char *line_end = size ? memchr(bytes, '\n', size < 60 ? size : 60) : NULL;
    struct doc *own = doc_new_text_part(bytes, line_end ? (size_t)(line_end - bytes) : 0);
    struct error error;
    if (results_check_pattern(doc_as_text(own), &error)) {
        doc_set(doc_add_map(patterns), "match", own);
    }
    doc_free(own);
    return recipe;
}

static void read_as(const struct format *format, const char *bytes, size_t size)
{
    struct doc *recipe = format == &FORMAT_PATTERN ? new_recipe(bytes, size) : NULL;
    struct output output = output_begin(format, recipe);
    struct error error;
    size_t rows = 0;
    const char *path = size > 0 && bytes[0] == '{' ? "new/estimates.json" : "";
    if (output_read(&output, path, bytes, size, &error)) {
        output_finish(&output, &rows, &error);
    }
    for (size_t at = 0; at < rows; at++) {
        struct reading reading = readings_at(output.readings, at);
        if (isinf(reading.value) || strpbrk(reading.benchmark, "\r\n")) {
            abort();
        }
    }
    readings_free(output.readings);
    doc_free(recipe);
}

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    size_t count = 0;
    const char *const *names = results_format_names(&count);
    for (size_t at = 0; at < count; at++) {
        const struct format *format = format_named(names[at]);
        if (format && (format == &FORMAT_LINES || format == &FORMAT_PATTERN || at == size % count ||
                       format_shows_signs(format, (const char *)bytes, size))) {
            read_as(format, (const char *)bytes, size);
        }
    }
    guess_measurements((const char *)bytes, size < 256 ? size : 256);
    return 0;
}
