/* Criterion.rs: its folder `target/criterion`, or what it prints. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/text_output.h"
#include "coordinator/results/units.h"

#define TIME_MARK "time:   ["
#define CUT_MARK "..."

/* Beside `new` lie earlier runs: `base`, `change`, and baselines that were saved by name. */
static bool wants_file(const char *path)
{
    return text_ends(path, "/new/benchmark.json") || text_ends(path, "/new/estimates.json");
}

/* The name is in one file of a folder and the time in another. They may come in either order. */
static void read_json(const struct doc *file, const char *path, struct readings *readings)
{
    const char *name = doc_text(file, "full_id");
    const struct doc *mean = doc_get(doc_get(file, "mean"), "point_estimate");
    if (!name && !mean) {
        return;
    }
    const char *slash = strrchr(path, '/');
    char *folder = text_format("%.*s/", slash ? (int)(slash - path) : 0, path);
    struct doc *notes = readings_notes(readings);
    struct doc *halves =
        doc_get(notes, folder) ? doc_get(notes, folder) : doc_set_map(notes, folder);
    doc_set(halves, name ? "about" : "mean", name ? file : mean);
    if (doc_count(halves) == 2) {
        /* Each package of a workspace may have a folder of its own, with the same names in it. */
        const struct doc *about = doc_get(halves, "about");
        char *inner = text_format("/%s/new/", doc_text_or(about, "directory_name", ""));
        char *root =
            text_copy_part(folder, strlen(folder) - (text_ends(folder, inner) ? strlen(inner) : 0));
        readings_begin_numbered(readings, doc_text(about, "full_id"), root);
        free(root);
        free(inner);
        readings_add(readings, "time", "ns", BETTER_LOWER,
                     readings_member(readings, halves, "mean"));
        doc_remove(notes, folder);
    }
    free(folder);
}

/* Cargo prints `Running benches/parse.rs (target/release/deps/parse-HASH)`. */
static void note_program(const char *line, struct doc *notes)
{
    const char *deps = text_starts(line, "Running ") ? strstr(line, "deps") : NULL;
    const char *dash = deps ? strrchr(deps, '-') : NULL;
    const char *start = dash;
    while (start && start > deps && !strchr("/\\", start[-1])) {
        start--;
    }
    if (dash) {
        doc_set_take(notes, "program", doc_new_text_part(start, (size_t)(dash - start)));
    }
}

/* `NAME  time:   [LOW UNIT ESTIMATE UNIT HIGH UNIT]`; a long name stands on the line above. */
static void read_line(char *line, struct readings *readings)
{
    struct doc *notes = readings_notes(readings);
    char *mark = strstr(line, TIME_MARK);
    if (!mark) {
        note_program(line, notes);
        doc_set_text(notes, "above", strlen(line) <= RESULTS_MAX_NAME_BYTES ? line : NULL);
        return;
    }
    char *rest = mark + strlen(TIME_MARK);
    *mark = '\0';
    const char *name = mark > line ? text_output_trim(line) : doc_text(notes, "above");
    const char *words[4];
    for (size_t at = 0; at < COUNT_OF(words); at++) {
        words[at] = text_output_word(&rest);
    }
    if (words[3] && text_output_local_number_size(words[2]) == strlen(words[2])) {
        text_output_refuse_number(readings, words[2], strlen(words[2]));
    }
    /* The change since the last run has the same shape, in percents. */
    double estimate = 0;
    if (name && words[3] && text_output_number(words[2], &estimate)) {
        bool timed = unit_is_time(words[3]);
        /* One program cannot use a name twice. */
        readings_begin_numbered(readings, name, doc_text(notes, "program"));
        readings_add(readings, NULL, timed ? "ns" : words[3], BETTER_LOWER,
                     estimate * (timed ? unit_factor(words[3], "ns") : 1));
    }
    doc_remove(notes, "above");
}

/* It prints only the first 100 characters of a name. */
static void write_filter(const struct wanted *wanted, size_t count, struct buffer *out)
{
    struct wanted *widened = memory_array(count + 1, sizeof(*widened));
    for (size_t at = 0; at < count; at++) {
        const char *name = wanted[at].name;
        size_t size = format_size_without_variant(name);
        size_t mark = strlen(CUT_MARK);
        bool cut = size >= mark && strncmp(name + size - mark, CUT_MARK, mark) == 0;
        widened[at] = wanted[at];
        widened[at].name = cut ? text_format("%.*s*", (int)(size - mark), name) : text_copy(name);
        widened[at].glob |= cut;
    }
    format_filter_with_variants(widened, count, out);
    for (size_t at = 0; at < count; at++) {
        free(widened[at].name);
    }
    free(widened);
}

const struct format FORMAT_CRITERION = {
    .name = "criterion",
    .advice = "let it print its times, or name its whole folder, target/criterion",
    .signs = {{"\"point_estimate\"", "\"confidence_interval\""},
              {"\"full_id\"", "\"group_id\""},
              {TIME_MARK, "s]"}},
    .read_json = read_json,
    .read_line = read_line,
    .wants_file = wants_file,
    .write_filter = write_filter,
};
