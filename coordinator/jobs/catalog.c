#include "coordinator/jobs/catalog.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/filter.h"
#include "coordinator/results/names.h"
#include "coordinator/results/units.h"

enum {
    NAMES_SHOWN = 8,
    /* A script may select by a variable that the recipe does not mention. If it does not, running
     * apart repeats the whole command for each name, so only a few are risked. */
    MOST_APART_ON_TRUST = 20,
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
        .claims = doc_new_map(),
        .passed_names = doc_new_map(),
        .passed_metrics = doc_new_map(),
    };
    catalog_set_recipe(catalog, NULL);
}

static const char *format_of(const struct catalog *catalog)
{
    return doc_text(catalog->recipe, "format");
}

static void index_claim(struct catalog *catalog, const struct doc *claim)
{
    const char *name = doc_text_or(claim, "benchmark", "");
    struct doc *keys = names_of_request(format_of(catalog), name);
    /* A row about the spread has its benchmark measured, but claims nothing of its level. */
    size_t count = names_is_spread(format_of(catalog), name) ? 1 : doc_count(keys);
    for (size_t i = 0; i < count; i++) {
        const char *key = doc_as_text(doc_at(keys, i));
        struct doc *list = doc_get(catalog->claims, key);
        doc_add(list ? list : doc_set_list(catalog->claims, key), claim);
    }
    doc_free(keys);
}

void catalog_set_recipe(struct catalog *catalog, const struct doc *recipe)
{
    catalog->recipe = recipe;
    doc_free(catalog->globs);
    doc_free(catalog->claims);
    catalog->globs = doc_new_list();
    catalog->claims = doc_new_map();
    DOC_EACH (item, doc_get(catalog->options, "benchmarks")) {
        const char *pattern = doc_as_text(item);
        struct doc *keys = pattern ? names_of_request(format_of(catalog), pattern) : NULL;
        DOC_EACH (key, keys) {
            table_put(&catalog->asked, doc_as_text(key), item);
            if (is_glob(doc_as_text(key))) {
                doc_add(catalog->globs, key);
            }
        }
        doc_free(keys);
    }
    DOC_EACH (claim, doc_get(catalog->options, "claims")) {
        index_claim(catalog, claim);
    }
}

void catalog_clear(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        free(catalog->series[i].metric);
        free(catalog->series[i].unit);
        doc_free(catalog->series[i].claims);
    }
    free(catalog->series);
    doc_free(catalog->benchmarks);
    doc_free(catalog->globs);
    doc_free(catalog->claims);
    doc_free(catalog->passed_names);
    doc_free(catalog->passed_metrics);
    table_clear(&catalog->numbers, NULL);
    table_clear(&catalog->indexes, NULL);
    table_clear(&catalog->asked, NULL);
    table_clear(&catalog->found, NULL);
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

/* Claims */

/* One is a time and the other a rate. */
static bool are_reciprocal(const char *one, const char *other)
{
    return (unit_is_time(one) && unit_is_rate(other)) || (unit_is_rate(one) && unit_is_time(other));
}

/* Tells a row's namesakes apart: Go's packages by name, and JMH's modes by their units. */
static bool claim_fits(const struct catalog *catalog, const struct doc *claim,
                       const struct doc *entry)
{
    const char *name = doc_text_or(entry, "benchmark", "");
    const char *variant = doc_text(claim, "variant");
    bool has_variant = !names_fits_variant(format_of(catalog), name, "");
    if (variant) {
        return names_fits_variant(format_of(catalog), name, variant);
    }
    return !has_variant || !doc_flag(entry, "main") || doc_get(claim, "metric") ||
           !are_reciprocal(doc_text_or(claim, "unit", ""), doc_text_or(entry, "unit", ""));
}

/* The rows that name the benchmark most exactly, whatever their metric; or NULL. */
static const struct doc *claims_naming(const struct catalog *catalog, const struct doc *keys)
{
    DOC_EACH (key, keys) {
        if (doc_get(catalog->claims, doc_as_text(key))) {
            return doc_get(catalog->claims, doc_as_text(key));
        }
    }
    /* A partial row lacks the parameters, in whichever format the recipe reads. */
    const char *name = doc_as_text(doc_at(keys, 0));
    char *bare = text_copy_part(name, strcspn(name, "("));
    const struct doc *claims = doc_get(catalog->claims, bare);
    free(bare);
    return doc_flag(doc_at(claims, 0), "partial") ? claims : NULL;
}

