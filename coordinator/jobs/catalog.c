#include "coordinator/jobs/catalog.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/filter.h"
#include "coordinator/results/names.h"
#include "coordinator/results/results.h"
#include "coordinator/results/units.h"

enum {
    /* A script may select by a variable that the recipe does not mention. If it does not, running
     * apart repeats the whole command for each name, so only a few are risked. */
    MOST_APART_ON_TRUST = 20,
};

static bool is_glob(const char *pattern)
{
    return strpbrk(pattern, "*?");
}

static void add_claim(struct claim_list *list, const struct claim *claim)
{
    *MEMORY_APPEND(list->items, list->count, list->capacity) = claim;
}

static void index_claim(struct catalog *catalog, const struct claim *claim)
{
    struct doc *keys = names_of_request(catalog->format, claim->benchmark);
    /* A row about the spread has its benchmark measured, but claims nothing of its level. */
    size_t count = names_is_spread(catalog->format, claim->benchmark) ? 1 : doc_count(keys);
    for (size_t i = 0; i < count; i++) {
        const char *key = doc_as_text(doc_at(keys, i));
        struct claim_list *list = table_get(&catalog->claims_by_key, key);
        if (!list) {
            list = memory_new(sizeof *list);
            table_put(&catalog->claims_by_key, key, list);
        }
        add_claim(list, claim);
    }
    doc_free(keys);
}

void catalog_init(struct catalog *catalog, const struct request *request, const struct doc *recipe)
{
    const struct job_options *options = &request->options;
    const char *format = doc_text(recipe, "format");
    bool whole = request->kind == JOB_COMPARE || request->kind == JOB_MEASURE;
    *catalog = (struct catalog){
        .options = options,
        .recipe = recipe,
        .format = format,
        .limit = whole ? CATALOG_MAX_COMPARED : CATALOG_MAX_SEARCHED,
        .every_metric = whole,
        .meter = meter_kind_of(format),
        .claims = memory_array(doc_count(options->claims) + 1, sizeof *catalog->claims),
        .passed_names = doc_new_map(),
        .passed_metrics = doc_new_map(),
    };
    DOC_EACH (item, options->benchmarks) {
        const char *pattern = doc_as_text(item);
        struct doc *keys = pattern ? names_of_request(format, pattern) : NULL;
        DOC_EACH (key, keys) {
            const char *text = doc_as_text(key);
            table_put(&catalog->asked, text, item);
            if (is_glob(text)) {
                table_put(&catalog->globs, text, item);
            }
        }
        doc_free(keys);
    }
    DOC_EACH (row, options->claims) {
        catalog->claims[row_index] = claim_decode(row);
        index_claim(catalog, &catalog->claims[row_index]);
    }
}

static void free_claim_list(void *item)
{
    struct claim_list *list = item;
    free((void *)list->items);
    free(list);
}

void catalog_clear(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        free(catalog->series[i].metric);
        free(catalog->series[i].unit);
        free((void *)catalog->series[i].claims.items);
    }
    free(catalog->series);
    free(catalog->claims);
    for (size_t i = 0; i < catalog->benchmark_count; i++) {
        free(catalog->benchmarks[i]);
    }
    free((void *)catalog->benchmarks);
    table_clear(&catalog->globs, NULL);
    doc_free(catalog->passed_names);
    doc_free(catalog->passed_metrics);
    table_clear(&catalog->claims_by_key, free_claim_list);
    table_clear(&catalog->numbers, NULL);
    table_clear(&catalog->indexes, NULL);
    table_clear(&catalog->asked, NULL);
    table_clear(&catalog->found, NULL);
    *catalog = (struct catalog){0};
}

static bool any_matches(const struct doc *globs, const char *text)
{
    DOC_EACH (glob, globs) {
        const char *pattern = doc_as_text(glob);
        if (pattern && text_glob(pattern, text)) {
            return true;
        }
    }
    return false;
}

static bool is_asked_for(const struct catalog *catalog, const char *key)
{
    TABLE_EACH (glob, &catalog->globs) {
        if (text_glob(glob->key, key)) {
            return true;
        }
    }
    return table_get(&catalog->asked, key) != NULL;
}

/* Claims */

/* One is a time and the other a rate. */
static bool are_reciprocal(const char *one, const char *other)
{
    return (unit_is_time(one) && unit_is_rate(other)) || (unit_is_rate(one) && unit_is_time(other));
}

