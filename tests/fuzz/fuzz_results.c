/* Any output, read in each format that it shows signs of, and in one that its size picks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/results/output.h"
#include "coordinator/results/results.h"

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

static void read_as(const struct format *format, const char *bytes, size_t size)
{
    struct output output = {.format = format, .readings = readings_new(NULL)};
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
}

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    size_t count = 0;
    const char *const *names = results_format_names(&count);
    for (size_t at = 0; at < count; at++) {
        const struct format *format = format_named(names[at]);
        if (format && (format == &FORMAT_LINES || at == size % count ||
                       format_shows_signs(format, (const char *)bytes, size))) {
            read_as(format, (const char *)bytes, size);
        }
    }
    return 0;
}
