/* Catch2's `BENCHMARK`s, versions 2 and 3, from its XML reporter or its console. */
#include <expat.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/text_output.h"
#include "coordinator/results/units.h"

#define LEVEL " / "
#define FAILURE_MARK "Benchmark failed ("

enum {
    XML_PIECE_BYTES = 4096, /* The first; each further one doubles. */
    NAME_COLUMN_BYTES = 35,
};

/* XML */

struct walk {
    XML_Parser parser;
    struct readings *readings;
    struct buffer place;                        /* The test case and its sections. */
    size_t place_sizes[RESULTS_MAX_JSON_DEPTH]; /* Before each open element. */
    size_t depth;
    bool in_benchmark;
    size_t size; /* Of the document, once its root has ended. */
};

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2) {
        if (text_equal(attributes[0], name)) {
            return attributes[1];
        }
    }
    return "";
}

static void open_element(void *context, const char *tag, const char **attributes)
{
    struct walk *walk = context;
    struct readings *readings = walk->readings;
    if (walk->depth == COUNT_OF(walk->place_sizes)) {
        readings_refuse(readings, "the XML nests deeper than the limit of %zu", walk->depth);
    }
    if (readings_refusal(readings)) {
        XML_StopParser(walk->parser, XML_FALSE);
        return;
    }
    walk->place_sizes[walk->depth++] = walk->place.size;
    if (text_equal(tag, "TestCase") || text_equal(tag, "Section")) {
        buffer_format(&walk->place, "%s%s", walk->place.size ? LEVEL : "",
                      attribute(attributes, "name"));
    } else if (text_equal(tag, "BenchmarkResults")) {
        readings_begin_numbered(readings, attribute(attributes, "name"), buffer_text(&walk->place));
        walk->in_benchmark = true;
    } else if (walk->in_benchmark && text_equal(tag, "mean")) {
        struct doc *value = doc_new_text(attribute(attributes, "value"));
        readings_add(readings, "time", "ns", BETTER_LOWER, readings_number(readings, value, tag));
        doc_free(value);
    } else if (walk->in_benchmark && text_equal(tag, "failed")) {
        readings_fail(readings, "ns", attribute(attributes, "message"));
    }
}

static void close_element(void *context, const char *tag)
{
    struct walk *walk = context;
    if (readings_refusal(walk->readings)) {
        return;
    }
    walk->in_benchmark &= !text_equal(tag, "BenchmarkResults");
    buffer_truncate(&walk->place, walk->place_sizes[--walk->depth]);
    if (walk->depth == 0) {
        walk->size = (size_t)XML_GetCurrentByteIndex(walk->parser) + 1;
        XML_StopParser(walk->parser, XML_FALSE);
    }
}

/* Gives how much was read, 0 on failure. Starting at the root leaves out any DOCTYPE, so there are
 * no entities to expand. */
static size_t read_xml(const char *file, const char *root, const char *end,
                       struct readings *readings)
{
    struct walk walk = {.parser = XML_ParserCreate("UTF-8"), .readings = readings};
    if (!walk.parser) {
        abort();
    }
    XML_SetUserData(walk.parser, &walk);
    XML_SetElementHandler(walk.parser, open_element, close_element);
    /* Expat copies what it is given, and a file may hold many documents. */
    enum XML_Status status = XML_STATUS_OK;
    for (const char *at = root; status == XML_STATUS_OK && at < end;) {
        ptrdiff_t size = at - root + XML_PIECE_BYTES;
        size = size < end - at ? size : end - at;
        status = XML_Parse(walk.parser, at, (int)size, at + size == end);
        at += size;
    }
    if (walk.size == 0) {
        size_t line = XML_GetCurrentLineNumber(walk.parser);
        for (const char *at = file; at < root; at++) {
            line += *at == '\n';
        }
        enum XML_Error code = XML_GetErrorCode(walk.parser);
        if (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN) {
            readings_refuse(readings,
                            "the XML is cut short; did the harness stop before it was done?");
        } else {
            readings_refuse(readings,
                            "line %zu is not XML in UTF-8: %s; if a benchmark prints there too, "
                            "add `--out catch2.xml`, and name it with --results",
                            line, XML_ErrorString(code));
        }
    }
    XML_ParserFree(walk.parser);
    buffer_clear(&walk.place);
    return walk.size;
}

/* The root is `Catch2TestRun`, and in version 2 `Catch`. */
static const char *find_root(const char *at, const char *end)
{
    for (; (at = memmem(at, (size_t)(end - at), "<Catch", strlen("<Catch"))); at++) {
        const char *next = at + strlen("<Catch");
        if (next < end && (*next == '2' || *next == ' ' || *next == '>')) {
            break;
        }
    }
    return at;
}

static bool read_whole(const char *bytes, size_t size, struct readings *readings)
{
    const char *end = bytes + size;
    const char *root = find_root(bytes, end);
    bool is_xml = root != NULL;
    while (root && !readings_refusal(readings)) {
        root = find_root(root + read_xml(bytes, root, end, readings), end);
    }
    return is_xml;
}

/* The console prints the test case and its sections between rules of dashes, then a rule of dots,
 * then a table:
 *
 *     benchmark name     samples     iterations    est run time
 *                        mean        low mean      high mean
 *                        std dev     low std dev   high std dev
 *     ---------------------------------------------------------
 *     a name that is
 *     wrapped                  100           208     7.1968 ms
 *                           344 ns        341 ns        349 ns
 *                            19 ns         11 ns         29 ns
 *
 * Without analysis, the first line has the mean, and the other two are absent. */

