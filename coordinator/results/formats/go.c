/* The output of `go test -bench`: https://go.dev/design/14313-benchmark-format */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/text_output.h"

/* Where the `-8` of GOMAXPROCS starts; the end if there is none. */
static size_t suffix_start(const char *name)
{
    const char *dash = strrchr(name, '-');
    bool numbered = dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789")];
    return numbered ? (size_t)(dash - name) : strlen(name);
}

static struct doc *note_map(struct readings *readings, const char *key)
{
    struct doc *notes = readings_notes(readings);
    return doc_get(notes, key) ? doc_get(notes, key) : doc_set_map(notes, key);
}

static void note_key(struct readings *readings, const char *map, const char *key, size_t size)
{
    struct doc *keys = note_map(readings, map);
    if (doc_count(keys) < RESULTS_MAX_ROWS && size <= RESULTS_MAX_NAME_BYTES) {
        char *text = text_copy_part(key, size);
        doc_set_flag(keys, text, true);
        free(text);
    }
}

/* Go ends a name in `-8` for eight CPUs, and in nothing for one, so the end of `Hash/sha-256` may
 * be its own. The other names tell, and this collects what they say before any is read. */
static void survey_line(char *line, struct readings *readings)
{
    const char *name = text_starts(line, "Benchmark") ? text_output_word(&line) : NULL;
    const char *iterations = name ? text_output_word(&line) : NULL;
    if (!iterations || iterations[strspn(iterations, "0123456789")] || !text_output_word(&line)) {
        return;
    }
    const char *suffix = name + suffix_start(name);
    note_key(readings, "endings", suffix, strlen(suffix));
    if (*suffix) {
        note_key(readings, "stems", name, (size_t)(suffix - name));
    }
    /* A function's name has no dash. */
    if (!strchr(name, '/')) {
        note_key(readings, "cpus", suffix, strlen(suffix));
    }
}

static bool survey(const char *bytes, size_t size, struct readings *readings)
{
    /* A launch that runs only `sha-256` has no other names, but an earlier one had. */
    struct doc *notes = readings_notes(readings);
    DOC_EACH (wanted, doc_get(notes, "wanted")) {
        const char *name = doc_as_text(wanted);
        if (name) {
            note_key(readings, "stems", name, strcspn(name, " "));
        }
    }
    doc_remove(notes, "wanted");
    text_output_read(survey_line, bytes, size, readings);
    return false;
}

static bool ends_in_cpus(struct readings *readings, const char *printed, const char *suffix)
{
    if (!strchr(printed, '/')) {
        return true;
    }
    const struct doc *endings = note_map(readings, "endings");
    bool shared = doc_count(endings) == (doc_get(endings, suffix) ? 1 : 0);
    return !doc_get(note_map(readings, "stems"), printed) && !text_equal(suffix, "-1") &&
           !text_starts(suffix, "-0") && (shared || doc_get(note_map(readings, "cpus"), suffix));
}

static void begin(struct readings *readings, const char *printed)
{
    size_t size = suffix_start(printed);
    size = ends_in_cpus(readings, printed, printed + size) ? size : strlen(printed);
    char *name = text_copy_part(printed, size);
    const struct doc *notes = readings_notes(readings);
    readings_begin(readings, (struct subject){.benchmark = name,
                                              .suffix = printed + size,
                                              .variant = doc_text(notes, "package")});
    free(name);
}

static enum better better_of(struct readings *readings, const char *unit)
{
    const char *declared = doc_text(doc_get(readings_notes(readings), "better"), unit);
    if (declared) {
        return text_equal(declared, "higher") ? BETTER_HIGHER : BETTER_LOWER;
    }
    if (text_equal(unit, "B/op") || text_equal(unit, "allocs/op")) {
        return BETTER_LOWER;
    }
    return text_equal(unit, "MB/s") ? BETTER_HIGHER : BETTER_UNSAID;
}

