/* Splits the wanted benchmarks over as few runs of the command as the system's limits allow. */
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/format.h"
#include "coordinator/results/names.h"
#include "coordinator/results/results.h"

/* For the filter, and for the list of names. Linux takes 128 KiB in one argument or variable, and
 * cmd.exe 8,191 characters in a variable or a whole command. */
enum {
    BATCH_BYTES = 64 << 10,
    WINDOWS_BATCH_BYTES = 4000,
    QUOTING_BYTES = 3,
    BATCHES_MAX_APART = 256, /* More benchmarks than this share their batches. */
};

struct batcher {
    filter_writer *write_filter;
    size_t limit_bytes;
    bool has_globs; /* Then the names are not known, and the list must ask for all. */
    bool joins;     /* One start takes a pattern for each name. */
    /* Set where a filter may hold only this much of a name. */
    size_t (*family_size)(const char *name);
    struct doc *batches;
};

/* Before 0.13.3, BenchmarkDotNet matches a glob against the method alone. Later versions try that
 * too, so the parameters are left out until the launches have shown a later one. */
static void add_filter(const struct batcher *batcher, const struct wanted *wanted, size_t count,
                       struct buffer *out)
{
    if (!batcher->family_size || count == 0) {
        batcher->write_filter(wanted, count, out);
        return;
    }
    struct wanted *families = memory_array(count, sizeof(*families));
    size_t family_count = 0;
    for (size_t at = 0; at < count; at++) {
        char *name = text_copy_part(wanted[at].name, batcher->family_size(wanted[at].name));
        if (family_count > 0 && text_equal(name, families[family_count - 1].name)) {
            free(name);
        } else {
            families[family_count++] = (struct wanted){name, wanted[at].glob};
        }
    }
    batcher->write_filter(families, family_count, out);
    for (size_t at = 0; at < family_count; at++) {
        free(families[at].name);
    }
    free(families);
}

static void set_filters(const struct batcher *batcher, const struct wanted *wanted, size_t count,
                        struct doc *batch)
{
    struct doc *filters = doc_set_list(batch, "filters");
    struct doc *seen = doc_new_map();
    struct buffer filter = {0};
    for (size_t at = 0; at < count; at++) {
        buffer_truncate(&filter, 0);
        add_filter(batcher, wanted + at, 1, &filter);
        if (!doc_flag(seen, buffer_text(&filter))) {
            doc_set_flag(seen, buffer_text(&filter), true);
            doc_add_text(filters, buffer_text(&filter));
        }
    }
    buffer_clear(&filter);
    doc_free(seen);
}

static void add_batches(struct batcher *batcher, const struct wanted *wanted, size_t count)
{
    struct buffer filter = {0};
    add_filter(batcher, wanted, count, &filter);
    size_t list_bytes = 0;
    for (size_t at = 0; at < count; at++) {
        list_bytes += strlen(wanted[at].name) + QUOTING_BYTES;
    }
    if (count > 1 && (filter.size > batcher->limit_bytes || list_bytes > batcher->limit_bytes)) {
        add_batches(batcher, wanted, count / 2);
        add_batches(batcher, wanted + count / 2, count - count / 2);
    } else {
        struct doc *batch = doc_add_map(batcher->batches);
        struct doc *names = doc_set_list(batch, "benchmarks");
        for (size_t at = 0; at < count && !batcher->has_globs; at++) {
            doc_add_text(names, wanted[at].name);
        }
        doc_set_text(batch, "filter", buffer_text(&filter));
        if (batcher->joins && count > 0) {
            set_filters(batcher, wanted, count, batch);
        }
    }
    buffer_clear(&filter);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct wanted *)left)->name, ((const struct wanted *)right)->name);
}

static void add_families(struct batcher *batcher, const struct format *format,
                         struct wanted *wanted, size_t count)
{
    qsort(wanted, count, sizeof(*wanted), by_name);
    for (size_t start = 0, end = 0; start < count; start = end) {
        size_t size = format->family_size(wanted[start].name);
        while (end < count && format->family_size(wanted[end].name) == size &&
               strncmp(wanted[start].name, wanted[end].name, size) == 0) {
            end++;
        }
        add_batches(batcher, wanted + start, end - start);
    }
}

static bool have_one_filter(const struct batcher *batcher, const struct wanted *one,
                            const struct wanted *other)
{
    struct buffer filters[2] = {0};
    add_filter(batcher, one, 1, &filters[0]);
    add_filter(batcher, other, 1, &filters[1]);
    bool same = text_equal(buffer_text(&filters[0]), buffer_text(&filters[1]));
    buffer_clear(&filters[0]);
    buffer_clear(&filters[1]);
    return same;
}

