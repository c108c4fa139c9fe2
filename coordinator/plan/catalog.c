#include "coordinator/plan/catalog.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    NAMES_SHOWN = 8
};

static bool is_glob(const char *pattern)
{
    return strpbrk(pattern, "*?");
}

void catalog_init(struct catalog *catalog, const struct doc *options, bool compares, bool metered)
{
    *catalog = (struct catalog){
        .benchmarks = doc_new_list(),
        .options = options,
        .limit = compares ? CATALOG_MAX_COMPARED : CATALOG_MAX_SEARCHED,
        .every_metric = compares,
        .metered = metered,
        .globs = doc_new_list(),
        .passed_names = doc_new_map(),
        .passed_metrics = doc_new_map(),
    };
    DOC_EACH (item, doc_get(options, "benchmarks")) {
        const char *pattern = doc_as_text(item);
        if (pattern) {
            table_put(&catalog->asked, pattern, item);
        }
        if (pattern && is_glob(pattern)) {
            doc_add(catalog->globs, item);
        }
    }
}

void catalog_clear(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        free(catalog->series[i].metric);
        free(catalog->series[i].unit);
    }
    free(catalog->series);
    doc_free(catalog->benchmarks);
    doc_free(catalog->globs);
    doc_free(catalog->passed_names);
    doc_free(catalog->passed_metrics);
    table_clear(&catalog->numbers, NULL);
    table_clear(&catalog->indexes, NULL);
    table_clear(&catalog->asked, NULL);
    *catalog = (struct catalog){0};
}

static bool any_matches(const struct doc *globs, const char *text)
{
    DOC_EACH (glob, globs) {
        if (doc_as_text(glob) && text_glob(doc_as_text(glob), text)) {
            return true;
        }
    }
    return false;
}

static bool select_entry(struct catalog *catalog, const char *name, const char *metric, bool main)
{
    if (doc_get(catalog->passed_names, name)) {
        return false;
    }
    if (!catalog->metered && catalog->asked.count > 0 && !table_get(&catalog->asked, name) &&
        !any_matches(catalog->globs, name)) {
        doc_set_flag(catalog->passed_names, name, true);
        return false;
    }
    const struct doc *metrics = doc_get(catalog->options, "metrics");
    if (doc_count(metrics) > 0 ? any_matches(metrics, metric) : main || catalog->every_metric) {
        return true;
    }
    doc_set_flag(catalog->passed_metrics, metric, true);
    return false;
}

static void add_series(struct catalog *catalog, const char *name, const char *metric,
                       const struct doc *entry)
{
    size_t number = doc_count(catalog->benchmarks);
    if (!table_get_index(&catalog->numbers, name, &number)) {
        table_put_index(&catalog->numbers, name, number);
        doc_add_text(catalog->benchmarks, name);
    }
    *MEMORY_APPEND(catalog->series, catalog->count, catalog->capacity) = (struct series){
        .name = doc_as_text(doc_at(catalog->benchmarks, number)),
        .benchmark = number,
        .metric = text_copy(metric),
        .unit = text_copy(doc_text_or(entry, "unit", "")),
        .higher_is_better = doc_text_is(entry, "better", "higher"),
        .main = doc_flag(entry, "main"),
    };
}

bool catalog_find(struct catalog *catalog, const struct doc *entry, bool may_add, size_t *index)
{
    const char *name = doc_text_or(entry, "benchmark", "");
    const char *metric = doc_text_or(entry, "metric", "");
    char *key = text_format("%s\n%s", metric, name);
    bool found = table_get_index(&catalog->indexes, key, index);
    bool joins = !found && may_add && select_entry(catalog, name, metric, doc_flag(entry, "main"));
    catalog->overflowed |= joins && catalog->count == catalog->limit;
    if (joins && !catalog->overflowed) {
        *index = catalog->count;
        table_put_index(&catalog->indexes, key, *index);
        add_series(catalog, name, metric, entry);
        found = true;
    }
    free(key);
    return found;
}

static struct doc *wanted_by_options(const struct catalog *catalog)
{
    struct doc *wanted = doc_new_list();
    DOC_EACH (item, doc_get(catalog->options, "benchmarks")) {
        if (doc_as_text(item) && is_glob(doc_as_text(item))) {
            doc_set(doc_add_map(wanted), "glob", item);
        } else {
            doc_add(wanted, item);
        }
    }
    return wanted;
}

