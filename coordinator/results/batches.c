/* Splits the wanted benchmarks over as few runs of the command as the system's limits allow. */
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/format.h"
#include "coordinator/results/results.h"

/* For the filter, and for the list of names. Linux takes 128 KiB in one argument or variable, and
 * cmd.exe 8,191 characters in a variable or a whole command. */
enum {
    BATCH_BYTES = 64 << 10,
    WINDOWS_BATCH_BYTES = 4000,
    QUOTING_BYTES = 3
};

struct batcher {
    filter_writer *write_filter;
    size_t limit_bytes;
    bool has_globs; /* Then the names are not known, and the list must ask for all. */
    struct doc *batches;
};

static void add_batches(struct batcher *batcher, const struct wanted *wanted, size_t count)
{
    struct buffer filter = {0};
    batcher->write_filter(wanted, count, &filter);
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

/* All of a name's variants run together, so they keep the names that tell them apart. */
static char *harness_name(const struct format *format, const char *name)
{
    size_t size = strlen(name);
    for (size_t at = size; format->has_variants && at > 2 && name[size - 1] == ']'; at--) {
        if (name[at - 2] == ' ' && name[at - 1] == '[') {
            size = at - 2;
        }
    }
    return text_copy_part(name, size);
}

static struct wanted *list_wanted(const struct format *format, const struct doc *benchmarks,
                                  size_t *count)
{
    struct wanted *wanted = memory_array(doc_count(benchmarks) + 1, sizeof(*wanted));
    struct doc *seen = doc_new_map();
    DOC_EACH (item, benchmarks) {
        const char *glob = doc_text(item, "glob");
        const char *text = glob ? glob : doc_as_text(item);
        char *name = harness_name(format, text ? text : "");
        if (!*name || (!glob && doc_flag(seen, name))) {
            free(name);
            continue;
        }
        doc_set_flag(seen, name, true);
        wanted[(*count)++] = (struct wanted){name, glob != NULL};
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

struct doc *results_batches(const struct doc *recipe, const struct doc *benchmarks, const char *os)
{
    /* A meter's one benchmark is the whole command, which has no name for it. */
    const struct format *harness = format_named(doc_text(recipe, "format"));
    const struct format *format = harness ? harness : &FORMAT_LINES;
    size_t count = 0;
    struct wanted *wanted = list_wanted(format, harness ? benchmarks : NULL, &count);

    struct batcher batcher = {
        .write_filter = format->write_filter ? format->write_filter : filter_regex,
        .limit_bytes = text_equal(os, "windows") ? WINDOWS_BATCH_BYTES : BATCH_BYTES,
        .batches = doc_new_list()};
    for (size_t at = 0; at < count; at++) {
        batcher.has_globs |= wanted[at].glob;
    }
    const struct doc *bench = doc_get(recipe, "bench");
    bool filters = mentions(bench, "{filter}") || mentions(bench, "CULPRIT_FILTER");
    if (count > 1 && format->family_size && filters) {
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