/* Cuts the last word off a trimmed line. */
static char *cut_last_word(char *line)
{
    char *space = strrchr(line, ' ');
    char *word = text_copy(space ? space + 1 : line);
    *(space ? space : line) = '\0';
    text_output_trim(line);
    return word;
}

/* Cuts `VALUE UNIT` off the end of a line, and gives it in nanoseconds; NaN if that is not there.
 */
static double cut_time(char *line, struct readings *readings)
{
    char *unit = cut_last_word(line);
    char *word = cut_last_word(line);
    double factor = unit_factor(text_equal(unit, "m") ? "min" : unit, "ns");
    double value = NAN;
    if (!isnan(factor) && *word && text_output_local_number_size(word) == strlen(word)) {
        text_output_refuse_number(readings, word, strlen(word));
    }
    text_output_number(word, &value);
    free(word);
    free(unit);
    return value * factor;
}

static bool cut_count(char *line)
{
    char *word = cut_last_word(line);
    bool is_count = *word && !word[strspn(word, "0123456789")];
    free(word);
    return is_count;
}

/* Catch2 wraps at a space, which is lost, or after punctuation, or else adds a hyphen. */
static void add_to_name(struct doc *notes, const char *piece)
{
    const char *name = doc_text_or(notes, "name", "");
    size_t size = strlen(name);
    if (!*piece || size > RESULTS_MAX_NAME_BYTES) {
        return;
    }
    bool hyphenated = doc_flag(notes, "hyphenated");
    bool joined = size == 0 || strchr("/\\-=.", name[size - 1]) || text_ends(name, "::");
    doc_set_format(notes, "name", "%.*s%s%s", (int)(size - (size && hyphenated)), name,
                   joined ? "" : " ", piece);
    doc_set_flag(notes, "hyphenated",
                 strlen(piece) >= NAME_COLUMN_BYTES && text_ends(piece, "-") &&
                     !strchr(piece, ' '));
}

static void begin_named(struct readings *readings)
{
    struct doc *notes = readings_notes(readings);
    readings_begin_numbered(readings, doc_text_or(notes, "name", ""), doc_text(notes, "place"));
    doc_remove(notes, "name");
}

static void read_row(char *line, struct readings *readings)
{
    struct doc *notes = readings_notes(readings);
    char *failure = strstr(line, FAILURE_MARK);
    if (failure) {
        char *reason = text_copy(failure);
        *failure = '\0';
        add_to_name(notes, text_output_trim(line));
        begin_named(readings);
        readings_fail(readings, "ns", reason);
        free(reason);
        return;
    }
    int64_t rows_left = doc_integer(notes, "rows_left", 0);
    char *rest = text_copy(line);
    double time = cut_time(rest, readings);
    if (rows_left > 0 && !isnan(time)) {
        cut_time(rest, readings);
        double mean = cut_time(rest, readings);
        doc_set_integer(notes, "rows_left", rows_left - 1);
        if (rows_left == 2) {
            add_to_name(notes, rest);
            begin_named(readings);
            readings_add(readings, "time", "ns", BETTER_LOWER, mean);
        }
    } else if (!isnan(time) && cut_count(rest) && cut_count(rest)) {
        add_to_name(notes, rest);
        if (doc_flag(notes, "analysed")) {
            doc_set_integer(notes, "rows_left", 2);
        } else {
            begin_named(readings);
            readings_add(readings, "time", "ns", BETTER_LOWER, time);
        }
    } else if (rows_left == 0) {
        add_to_name(notes, line);
    }
    free(rest);
}

static bool is_rule(const char *line, const char *mark)
{
    return strlen(line) >= NAME_COLUMN_BYTES && !line[strspn(line, mark)];
}

static void read_line(char *line, struct readings *readings)
{
    struct doc *notes = readings_notes(readings);
    const char *lines = doc_text_or(notes, "lines", "");
    if (is_rule(line, "-") || is_rule(line, "=")) {
        /* The rule under a table's heading opens it, and the next one ends it. */
        doc_set_flag(notes, "in_table", doc_flag(notes, "headed"));
        doc_set_text(notes, "block", lines);
        static const char *const ENDED[] = {"headed", "lines", "name", "rows_left"};
        for (size_t at = 0; at < COUNT_OF(ENDED); at++) {
            doc_remove(notes, ENDED[at]);
        }
    } else if (is_rule(line, ".")) {
        doc_set(notes, "place", doc_get(notes, "block"));
    } else if (text_starts(line, "benchmark name ") && strstr(line, " samples ")) {
        doc_set_flag(notes, "headed", true);
        doc_set_flag(notes, "analysed", !text_ends(line, " mean"));
    } else if (*line && doc_flag(notes, "in_table")) {
        read_row(line, readings);
    } else if (*line && strlen(lines) + strlen(line) < RESULTS_MAX_NAME_BYTES / 2) {
        doc_set_format(notes, "lines", "%s%s%s", lines, *lines ? LEVEL : "", line);
    }
}

const struct format FORMAT_CATCH2 = {
    .name = "catch2",
    .advice = "run it with `--reporter xml --out catch2.xml` and give --results catch2.xml",
    .signs = {{"<Catch", "<BenchmarkResults"}, {"benchmark name ", " iterations "}},
    .read_line = read_line,
    .read_whole = read_whole,
    .survives_failures = true,
};