/* `Unit hits/op better=higher` */
static void read_unit(char *rest, struct readings *readings)
{
    struct doc *units = note_map(readings, "better");
    const char *unit = text_output_word(&rest);
    for (const char *word = NULL; (word = text_output_word(&rest));) {
        if (text_starts(word, "better=") && doc_count(units) < RESULTS_MAX_ROWS) {
            doc_set_text(units, unit, word + strlen("better="));
        }
    }
}

/* Reads `ITERATIONS VALUE UNIT ...`. False if that is not what `rest` holds. */
static bool read_values(const char *name, char *rest, struct readings *readings)
{
    const char *iterations = text_output_word(&rest);
    if (!iterations || iterations[strspn(iterations, "0123456789")]) {
        return false;
    }
    bool begun = false;
    for (const char *word = NULL; (word = text_output_word(&rest));) {
        const char *unit = text_output_word(&rest);
        double value = 0;
        if (unit && text_output_local_number_size(word) == strlen(word)) {
            text_output_refuse_number(readings, word, strlen(word));
        }
        if (!unit || !text_output_number(word, &value) || isdigit((unsigned char)*unit)) {
            break;
        }
        if (!begun) {
            begin(readings, name);
            begun = true;
        }
        if (text_equal(unit, "ns/op") || text_equal(unit, "sec/op")) {
            readings_add(readings, "time", *unit == 'n' ? "ns" : "s", BETTER_LOWER, value);
        } else {
            readings_add(readings, unit, unit, better_of(readings, unit), value);
        }
    }
    return begun;
}

static void read_line(char *line, struct readings *readings)
{
    struct doc *notes = readings_notes(readings);
    char *failure = strstr(line, "--- FAIL: Benchmark");
    if (failure) {
        failure += strlen("--- FAIL: ");
        begin(readings, text_output_word(&failure));
        readings_fail(readings, "ns", "the benchmark failed");
        doc_remove(notes, "unfinished");
    } else if (text_starts(line, "pkg:")) {
        doc_set_text(notes, "package", text_output_trim(line + strlen("pkg:")));
    } else if (text_starts(line, "Unit ")) {
        read_unit(line + strlen("Unit "), readings);
    } else if (text_starts(line, "Benchmark") && !text_starts(line, "Benchmark ")) {
        const char *name = text_output_word(&line);
        doc_set_text(notes, "unfinished", read_values(name, line, readings) ? NULL : name);
    } else if (doc_text(notes, "unfinished") && strstr(line, " ns/op") &&
               read_values(doc_text(notes, "unfinished"), line, readings)) {
        /* What a benchmark prints comes between its name and its values. */
        doc_remove(notes, "unfinished");
    }
}

/* Go splits a pattern at `|` (since 1.18) and then at `/`, and matches level by level. */
static void add_levels(const struct wanted *wanted, struct buffer *out)
{
    /* A wildcard may span levels. And a last `-8` may be GOMAXPROCS or part of the name. */
    const char *name = wanted->name;
    size_t size = wanted->glob ? strcspn(name, "*?") : strlen(name);
    bool open = name[size] != '\0';
    size = size < suffix_start(name) ? size : suffix_start(name);
    buffer_add_char(out, '^');
    for (size_t at = 0; at < size; at++) {
        if (name[at] == '/') {
            buffer_add_text(out, "$/^");
        } else if (name[at] == ']') {
            buffer_add_text(out, "\\]");
        } else {
            filter_add_escaped(out, name + at, 1, false);
        }
    }
    buffer_add_text(out, open ? "" : memchr(name, '/', size) ? "(-[0-9]+)?$" : "$");
}

static void write_filter(const struct wanted *wanted, size_t count, struct buffer *out)
{
    buffer_add_text(out, count ? "" : ".");
    for (size_t at = 0; at < count; at++) {
        buffer_add_text(out, at ? "|" : "");
        add_levels(&wanted[at], out);
    }
}

const struct format FORMAT_GO = {
    .name = "go",
    .advice = "run `go test -run '^$' -bench .`, without -json",
    .signs = {{"Benchmark", " ns/op"}, {"goos: ", "goarch: "}},
    .read_line = read_line,
    .read_whole = survey,
    .has_variants = true,
    .survives_failures = true,
    .write_filter = write_filter,
};