/* NULL without any. A row that names no metric is about the main one. */
static struct doc *claims_about(const struct catalog *catalog, const struct doc *named,
                                const struct doc *entry)
{
    struct doc *claims = NULL;
    DOC_EACH (claim, named) {
        const char *metric = doc_text(claim, "metric");
        if ((metric ? doc_text_is(entry, "metric", metric) : doc_flag(entry, "main")) &&
            claim_fits(catalog, claim, entry)) {
            claims = claims ? claims : doc_new_list();
            doc_add(claims, claim);
        }
    }
    return claims;
}

/* An alert that says nothing gets the direction of its unit, so only another direction is news.
 * It counts where the alert measures what we do, and the recipe does not say. */
static bool is_better_higher(const struct catalog *catalog, const struct doc *entry,
                             const struct doc *claim)
{
    const char *ours = doc_text_or(entry, "unit", "");
    const char *theirs = doc_text_or(claim, "unit", "");
    bool higher = doc_text_is(claim, "better", "higher");
    bool alike =
        !isnan(unit_factor(theirs, ours)) || (!unit_is_clocked(ours) && !unit_is_clocked(theirs));
    bool decides = doc_get(claim, "better") && higher != unit_is_rate(theirs) && alike &&
                   !doc_get(catalog->recipe, "better");
    return decides ? higher : doc_text_is(entry, "better", "higher");
}

double catalog_claimed_ratio(const struct series *series, double after)
{
    const struct doc *nearest = doc_at(series->claims, 0);
    double least = INFINITY;
    DOC_EACH (claim, series->claims) {
        double factor = unit_factor(doc_text_or(claim, "unit", ""), series->unit);
        double distance = fabs(log(doc_number(claim, "after", NAN) * factor / after));
        if (distance < least) {
            least = distance;
            nearest = claim;
        }
    }
    /* Such as pytest's alerts, which count calls a second where we read the time of one. */
    bool reciprocal = doc_get(nearest, "better") &&
                      doc_text_is(nearest, "better", "higher") != series->higher_is_better &&
                      isnan(unit_factor(doc_text_or(nearest, "unit", ""), series->unit));
    double ratio = doc_number(nearest, "ratio", NAN);
    return reciprocal ? 1 / ratio : ratio;
}

/* Selecting */

static bool selects_name(const struct catalog *catalog, const struct doc *entry,
                         const struct doc *keys, const struct doc *named)
{
    if (catalog->metered || catalog->asked.count == 0) {
        return true;
    }
    /* A bare name selects all its variants, unless the alert that gave it tells which it means. */
    bool meant = doc_count(named) == 0;
    DOC_EACH (claim, named) {
        meant = meant || claim_fits(catalog, claim, entry);
    }
    DOC_EACH (key, keys) {
        if ((meant || key_index == 0) && (table_get(&catalog->asked, doc_as_text(key)) ||
                                          any_matches(catalog->globs, doc_as_text(key)))) {
            return true;
        }
    }
    return false;
}

static bool selects_metric(const struct catalog *catalog, const struct doc *entry, bool claimed)
{
    const struct doc *metrics = doc_get(catalog->options, "metrics");
    bool main = doc_flag(entry, "main");
    if (doc_count(metrics) == 0) {
        return main || catalog->every_metric;
    }
    /* Beside other metrics, an alert's order calls the main one `time`, whatever it is. */
    return any_matches(metrics, doc_text_or(entry, "metric", "")) ||
           (main && claimed && doc_count(metrics) > 1 && doc_has_text(metrics, "time"));
}

static void add_series(struct catalog *catalog, const struct doc *entry, const struct doc *keys,
                       const struct doc *claims)
{
    const char *name = doc_text_or(entry, "benchmark", "");
    size_t number = doc_count(catalog->benchmarks);
    if (!table_get_index(&catalog->numbers, name, &number)) {
        table_put_index(&catalog->numbers, name, number);
        doc_add_text(catalog->benchmarks, name);
    }
    for (size_t i = 0; catalog->asked.count > 0 && i < doc_count(keys); i++) {
        table_put_index(&catalog->found, doc_as_text(doc_at(keys, i)), number);
    }
    *MEMORY_APPEND(catalog->series, catalog->count, catalog->capacity) = (struct series){
        .name = doc_as_text(doc_at(catalog->benchmarks, number)),
        .benchmark = number,
        .metric = text_copy(doc_text_or(entry, "metric", "")),
        .unit = text_copy(doc_text_or(entry, "unit", "")),
        .higher_is_better = is_better_higher(catalog, entry, doc_at(claims, 0)),
        .main = doc_flag(entry, "main"),
        .claims = claims ? doc_share(claims) : NULL,
    };
}

