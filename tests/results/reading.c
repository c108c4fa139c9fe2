#include "tests/results/reading.h"

#include <math.h>

#include "common/text.h"
#include "coordinator/results/results.h"
#include "tests/support/scratch.h"

const char *reading_by_recipe(const char *path, const struct doc *recipe)
{
    struct error error;
    struct doc *read = results_read_path(path, recipe, &error);
    if (!read) {
        return scratch_keep(text_format("refused: %s", error.message));
    }
    struct buffer out = {0};
    DOC_EACH (result, doc_get(read, "results")) {
        buffer_format(&out, "%s|%s|%.10g %s|%s\n", doc_text(result, "benchmark"),
                      doc_text(result, "metric"), doc_number(result, "value", NAN),
                      doc_text(result, "unit"), doc_text(result, "better"));
    }
    doc_free(read);
    return scratch_keep(buffer_release(&out));
}

const char *reading_of_path(const char *path, const char *format, const char *better)
{
    struct doc *recipe = doc_new_map();
    doc_set_text(recipe, "format", format);
    doc_set_text(recipe, "better", better);
    const char *reading = reading_by_recipe(path, recipe);
    doc_free(recipe);
    return reading;
}

const char *reading_of_text(const char *text, const char *format)
{
    return reading_of_path(scratch_write("output", text), format, NULL);
}