struct doc *catalog_wanted(const struct catalog *catalog, const size_t *benchmarks, size_t count,
                           bool settled)
{
    if (catalog->metered || !settled) {
        return wanted_by_options(catalog);
    }
    size_t total = doc_count(catalog->benchmarks);
    bool *chosen = memory_array(total + 1, sizeof *chosen);
    for (size_t i = 0; i < count; i++) {
        chosen[benchmarks[i]] = true;
    }
    struct doc *names = doc_new_list();
    DOC_EACH (name, catalog->benchmarks) {
        if (count == 0 || chosen[name_index]) {
            doc_add(names, name);
        }
    }
    free(chosen);
    if (doc_count(names) == total && catalog->asked.count == 0) {
        doc_free(names);
        return doc_new_list();
    }
    return names;
}

const char *catalog_name(const struct catalog *catalog, const struct series *series)
{
    return catalog->metered ? "the benchmark" : series->name;
}

static bool has_matched(const struct catalog *catalog, const char *pattern)
{
    size_t number = 0;
    if (table_get_index(&catalog->numbers, pattern, &number)) {
        return true;
    }
    for (size_t i = 0; is_glob(pattern) && i < catalog->count; i++) {
        if (text_glob(pattern, catalog->series[i].name)) {
            return true;
        }
    }
    return false;
}

/* An alert that does not know whether a benchmark has parameters asks for both NAME and NAME(*.
 * One of the two is enough, and only the first is reported. */
static bool is_accounted_for(const struct catalog *catalog, const char *pattern)
{
    static const char ANY_PARAMETERS[] = "(*";
    bool second = text_ends(pattern, ANY_PARAMETERS);
    char *twin = second ? text_copy_part(pattern, strlen(pattern) - strlen(ANY_PARAMETERS))
                        : text_format("%s%s", pattern, ANY_PARAMETERS);
    bool by_twin = table_get(&catalog->asked, twin) && (second || has_matched(catalog, twin));
    free(twin);
    return by_twin || has_matched(catalog, pattern);
}

struct doc *catalog_unmatched(const struct catalog *catalog)
{
    struct doc *unmatched = doc_new_list();
    DOC_EACH (item, doc_get(catalog->options, "benchmarks")) {
        if (!catalog->metered && doc_as_text(item) &&
            !is_accounted_for(catalog, doc_as_text(item))) {
            doc_add(unmatched, item);
        }
    }
    return unmatched;
}

/* `offered` is a map with the choices as its keys. */
static char *explain_choice(const char *what, const struct doc *asked, const struct doc *offered)
{
    const char *first = doc_as_text(doc_at(asked, 0));
    first = first ? first : "";
    struct buffer text = {0};
    buffer_format(&text, "no %s matches '%s'%s", what, first,
                  doc_count(asked) > 1 ? " or the others asked for" : "");
    const char **names = memory_array(doc_count(offered) + 1, sizeof *names);
    size_t count = 0;
    DOC_EACH_MEMBER (member, offered) {
        names[count++] = member.key;
    }
    for (size_t i = 0; i < count && i < NAMES_SHOWN; i++) {
        buffer_format(&text, "%s'%s'", i ? ", " : "; the launches gave ", names[i]);
    }
    if (count > NAMES_SHOWN) {
        buffer_format(&text, " and %zu more", count - NAMES_SHOWN);
    }
    const char *meant = text_suggest(first, names, count);
    if (meant) {
        buffer_format(&text, "; did you mean '%s'?", meant);
    } else {
        buffer_format(&text, "; --check without --%s lists them all", what);
    }
    free(names);
    return buffer_release(&text);
}

char *catalog_explain_empty(const struct catalog *catalog)
{
    const struct doc *metrics = doc_get(catalog->options, "metrics");
    if (doc_count(metrics) > 0 && doc_count(catalog->passed_metrics) > 0) {
        return explain_choice("metric", metrics, catalog->passed_metrics);
    }
    if (catalog->asked.count > 0) {
        return explain_choice("benchmark", doc_get(catalog->options, "benchmarks"),
                              catalog->passed_names);
    }
    return text_copy("the launches gave no value; `culprit read` shows what is understood of "
                     "the benchmark's output");
}
