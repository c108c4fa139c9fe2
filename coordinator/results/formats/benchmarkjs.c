/* What Benchmark.js makes of a result as text: `NAME x 1,234 ops/sec ±0.61% (90 runs sampled)` */
#include <string.h>

#include "common/text.h"
#include "coordinator/results/text_output.h"

#define RATE_MARK " ops/sec"

static char *last_of(char *text, const char *piece)
{
    char *last = NULL;
    for (char *at = text; (at = strstr(at, piece)); at++) {
        last = at;
    }
    return last;
}

static void read_line(char *line, struct readings *readings)
{
    char *mark = last_of(line, RATE_MARK);
    if (!mark) {
        return;
    }
    bool sampled = strstr(mark, " sampled)") != NULL;
    *mark = '\0';
    /* Projects often pad the columns, and some leave out the `x`. */
    char *cross = last_of(line, " x ");
    char *value = cross ? text_output_trim(cross + strlen(" x ")) : NULL;
    if (value && text_output_local_number_size(value) == strlen(value) && strchr(value, ' ')) {
        text_output_refuse_number(readings, value, strlen(value));
        return;
    }
    if (!value || strchr(value, ' ')) {
        cross = sampled ? strrchr(line, ' ') : NULL;
        value = cross ? cross + 1 : NULL;
    }
    double rate = 0;
    if (text_output_grouped_number(value, &rate, readings) && cross) {
        *cross = '\0';
        /* Each suite has names of its own, and does not print its own name. */
        readings_begin_numbered(readings, text_output_trim(line), NULL);
        readings_add(readings, "throughput", "ops/sec", BETTER_HIGHER, rate);
    }
}

const struct format FORMAT_BENCHMARKJS = {
    .name = "benchmarkjs",
    .advice = "print each result with `.on('cycle', event => console.log(String(event.target)))`",
    .signs = {{RATE_MARK, " sampled)"}},
    .read_line = read_line,
    .write_filter = format_filter_with_variants,
};
