#include "coordinator/plan/verdict.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/plan/effect.h"
#include "coordinator/plan/ending.h"
#include "coordinator/plan/levels.h"

enum {
    TITLES_SHOWN = 20,
    EFFECTS_WITH_SAMPLES = 4,
};

static char *claim_key(const char *metric, const char *benchmark, size_t benchmark_size)
{
    return text_format("%s\n%.*s", metric, (int)benchmark_size, benchmark);
}

/* An alert's rows, by metric and name. */
static struct table index_claims(const struct doc *options)
{
    struct table claims = {0};
    DOC_EACH (claim, doc_get(options, "claims")) {
        const char *name = doc_text_or(claim, "benchmark", "");
        char *key = claim_key(doc_text_or(claim, "metric", ""), name, strlen(name));
        table_put(&claims, key, claim);
        free(key);
    }
    return claims;
}

/* A claim that names no metric is about the main one. */
static const struct doc *claim_named(const struct table *claims, const struct series *series,
                                     size_t name_size)
{
    char *own = claim_key(series->metric, series->name, name_size);
    char *any = claim_key("", series->name, name_size);
    const struct doc *found = table_get(claims, own);
    found = found || !series->main ? found : table_get(claims, any);
    free(any);
    free(own);
    return found;
}

/* A partial claim names its benchmark without the parameters. */
static const struct doc *find_claim(const struct table *claims, const struct series *series)
{
    const struct doc *whole = claim_named(claims, series, strlen(series->name));
    const struct doc *bare = claim_named(claims, series, strcspn(series->name, "("));
    return whole ? whole : doc_flag(bare, "partial") ? bare : NULL;
}

static struct doc *add_effect(struct doc *effects, const struct catalog *catalog,
                              const struct table *claims, const struct search_effect *found)
{
    struct doc *effect = effect_new_searched(catalog, found);
    const struct doc *claim = find_claim(claims, &catalog->series[found->series]);
    if (doc_get(claim, "ratio")) {
        doc_set(effect, "alert_ratio", doc_get(claim, "ratio"));
    }
    doc_add_take(effects, effect);
    return effect;
}

static void set_numbers(struct doc *map, const char *key, const double *numbers, size_t count)
{
    struct doc *list = doc_set_list(map, key);
    for (size_t i = 0; i < count; i++) {
        doc_add_take(list, doc_new_number(numbers[i]));
    }
}

static void set_effects(struct doc *entry, const struct catalog *catalog,
                        const struct table *claims, const struct search_culprit *culprit)
{
    struct doc *effects = doc_set_list(entry, "effects");
    for (size_t i = 0; i < culprit->effect_count; i++) {
        const struct search_effect *found = &culprit->effects[i];
        struct doc *effect = add_effect(effects, catalog, claims, found);
        if (i < EFFECTS_WITH_SAMPLES && found->before_samples && found->after_samples) {
            struct doc *samples = doc_set_map(effect, "samples");
            set_numbers(samples, "before", found->before_samples, found->before_count);
            set_numbers(samples, "after", found->after_samples, found->after_count);
        }
    }
}

static void set_commits(struct doc *map, const char *key, const struct history *history,
                        const char *const *commits, size_t count)
{
    struct doc *list = doc_set_list(map, key);
    for (size_t i = 0; i < count; i++) {
        doc_add_text(list, history_shown(history, commits[i]).hex);
    }
}

/* A pull request's number is in its merge, and the innermost merge is the nearest. */
static void inherit_pull_request(struct history *history, const struct search_culprit *culprit,
                                 struct doc *entry)
{
    for (size_t i = culprit->via_count; i-- > 0 && !doc_get(entry, "pull_request");) {
        struct doc *merge = history_describe(history, culprit->via[i]);
        if (text_equal(doc_text(merge, "submodule"), doc_text(entry, "submodule"))) {
            doc_update_only(entry, merge, (const char *[]){"pull_request", NULL});
        }
        doc_free(merge);
    }
}

static void describe_range(struct history *history, const struct search_culprit *culprit,
                           struct doc *entry)
{
    struct doc *titles = doc_set_list(entry, "titles");
    for (size_t i = 0; i < culprit->candidate_count && i < TITLES_SHOWN; i++) {
        struct doc *about = history_describe(history, culprit->candidates[i]);
        doc_add_text(titles, doc_text_or(about, "title", ""));
        if (i == 0) {
            doc_update_only(entry, about, (const char *[]){"submodule", NULL});
        }
        doc_free(about);
    }
}

static struct doc *new_culprit(struct history *history, const struct search_culprit *culprit)
{
    struct doc *entry = doc_new_map();
    doc_set_text(entry, "commit", NULL);
    set_commits(entry, "candidates", history, culprit->candidates, culprit->candidate_count);
    set_commits(entry, "via", history, culprit->via, culprit->via_count);
    doc_set_text(entry, "title", NULL);
    doc_set_text(entry, "author", NULL);
    if (culprit->reason == SEARCH_REASON_NONE) {
        struct doc *about = history_describe(history, culprit->candidates[0]);
        doc_update(entry, about);
        doc_free(about);
    } else {
        describe_range(history, culprit, entry);
    }
    inherit_pull_request(history, culprit, entry);
    return entry;
}

static void set_benchmarks(struct doc *report, const struct catalog *catalog,
                           const struct table *claims, const struct search_verdict *verdict)
{
    struct doc *effects = doc_set_list(report, "benchmarks");
    for (size_t i = 0; i < verdict->benchmark_count; i++) {
        const struct search_effect *found = &verdict->benchmarks[i];
        struct doc *effect = add_effect(effects, catalog, claims, found);
        if (verdict->status == SEARCH_STATUS_NOT_REPRODUCED && !isnan(verdict->ruled_out) &&
            found->change != SEARCH_CHANGE_MISSING) {
            doc_set_number(effect, "ruled_out", verdict->ruled_out);
        }
    }
}

void verdict_report(struct turn *turn, const struct search_verdict *verdict, size_t candidates,
                    const struct doc *openings)
{
    const struct catalog *catalog = &turn->pools->catalog;
    struct doc *report =
        turn_conclude(turn, verdict->status == SEARCH_STATUS_FOUND            ? "found"
                            : verdict->status == SEARCH_STATUS_NOT_REPRODUCED ? "not-reproduced"
                                                                              : "inconclusive");
    doc_set_text(report, "verdict", NULL);
    struct table claims = index_claims(turn->options);
    struct doc *culprits = doc_set_list(report, "culprits");
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        struct doc *entry = new_culprit(turn->history, culprit);
        set_effects(entry, catalog, &claims, culprit);
        ending_explain_culprit(turn, verdict, culprit, openings, entry);
        doc_add_take(culprits, entry);
    }
    set_benchmarks(report, catalog, &claims, verdict);
    set_commits(report, "unbuildable", turn->history, verdict->unusable, verdict->unusable_count);
    doc_set_take(report, "levels", levels_new(turn, verdict, candidates));
    ending_explain(turn, verdict);
    table_clear(&claims, NULL);
}
