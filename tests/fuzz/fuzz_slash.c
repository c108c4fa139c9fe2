#include <stdint.h>
#include <stdlib.h>

#include "common/text.h"
#include "coordinator/server/forge/slash.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct buffer text = {0};
    text_add_repaired(&text, (const char *)bytes, size);
    const char *line = slash_find(buffer_text(&text));
    struct doc *command = line ? slash_parse(line, &(struct error){0}) : NULL;
    if (doc_get(command, "overrides") || doc_get(command, "recipe")) {
        abort();
    }
    DOC_EACH (name, doc_get(doc_get(command, "options"), "benchmarks")) {
        if (text_starts(doc_as_text(name), "-")) {
            abort();
        }
    }
    doc_free(command);
    buffer_clear(&text);
    return 0;
}
