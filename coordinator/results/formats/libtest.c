/* Rust's `#[bench]`, and the harnesses that print like it:
 * `test NAME ... bench: 1,234.50 ns/iter (+/- 56) = 78 MB/s` */
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/results/text_output.h"
#include "coordinator/results/units.h"

static void read_values(const char *name, char *rest, struct readings *readings)
{
    char *throughput = strstr(rest, " = ");
    double value = 0;
    bool has_value = text_output_grouped_number(text_output_word(&rest), &value, readings);
    const char *unit = text_output_word(&rest);
    if (!has_value || !unit) {
        return;
    }
    /* Each test program of a package has names of its own. */
    readings_begin_numbered(readings, name, NULL);
    readings_add(readings, NULL, text_equal(unit, "ns/iter") ? "ns" : unit,
                 unit_is_rate(unit) ? BETTER_HIGHER : BETTER_LOWER, value);
    rest = throughput ? throughput + strlen(" = ") : NULL;
    if (rest && text_output_grouped_number(text_output_word(&rest), &value, readings) &&
        (unit = text_output_word(&rest))) {
        readings_add(readings, NULL, unit, BETTER_HIGHER, value);
    }
}

static void read_line(char *line, struct readings *readings)
{
    struct doc *notes = readings_notes(readings);
    char *dots = text_starts(line, "test ") ? strstr(line + strlen("test"), " ...") : NULL;
    if (dots) {
        *dots = '\0';
        doc_set_text(notes, "unfinished", text_output_trim(line + strlen("test")));
        line = text_output_trim(dots + strlen(" ..."));
    }
    /* What a benchmark prints comes between its name and its outcome. */
    const char *name = doc_text(notes, "unfinished");
    if (name && text_starts(line, "bench:")) {
        read_values(name, line + strlen("bench:"), readings);
        doc_remove(notes, "unfinished");
    } else if (name && text_equal(line, "FAILED")) {
        readings_begin_numbered(readings, name, NULL);
        readings_fail(readings, "ns", "the benchmark failed");
        doc_remove(notes, "unfinished");
    } else if (text_starts(line, "ignored") || text_equal(line, "ok")) {
        doc_remove(notes, "unfinished");
    }
}

/* libtest looks for a piece of text; Criterion, printing like it, takes a regular expression. What
 * the names begin with, up to the first character that those would read differently, suits both. */
static void write_filter(const struct wanted *wanted, size_t count, struct buffer *out)
{
    const char *first = count ? wanted[0].name : "";
    size_t shared = filter_shared_size(wanted, count);
    size_t plain = strcspn(first, "[\\()*+?{|^$");
    buffer_add(out, first, shared < plain ? shared : plain);
}

const struct format FORMAT_LIBTEST = {
    .name = "libtest",
    .advice = "run `cargo bench`, which prints `test NAME ... bench: 123 ns/iter`",
    .signs = {{"test ", " ... bench: "}},
    .read_line = read_line,
    .has_variants = true,
    .survives_failures = true,
    .write_filter = write_filter,
};
