/* `NAME: VALUE UNIT [metric=NAME] [better=lower|higher]`, for benchmarks without a harness. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "coordinator/results/text_output.h"
#include "coordinator/results/units.h"

struct tail {
    const char *unit;
    const char *metric;
    const char *better;
};

static char *last_separator(char *line)
{
    char *last = NULL;
    for (char *at = line; (at = strchr(at, ':')); at++) {
        last = at[1] == ' ' || at[1] == '\t' ? at : last;
    }
    return last;
}

/* Reads what follows the value. False if the line is not a result. */
static bool read_tail(char *rest, struct tail *tail)
{
    bool spaced = *rest == ' ' || *rest == '\t';
    tail->unit = text_output_word(&rest);
    /* `12ms` is a result; `3rd` and the hash `12ab` are not. */
    if (!tail->unit || isdigit((unsigned char)*tail->unit) || strchr(tail->unit, '=') ||
        (!spaced && !unit_is_known(tail->unit))) {
        return false;
    }
    for (const char *word = NULL; (word = text_output_word(&rest));) {
        if (text_starts(word, "metric=") && word[strlen("metric=")]) {
            tail->metric = word + strlen("metric=");
        } else if (text_starts(word, "better=")) {
            tail->better = word + strlen("better=");
        } else {
            return false;
        }
    }
    return true;
}

static enum better better_of(const char *word, struct readings *readings)
{
    if (!word) {
        return BETTER_UNSAID;
    }
    bool higher = strcasecmp(word, "higher") == 0;
    if (!higher && strcasecmp(word, "lower") != 0) {
        readings_refuse(readings, "write better=lower or better=higher, not 'better=%.60s'", word);
    }
    return higher ? BETTER_HIGHER : BETTER_LOWER;
}

static void read_line(char *line, struct readings *readings)
{
    char *separator = last_separator(line);
    if (!separator || separator == line) {
        return;
    }
    *separator = '\0';
    char *value = text_output_trim(separator + 1);
    size_t local_size = text_output_local_number_size(value);
    size_t size = local_size ? local_size : text_output_number_size(value);
    double number = strtod(value, NULL);
    struct tail tail = {0};
    if (size == 0 || !read_tail(value + size, &tail)) {
        return;
    }
    if (local_size) {
        text_output_refuse_number(readings, value, size);
        return;
    }
    enum better better = better_of(tail.better, readings);
    readings_begin(readings, (struct subject){.benchmark = text_output_trim(line)});
    readings_add(readings, tail.metric, tail.unit, better, number);
}

const struct format FORMAT_LINES = {
    .name = "lines",
    .advice = "print each result on a line of its own as `NAME: VALUE UNIT`, such as "
              "`parse: 12.5 ms`, with nothing after the unit",
    .read_line = read_line,
};
