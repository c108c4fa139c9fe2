/* Benchmark names, one a line, as each format's filter. A line that starts with `~` is a glob. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/results/results.h"

/* The C library's regular expressions take too long over more. */
enum {
    MATCHED_BYTES = 200
};

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

static void check_selects_its_names(const struct doc *batch)
{
    regex_t filter;
    if (regcomp(&filter, doc_text(batch, "filter"), REG_EXTENDED | REG_NOSUB) != 0) {
        abort();
    }
    DOC_EACH (name, doc_get(batch, "benchmarks")) {
        if (regexec(&filter, doc_as_text(name), 0, NULL, 0) != 0) {
            abort();
        }
    }
    regfree(&filter);
}

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    char *text = text_copy_part((const char *)bytes, size);
    struct doc *names = doc_new_list();
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (*line == '~') {
            doc_set_text(doc_add_map(names), "glob", line + 1);
        } else {
            doc_add_text(names, line);
        }
    }
    struct doc *recipe = doc_new_map();
    doc_set_text(recipe, "bench", "run {filter}");
    for (const char *const *format = results_format_names(NULL); *format; format++) {
        doc_set_text(recipe, "format", *format);
        struct doc *batches = results_batches(recipe, names, "windows");
        if (doc_count(batches) == 0) {
            abort();
        }
        if (text_equal(*format, "google-benchmark") && size <= MATCHED_BYTES) {
            check_selects_its_names(doc_at(batches, 0));
        }
        doc_free(batches);
    }
    doc_free(recipe);
    doc_free(names);
    free(text);
    return 0;
}
