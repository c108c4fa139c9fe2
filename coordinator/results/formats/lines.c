/* `NAME: VALUE UNIT [metric=NAME] [better=lower|higher]`, for benchmarks without a harness. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/text_output.h"
#include "coordinator/results/units.h"

#define WORD_GAPS " \t_"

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

/* Without the punctuation of a sentence that it ends. */
static const char *trim_unit(char *unit)
{
    for (size_t size = strlen(unit); size > 0 && strchr(".,;!", unit[size - 1]); size--) {
        unit[size - 1] = '\0';
    }
    return unit;
}

/* Reads what follows the value. False if the line is not a result. */
static bool read_tail(char *rest, struct tail *tail)
{
    bool spaced = *rest == ' ' || *rest == '\t';
    for (char *word = NULL; (word = text_output_word(&rest));) {
        if (text_starts(word, "metric=") && word[strlen("metric=")]) {
            tail->metric = word + strlen("metric=");
        } else if (text_starts(word, "better=")) {
            tail->better = word + strlen("better=");
        } else if (tail->unit || tail->metric || tail->better) {
            return false;
        } else {
            tail->unit = trim_unit(word);
        }
    }
    const char *unit = tail->unit = tail->unit ? tail->unit : "";
    /* `12ms` is a result; `3rd`, the hash `12ab` and `4711 (main)` are not. A damaged unit passes,
     * to be refused. */
    return !*unit || unit_is_known(unit) || unit_is_garbled(unit) ||
           (spaced && !strchr("0123456789([<\"'-", *unit) && !strchr(unit, '='));
}

static bool is_among(const char *word, size_t size, const char *const *words, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        if (strlen(words[at]) == size && strncasecmp(word, words[at], size) == 0) {
            return true;
        }
    }
    return false;
}

/* `revision: 4711 trunk` differs at every commit, and would blame any of them. `commit: 3 ms` is a
 * result all the same, and so is any line that names its metric or its direction. */
static bool is_banner(const char *name, const struct tail *tail)
{
    static const char *const LABELS[] = {"revision", "rev",  "commit", "changeset", "changelist",
                                         "version",  "head", "git",    "svn",       "sha"};
    static const char *const COUNTS[] = {"cycles", "instructions", "ticks",  "ops",
                                         "allocs", "allocations",  "points", "calls"};
    const char *unit = tail->unit;
    if (tail->metric || tail->better || unit_is_known(unit) || unit_is_clocked(unit) ||
        unit_is_garbled(unit) || is_among(unit, strcspn(unit, "/"), COUNTS, COUNT_OF(COUNTS)) ||
        text_ends(unit, "/op")) {
        return false;
    }
    for (const char *at = name; *at; at += strspn(at, WORD_GAPS)) {
        size_t size = strcspn(at, WORD_GAPS);
        if (is_among(at, size, LABELS, COUNT_OF(LABELS))) {
            return true;
        }
        at += size;
    }
    return false;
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
    const char *name = text_output_trim(line);
    double number = strtod(value, NULL);
    size_t duration_size = text_output_duration_size(value, &number);
    size_t local_size = text_output_local_number_size(value);
    size_t size = duration_size ? duration_size
                  : local_size  ? local_size
                                : text_output_number_size(value);
    struct tail tail = {0};
    if (size == 0 || !read_tail(value + size, &tail) || (duration_size && *tail.unit)) {
        return;
    }
    char *unit = duration_size ? text_copy("s") : text_output_labelled_unit(name, tail.unit);
    tail.unit = unit;
    if (!*unit || is_banner(name, &tail)) {
        free(unit);
        return;
    }
    if (local_size) {
        text_output_refuse_number(readings, value, local_size);
    } else {
        enum better better = better_of(tail.better, readings);
        readings_begin(readings, (struct subject){.benchmark = name});
        readings_add(readings, tail.metric, unit, better, number);
    }
    free(unit);
}

const struct format FORMAT_LINES = {
    .name = "lines",
    .advice = "print each result on a line of its own as `NAME: VALUE UNIT`, such as "
              "`parse: 12.5 ms`, with nothing after the unit",
    .read_line = read_line,
};
