/* pyperf and pyperformance: the JSON of `-o FILE`, or the means that they print. */
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/json_output.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/text_output.h"
#include "coordinator/results/units.h"

#define MEAN_MARK "Mean +- std dev:"
#define UNNAMED "timeit"

/* Metadata is stored at the widest level whose parts all share it. */
static const char *metadata(const struct doc *suite, const struct doc *benchmark, const char *key,
                            const char *fallback)
{
    const struct doc *holders[] = {doc_at(doc_get(benchmark, "runs"), 0), benchmark, suite};
    for (size_t at = 0; at < COUNT_OF(holders); at++) {
        const char *text = doc_text(doc_get(holders[at], "metadata"), key);
        if (text) {
            return text;
        }
    }
    return fallback;
}

static void read_json(const struct doc *suite, const char *path, struct readings *readings)
{
    (void)path;
    DOC_EACH (benchmark, doc_get(suite, "benchmarks")) {
        if (doc_kind(doc_get(benchmark, "runs")) != DOC_LIST) {
            continue;
        }
        const char *name = metadata(suite, benchmark, "name", UNNAMED);
        readings_begin(readings, (struct subject){.benchmark = name});
        /* A run that only calibrates has no values. Each value is already that of one loop. */
        double sum = 0;
        size_t count = 0;
        DOC_EACH (run, doc_get(benchmark, "runs")) {
            DOC_EACH (value, doc_get(run, "values")) {
                sum += readings_number(readings, value, "values");
                count++;
            }
        }
        double mean = count ? sum / (double)count : NAN;
        const char *unit = metadata(suite, benchmark, "unit", "second");
        if (text_equal(unit, "second")) {
            readings_add(readings, "time", "s", BETTER_LOWER, mean);
        } else if (text_equal(unit, "byte")) {
            readings_add(readings, "memory", "bytes", BETTER_LOWER, mean);
        } else if (text_equal(unit, "integer")) {
            readings_add(readings, NULL, "", BETTER_UNSAID, mean);
        } else {
            readings_refuse(readings,
                            "the unit of '%.200s' is '%.40s', not second, byte or integer", name,
                            unit);
        }
    }
}

/* Its JSON need not be in a file that is named so. */
static bool read_whole(const char *bytes, size_t size, struct readings *readings)
{
    bool is_json = sign_shows(FORMAT_PYPERF.signs[0], bytes, size);
    if (is_json) {
        json_output_read(&FORMAT_PYPERF, "", bytes, size, readings);
    }
    return is_json;
}

/* `NAME: Mean +- std dev: 842 ns +- 15 ns`. pyperformance has `### NAME ###` above it instead, and
 * `pyperf stats` underlines the name. */
static void read_line(char *line, struct readings *readings)
{
    struct doc *notes = readings_notes(readings);
    char *mark = strstr(line, MEAN_MARK);
    size_t size = strlen(line);
    if (!mark && size > strlen("###  ###") && text_starts(line, "### ") &&
        text_ends(line, " ###")) {
        doc_set_take(notes, "heading",
                     doc_new_text_part(line + strlen("### "), size - strlen("###  ###")));
    } else if (!mark && size > 0 && strspn(line, "-") == size) {
        doc_set(notes, "heading", doc_get(notes, "above"));
    } else if (!mark && size > 0 && size <= RESULTS_MAX_NAME_BYTES) {
        doc_set_text(notes, "above", line);
    }
    if (!mark) {
        return;
    }
    char *rest = mark + strlen(MEAN_MARK);
    *mark = '\0';
    char *name = text_output_trim(line);
    if (text_ends(name, ":")) {
        name[strlen(name) - 1] = '\0';
    }
    const char *word = text_output_word(&rest);
    const char *unit = text_output_word(&rest);
    double mean = 0;
    if (word && text_output_local_number_size(word)) {
        text_output_refuse_number(readings, word, strlen(word));
    }
    if (!unit || !text_output_number(word, &mean)) {
        return;
    }
    readings_begin(
        readings,
        (struct subject){.benchmark = *name ? name : doc_text_or(notes, "heading", UNNAMED)});
    double seconds = unit_factor(unit, "s");
    double bytes = unit_factor(unit, "bytes");
    if (!isnan(seconds)) {
        readings_add(readings, "time", "s", BETTER_LOWER, mean * seconds);
    } else if (!isnan(bytes)) {
        readings_add(readings, "memory", "bytes", BETTER_LOWER, mean * bytes);
    } else {
        readings_add(readings, NULL, text_equal(unit, "+-") ? "" : unit, BETTER_UNSAID, mean);
    }
}

const struct format FORMAT_PYPERF = {
    .name = "pyperf",
    .advice = "run it with `-o pyperf.json` and give --results pyperf.json",
    .signs = {{"\"benchmarks\"", "\"runs\""}, {MEAN_MARK, " +- "}},
    .signs_are_vague = true,
    .read_json = read_json,
    .read_line = read_line,
    .read_whole = read_whole,
    .unread = {"warmups"},
};
