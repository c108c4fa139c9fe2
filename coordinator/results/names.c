#include "coordinator/results/names.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/format.h"

static const struct spelling {
    const char *format;
    const char *parameters; /* The text that opens a name's parameters. */
    bool unordered;         /* They are `k = v, ...`, in any order. */
    bool cpu_count;         /* A name may end in `-8`. */
    bool aggregates;        /* Repetitions are summed up in rows such as `NAME_mean`. */
    bool programs;          /* ` [PROGRAM]` may be ours, though the harness's names may end so. */
} SPELLINGS[] = {
    {"benchmarkdotnet", .parameters = "("},
    {"perflab", .parameters = "("},
    {"jmh", .parameters = " (", .unordered = true},
    {"pytest-benchmark", .parameters = "["},
    {"go", .cpu_count = true},
    {"google-benchmark", .aggregates = true, .programs = true},
    {"criterion", .programs = true},
    {"catch2", .programs = true},
    {"benchmarkjs", .programs = true},
};

static const struct {
    const char *ending;
    bool spread;
} AGGREGATES[] = {{"_mean", false}, {"_median", false}, {"_stddev", true}, {"_cv", true}};

static struct spelling spelling_of(const char *format)
{
    for (size_t at = 0; at < COUNT_OF(SPELLINGS); at++) {
        if (text_equal(format, SPELLINGS[at].format)) {
            return SPELLINGS[at];
        }
    }
    return (struct spelling){0};
}

static bool adds_variants(const char *format)
{
    return format_named(format) && format_named(format)->has_variants;
}

/* Of the first `size` bytes, how many stand before a last ` [...]`; all if there is none. */
static size_t size_before_variant(const char *name, size_t size)
{
    size_t depth = 0;
    for (size_t at = size; at > 2 && name[size - 1] == ']'; at--) {
        depth += name[at - 1] == ']';
        if (name[at - 1] == '[' && --depth == 0) {
            return name[at - 2] == ' ' ? at - 2 : size;
        }
    }
    return size;
}

static size_t size_before_variants(const char *name)
{
    size_t size = strlen(name);
    while (size_before_variant(name, size) < size) {
        size = size_before_variant(name, size);
    }
    return size;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* A value that holds a comma is cut up too, but alike in every order of the keys. */
static char *with_sorted_parameters(const char *name)
{
    const char *open = strstr(name, " (");
    const char *end = name + size_before_variants(name);
    if (!open || end <= open || end[-1] != ')') {
        return text_copy(name);
    }
    open += strlen(" (");
    char *inner = text_copy_part(open, (size_t)(end - 1 - open));
    char **parts = memory_array(strlen(inner) / 2 + 1, sizeof *parts);
    size_t count = 0;
    for (char *at = inner; at;) {
        parts[count++] = at;
        at = strstr(at, ", ");
        if (at) {
            *at = '\0';
            at += strlen(", ");
        }
    }
    qsort(parts, count, sizeof *parts, by_text);
    struct buffer out = {0};
    buffer_add(&out, name, (size_t)(open - name));
    for (size_t at = 0; at < count; at++) {
        buffer_format(&out, "%s%s", at ? ", " : "", parts[at]);
    }
    buffer_add_text(&out, end - 1);
    free(parts);
    free(inner);
    return buffer_release(&out);
}

static char *key_of(struct spelling spelling, const char *name)
{
    return spelling.unordered ? with_sorted_parameters(name) : text_copy(name);
}

struct doc *names_of_result(const char *format, const char *name)
{
    struct spelling spelling = spelling_of(format);
    struct doc *keys = doc_new_list();
    char *key = key_of(spelling, name);
    size_t size = strlen(key);
    doc_add_text(keys, key);
    while ((spelling.programs || adds_variants(format)) && size_before_variant(key, size) < size) {
        size = size_before_variant(key, size);
        key[size] = '\0';
        doc_add_text(keys, key);
    }
    const char *rest = spelling.parameters ? strstr(key, spelling.parameters) : NULL;
    const char *dash = spelling.cpu_count ? strrchr(key, '-') : NULL;
    if (dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789")]) {
        rest = dash;
    }
    if (rest && rest > key) {
        doc_add_take(keys, doc_new_text_part(key, (size_t)(rest - key)));
    }
    free(key);
    return keys;
}

/* The row of AGGREGATES that the name ends in, or -1. */
static int aggregate_of(const char *format, const char *name)
{
    for (int at = 0; spelling_of(format).aggregates && at < (int)COUNT_OF(AGGREGATES); at++) {
        if (text_ends(name, AGGREGATES[at].ending) && !text_equal(name, AGGREGATES[at].ending)) {
            return at;
        }
    }
    return -1;
}

/* The row may as well be a benchmark whose own name ends so, and so both names count. */
static void add_aggregated(const char *format, const char *name, struct doc *names)
{
    int at = aggregate_of(format, name);
    if (at >= 0) {
        doc_add_take(names, doc_new_text_part(name, strlen(name) - strlen(AGGREGATES[at].ending)));
    }
}

struct doc *names_of_request(const char *format, const char *name)
{
    struct doc *keys = doc_new_list();
    char *key = key_of(spelling_of(format), name);
    doc_add_text(keys, key);
    add_aggregated(format, key, keys);
    free(key);
    return keys;
}

bool names_may_select(const char *pattern, const char *row)
{
    bool selects = text_glob(pattern, row);
    for (size_t at = 0; !selects && at < COUNT_OF(SPELLINGS); at++) {
        struct doc *keys = names_of_result(SPELLINGS[at].format, row);
        add_aggregated(SPELLINGS[at].format, row, keys);
        DOC_EACH (key, keys) {
            selects = selects || text_glob(pattern, doc_as_text(key));
        }
        doc_free(keys);
    }
    return selects;
}

bool names_is_spread(const char *format, const char *name)
{
    int at = aggregate_of(format, name);
    return at >= 0 && AGGREGATES[at].spread;
}

bool names_fits_variant(const char *format, const char *name, const char *variant)
{
    const char *variants = name + size_before_variants(name);
    char *wanted = text_format(" [%s]", variant);
    bool fits = !adds_variants(format) || !*variants || strstr(variants, wanted);
    free(wanted);
    return fits;
}

/* All of a name's variants run together, so they keep the names that tell them apart. */
struct doc *names_for_harness(const char *format, const char *name)
{
    struct doc *names = doc_new_list();
    size_t size = adds_variants(format) ? size_before_variants(name) : strlen(name);
    doc_add_take(names, doc_new_text_part(name, size));
    add_aggregated(format, name, names);
    return names;
}