/* Names that the harness cannot tell apart stay together, or they would all run several times. */
static void add_apart(struct batcher *batcher, const struct format *format, struct wanted *wanted,
                      size_t count)
{
    qsort(wanted, count, sizeof(*wanted), by_name);
    size_t least = (count + BATCHES_MAX_APART - 1) / BATCHES_MAX_APART;
    for (size_t start = 0, end = 0; start < count; start = end) {
        end = start + least < count ? start + least : count;
        while (end < count && have_one_filter(batcher, &wanted[end - 1], &wanted[end])) {
            end++;
        }
        if (format->family_size && !batcher->joins) {
            add_families(batcher, format, wanted + start, end - start);
        } else {
            add_batches(batcher, wanted + start, end - start);
        }
    }
}

static struct wanted *list_wanted(const struct format *format, const struct doc *benchmarks,
                                  size_t *count)
{
    struct wanted *wanted = NULL;
    size_t capacity = 0;
    struct doc *seen = doc_new_map();
    DOC_EACH (item, benchmarks) {
        const char *glob = doc_text(item, "glob");
        const char *text = glob ? glob : doc_text_or(item, "name", doc_as_text(item));
        struct doc *names = names_for_harness(format->name, text ? text : "");
        DOC_EACH (one, names) {
            const char *name = doc_as_text(one);
            if (*name && (glob || !doc_flag(seen, name))) {
                doc_set_flag(seen, name, true);
                *MEMORY_APPEND(wanted, *count, capacity) =
                    (struct wanted){text_copy(name), glob != NULL};
            }
        }
        doc_free(names);
    }
    doc_free(seen);
    return wanted;
}

static bool mentions(const struct doc *command, const char *word)
{
    bool found = doc_as_text(command) && strstr(doc_as_text(command), word);
    DOC_EACH (argument, command) {
        found = found || mentions(argument, word);
    }
    return found;
}

static bool takes_filter(const struct doc *command)
{
    return mentions(command, "{filter}") || mentions(command, "CULPRIT_FILTER");
}

/* A script that is given `{filter}` may read only its first argument, but `--filter` takes all. */
static bool takes_many_filters(const struct doc *command)
{
    bool many = mentions(command, "CULPRIT_FILTERS");
    const char *before = NULL;
    DOC_EACH (argument, command) {
        many |= text_equal(doc_as_text(argument), "{filter}") &&
                (text_equal(before, "--filter") || text_equal(before, "-f"));
        before = doc_as_text(argument);
    }
    return many;
}

bool results_command_selects(const struct doc *recipe)
{
    const struct doc *bench = doc_get(recipe, "bench");
    return takes_filter(bench) || mentions(bench, "{benchmarks}") ||
           mentions(bench, "CULPRIT_BENCHMARKS");
}

static struct doc *new_batches(const struct doc *recipe, const struct doc *benchmarks,
                               const char *os, bool may_join)
{
    /* A meter's one benchmark is the whole command, which has no name for it. */
    const struct format *harness = format_named(doc_text(recipe, "format"));
    const struct format *format = harness ? harness : &FORMAT_LINES;
    size_t count = 0;
    struct wanted *wanted = list_wanted(format, harness ? benchmarks : NULL, &count);

    /* A diagnosis gets the same batches, so its command must take as many patterns. */
    const struct doc *bench = doc_get(recipe, "bench");
    const struct doc *diagnose = doc_get(recipe, "diagnose");
    struct batcher batcher = {
        .write_filter = format->write_filter ? format->write_filter : filter_regex,
        .limit_bytes = text_equal(os, "windows") ? WINDOWS_BATCH_BYTES : BATCH_BYTES,
        .joins = may_join && format->family_size && takes_many_filters(bench) &&
                 (!takes_filter(diagnose) || takes_many_filters(diagnose)),
        .family_size = doc_flag(doc_at(benchmarks, 0), "parameters") ? NULL : format->family_size,
        .batches = doc_new_list()};
    for (size_t at = 0; at < count; at++) {
        batcher.has_globs |= wanted[at].glob;
    }
    if (count > 1 && doc_flag(doc_at(benchmarks, 0), "apart")) {
        add_apart(&batcher, format, wanted, count);
    } else if (count > 1 && format->family_size && takes_filter(bench) && !batcher.joins) {
        add_families(&batcher, format, wanted, count);
    } else {
        add_batches(&batcher, wanted, count);
    }
    for (size_t at = 0; at < count; at++) {
        free(wanted[at].name);
    }
    free(wanted);
    return batcher.batches;
}

struct doc *results_batches(const struct doc *recipe, const struct doc *benchmarks, const char *os)
{
    return new_batches(recipe, benchmarks, os, false);
}

struct doc *results_joined_batches(const struct doc *recipe, const struct doc *benchmarks,
                                   const char *os)
{
    return new_batches(recipe, benchmarks, os, true);
}