/* Tells a row's namesakes apart: Go's packages by name, and JMH's modes by their units. */
static bool claim_fits(const struct catalog *catalog, const struct claim *claim,
                       const struct observed_series *entry)
{
    if (claim->variant) {
        return names_fits_variant(catalog->format, entry->benchmark, claim->variant);
    }
    bool has_variant = !names_fits_variant(catalog->format, entry->benchmark, "");
    return !has_variant || !entry->main || claim->metric ||
           !are_reciprocal(claim->unit, entry->unit);
}

/* The rows that name the benchmark most exactly, whatever their metric. The list is borrowed. */
static struct claim_list claims_naming(const struct catalog *catalog, const char *name,
                                       const struct doc *keys)
{
    DOC_EACH (key, keys) {
        const struct claim_list *claims = table_get(&catalog->claims_by_key, doc_as_text(key));
        if (claims) {
            return *claims;
        }
    }
    /* A partial row lacks the parameters, in whichever format the recipe reads. */
    char *bare = text_copy_part(name, strcspn(name, "("));
    const struct claim_list *claims = table_get(&catalog->claims_by_key, bare);
    free(bare);
    return claims && claims->items[0]->partial ? *claims : (struct claim_list){0};
}

/* An alert that says nothing gets the direction of its unit, so only another direction is news.
 * It counts where the alert measures what we do, and the recipe does not say. */
static bool is_better_higher(const struct catalog *catalog, const struct observed_series *entry,
                             const struct claim *claim)
{
    if (!claim || !claim->has_direction || doc_get(catalog->recipe, "better")) {
        return entry->higher_is_better;
    }
    bool alike = !isnan(unit_factor(claim->unit, entry->unit)) ||
                 (!unit_is_clocked(entry->unit) && !unit_is_clocked(claim->unit));
    bool is_news = claim->higher_is_better != unit_is_rate(claim->unit);
    return alike && is_news ? claim->higher_is_better : entry->higher_is_better;
}

/* Selecting */

static bool selects_name(const struct catalog *catalog, const struct observed_series *entry,
                         const struct doc *keys, struct claim_list named)
{
    if (catalog->meter != METER_NONE || catalog->asked.count == 0) {
        return true;
    }
    /* A bare name selects all its variants, unless the alert that gave it tells which it means. */
    bool meant = named.count == 0;
    for (size_t i = 0; i < named.count; i++) {
        meant = meant || claim_fits(catalog, named.items[i], entry);
    }
    DOC_EACH (item, keys) {
        if ((meant || item_index == 0) && is_asked_for(catalog, doc_as_text(item))) {
            return true;
        }
    }
    return false;
}

static bool selects_metric(const struct catalog *catalog, const struct observed_series *entry,
                           bool claimed)
{
    const struct doc *metrics = catalog->options->metrics;
    if (doc_count(metrics) == 0) {
        return entry->main || catalog->every_metric;
    }
    /* Beside other metrics, an alert's request calls the main one `time`, whatever it is. */
    return any_matches(metrics, entry->metric) ||
           (entry->main && claimed && doc_count(metrics) > 1 && doc_has_text(metrics, "time"));
}

static void add_series_take(struct catalog *catalog, const struct observed_series *entry,
                            const struct doc *keys, struct claim_list claims)
{
    size_t number = catalog->benchmark_count;
    if (!table_get_index(&catalog->numbers, entry->benchmark, &number)) {
        table_put_index(&catalog->numbers, entry->benchmark, number);
        *MEMORY_APPEND(catalog->benchmarks, catalog->benchmark_count, catalog->benchmark_capacity) =
            text_copy(entry->benchmark);
    }
    DOC_EACH (key, catalog->asked.count > 0 ? keys : NULL) {
        table_put_index(&catalog->found, doc_as_text(key), number);
    }
    const char *name = catalog->benchmarks[number];
    *MEMORY_APPEND(catalog->series, catalog->count, catalog->capacity) = (struct series){
        .name = name,
        .subject = catalog->meter == METER_NONE ? name : METERS[catalog->meter].subject,
        .benchmark = number,
        .metric = text_copy(entry->metric),
        .unit = text_copy(entry->unit),
        .higher_is_better = is_better_higher(catalog, entry, claims.count ? claims.items[0] : NULL),
        .main = entry->main,
        .claims = claims,
    };
}

