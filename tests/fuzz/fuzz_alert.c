#include <stdint.h>
#include <stdlib.h>

#include "coordinator/alerts/alert.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct error error;
    struct doc *alert = alert_parse((const char *)bytes, size, &error);
    DOC_EACH (request, doc_get(alert, "requests")) {
        DOC_EACH (row, doc_get(request, "benchmarks")) {
            if (doc_text_or(row, "benchmark", "-")[0] == '-') {
                abort();
            }
        }
    }
    doc_free(alert);
    return 0;
}
