#include <stdlib.h>

#include "coordinator/analysis/detect/detect.h"

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    struct trend trend = {0};
    if (trend_read(&trend, (const char *)bytes, size, &(struct error){0})) {
        free(detect_changes(&trend).items);
    }
    trend_clear(&trend);
    return 0;
}
