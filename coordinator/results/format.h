/* What a format is made of. To add one, write a file in formats/, and list it here and in
 * format.c. */
#ifndef COORDINATOR_RESULTS_FORMAT_H
#define COORDINATOR_RESULTS_FORMAT_H

#include "coordinator/results/filter.h"
#include "coordinator/results/readings.h"

enum {
    FORMAT_MAX_SIGNS = 4,
    FORMAT_MAX_UNREAD = 6
};

/* Two pieces of text that together give a harness away, even in output that is cut short. */
struct sign {
    const char *first;
    const char *second;
};

typedef void line_reader(char *line, struct readings *readings);

struct format {
    const char *name;
    const char *advice; /* How to get output that can be read. */
    struct sign signs[FORMAT_MAX_SIGNS];
    bool signs_are_vague; /* Any program might print them, so the output must also read. */

    /* A format reads JSON documents or lines; with both, `.json` files are the documents. Either
     * passes over what is not its own. A line is trimmed, has no colours, and may be changed. */
    void (*read_json)(const struct doc *document, const char *path, struct readings *readings);
    line_reader *read_line;
    /* Sees each file before those two do. True if it has read the file, which they then do not. */
    bool (*read_whole)(const char *bytes, size_t size, struct readings *readings);
    bool (*wants_file)(const char *path);  /* Among several files. Default: any with a sign. */
    const char *unread[FORMAT_MAX_UNREAD]; /* Bulky JSON members, dropped before parsing. */

    bool survives_failures;      /* See results_format_survives_failures. */
    bool has_variants;           /* Each ` [...]` that ends a name is ours, not the harness's. */
    filter_writer *write_filter; /* Default: filter_regex. */
    /* Where one filter cannot select unrelated names: how much of a name must be shared. */
    size_t (*family_size)(const char *name);
};

extern const struct format FORMAT_BENCHMARKDOTNET, FORMAT_PERFLAB, FORMAT_JMH,
    FORMAT_GOOGLE_BENCHMARK, FORMAT_GO, FORMAT_HYPERFINE, FORMAT_PYTEST_BENCHMARK, FORMAT_CRITERION,
    FORMAT_LIBTEST, FORMAT_LIT, FORMAT_PYPERF, FORMAT_VITEST, FORMAT_BENCHMARKJS, FORMAT_CATCH2,
    FORMAT_CUSTOM_JSON, FORMAT_LINES, FORMAT_PATTERN;

/* NULL for a meter, or a name that is not known. */
const struct format *format_named(const char *name);

bool sign_shows(struct sign sign, const char *bytes, size_t size);
bool format_shows_signs(const struct format *format, const char *bytes, size_t size);

/* filter_regex, for a harness whose own names may end in ` [...]` as our variants do: such a name
 * is asked for both with that ending and without it. */
filter_writer format_filter_with_variants;

/* How much of a name comes before its last ` [...]`. */
size_t format_size_without_variant(const char *name);

/* NULL past the last. */
const struct format *format_at(size_t index);

#endif