/* Tells whether the entry is now the last series. */
static bool add_if_selected(struct catalog *catalog, const struct observed_series *entry)
{
    if (doc_get(catalog->passed_names, entry->benchmark)) {
        return false;
    }
    struct doc *keys = names_of_result(catalog->format, entry->benchmark);
    struct claim_list named = claims_naming(catalog, entry->benchmark, keys);
    struct claim_list claims = {0};
    for (size_t i = 0; i < named.count; i++) {
        const struct claim *claim = named.items[i];
        if ((claim->metric ? text_equal(entry->metric, claim->metric) : entry->main) &&
            claim_fits(catalog, claim, entry)) {
            add_claim(&claims, claim);
        }
    }
    size_t before = catalog->count;
    if (!selects_name(catalog, entry, keys, named)) {
        doc_set_flag(catalog->passed_names, entry->benchmark, true);
    } else if (!selects_metric(catalog, entry, claims.count > 0)) {
        doc_set_flag(catalog->passed_metrics, entry->metric, true);
    } else if (catalog->count == catalog->limit) {
        catalog->overflowed = true;
    } else {
        add_series_take(catalog, entry, keys, claims);
        claims.items = NULL;
    }
    free((void *)claims.items);
    doc_free(keys);
    return catalog->count > before;
}

bool catalog_find(struct catalog *catalog, const struct observed_series *entry, bool may_add,
                  size_t *index)
{
    char *key = text_format("%s\n%s", entry->metric, entry->benchmark);
    bool found = table_get_index(&catalog->indexes, key, index);
    if (!found && may_add && add_if_selected(catalog, entry)) {
        *index = catalog->count - 1;
        table_put_index(&catalog->indexes, key, *index);
        found = true;
    }
    catalog->by_method |= found && !entry->filters_parameters;
    free(key);
    return found;
}

/* Asking for launches */

/* As an item of results/filter.h. */
static void add_wanted(const struct catalog *catalog, const char *name, bool glob,
                       struct doc *wanted)
{
    bool parameters = catalog->count > 0 && !catalog->by_method;
    if (!glob && !parameters && !catalog->apart) {
        doc_add_text(wanted, name);
        return;
    }
    struct doc *item = doc_add_map(wanted);
    doc_set_text(item, glob ? "glob" : "name", name);
    codec_set_flag(item, "parameters", parameters);
    codec_set_flag(item, "apart", catalog->apart);
}

static void add_asked(const struct catalog *catalog, const struct doc *patterns, struct doc *wanted)
{
    DOC_EACH (item, patterns) {
        const char *pattern = doc_as_text(item);
        if (pattern) {
            add_wanted(catalog, pattern, is_glob(pattern), wanted);
        }
    }
}

struct doc *catalog_wanted(const struct catalog *catalog, const size_t *benchmarks, size_t count,
                           bool settled)
{
    struct doc *wanted = doc_new_list();
    if (catalog->meter != METER_NONE || (!settled && !catalog->apart)) {
        add_asked(catalog, catalog->options->benchmarks, wanted);
        return wanted;
    }
    size_t total = catalog->benchmark_count;
    bool *chosen = memory_array(total + 1, sizeof *chosen);
    for (size_t i = 0; i < count; i++) {
        chosen[benchmarks[i]] = true;
    }
    for (size_t i = 0; i < total; i++) {
        if (count == 0 || !settled || chosen[i]) {
            add_wanted(catalog, catalog->benchmarks[i], false, wanted);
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
    if (catalog->apart || catalog->meter != METER_NONE) {
        return false;
    }
    struct doc *unmatched = catalog_unmatched(catalog);
    size_t count = catalog->benchmark_count + doc_count(unmatched);
    doc_free(unmatched);
    bool may_select = count <= MOST_APART_ON_TRUST && doc_count(catalog->passed_names) == 0;
    catalog->apart = count > 1 && (may_select || results_command_selects(catalog->recipe));
    return catalog->apart;
}

/* Names that match nothing */

static bool has_matched(const struct catalog *catalog, const char *pattern)
{
    struct doc *keys = names_of_request(catalog->format, pattern);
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
    DOC_EACH (item, catalog->options->benchmarks) {
        const char *pattern = doc_as_text(item);
        if (catalog->meter == METER_NONE && pattern && !is_accounted_for(catalog, pattern)) {
            doc_add(unmatched, item);
        }
    }
    return unmatched;
}