/* Tells whether the entry is now the last series. */
static bool add_if_selected(struct catalog *catalog, const struct doc *entry)
{
    const char *name = doc_text_or(entry, "benchmark", "");
    if (doc_get(catalog->passed_names, name)) {
        return false;
    }
    size_t before = catalog->count;
    struct doc *keys = names_of_result(format_of(catalog), name);
    const struct doc *named = claims_naming(catalog, keys);
    struct doc *claims = claims_about(catalog, named, entry);
    if (!selects_name(catalog, entry, keys, named)) {
        doc_set_flag(catalog->passed_names, name, true);
    } else if (!selects_metric(catalog, entry, claims != NULL)) {
        doc_set_flag(catalog->passed_metrics, doc_text_or(entry, "metric", ""), true);
    } else if (catalog->count == catalog->limit) {
        catalog->overflowed = true;
    } else {
        add_series(catalog, entry, keys, claims);
    }
    doc_free(claims);
    doc_free(keys);
    return catalog->count > before;
}

bool catalog_find(struct catalog *catalog, const struct doc *entry, bool may_add, size_t *index)
{
    char *key = text_format("%s\n%s", doc_text_or(entry, "metric", ""),
                            doc_text_or(entry, "benchmark", ""));
    bool found = table_get_index(&catalog->indexes, key, index);
    if (!found && may_add && add_if_selected(catalog, entry)) {
        *index = catalog->count - 1;
        table_put_index(&catalog->indexes, key, *index);
        found = true;
    }
    catalog->by_method |= found && !doc_flag(entry, "filters_parameters");
    free(key);
    return found;
}

/* Asking for launches */

/* As an item of results/filter.h. */
static void add_wanted(const struct catalog *catalog, const struct doc *name, bool glob,
                       struct doc *wanted)
{
    bool parameters = catalog->count > 0 && !catalog->by_method;
    if (!glob && !parameters && !catalog->apart) {
        doc_add(wanted, name);
        return;
    }
    struct doc *item = doc_add_map(wanted);
    doc_set(item, glob ? "glob" : "name", name);
    if (parameters) {
        doc_set_flag(item, "parameters", true);
    }
    if (catalog->apart) {
        doc_set_flag(item, "apart", true);
    }
}

static void add_asked(const struct catalog *catalog, const struct doc *patterns, struct doc *wanted)
{
    DOC_EACH (item, patterns) {
        add_wanted(catalog, item, doc_as_text(item) && is_glob(doc_as_text(item)), wanted);
    }
}

struct doc *catalog_wanted(const struct catalog *catalog, const size_t *benchmarks, size_t count,
                           bool settled)
{
    struct doc *wanted = doc_new_list();
    if (catalog->metered || (!settled && !catalog->apart)) {
        add_asked(catalog, doc_get(catalog->options, "benchmarks"), wanted);
        return wanted;
    }
    size_t total = doc_count(catalog->benchmarks);
    bool *chosen = memory_array(total + 1, sizeof *chosen);
    for (size_t i = 0; i < count; i++) {
        chosen[benchmarks[i]] = true;
    }
    DOC_EACH (name, catalog->benchmarks) {
        if (count == 0 || !settled || chosen[name_index]) {
            add_wanted(catalog, name, false, wanted);
        }
    }
    free(chosen);
    if (!settled) {
        struct doc *unmatched = catalog_unmatched(catalog);
        add_asked(catalog, unmatched, wanted);
        doc_free(unmatched);
    }
    if (doc_count(wanted) == total && catalog->asked.count == 0 && !catalog->apart) {
        doc_free(wanted);
        return doc_new_list();
    }
    return wanted;
}

bool catalog_run_apart(struct catalog *catalog)
{
    if (catalog->apart || catalog->metered) {
        return false;
    }
    struct doc *unmatched = catalog_unmatched(catalog);
    size_t count = doc_count(catalog->benchmarks) + doc_count(unmatched);
    doc_free(unmatched);
    bool may_select = count <= MOST_APART_ON_TRUST && doc_count(catalog->passed_names) == 0;
    catalog->apart = count > 1 && (may_select || results_command_selects(catalog->recipe));
    return catalog->apart;
}

/* Explaining */

const char *catalog_name(const struct catalog *catalog, const struct series *series)
{
    return catalog->metered ? "the benchmark" : series->name;
}

static bool has_matched(const struct catalog *catalog, const char *pattern)
{
    struct doc *keys = names_of_request(format_of(catalog), pattern);
    bool matched = false;
    DOC_EACH (item, keys) {
        const char *key = doc_as_text(item);
        matched = matched || table_get_index(&catalog->found, key, &(size_t){0});
        for (const struct table_entry *entry = NULL;
             !matched && is_glob(key) && (entry = table_next(&catalog->found, entry));) {
            matched = text_glob(key, entry->key);
        }
    }
    doc_free(keys);
    return matched;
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
