#include "coordinator/jobs/verdict.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/jobs/effect.h"
#include "coordinator/jobs/ending.h"
#include "coordinator/jobs/levels.h"
#include "coordinator/report/repeat.h"

enum {
    SHORTEST_ID = 7,
    TITLES_SHOWN = 20,
    EFFECTS_WITH_SAMPLES = 4,
};

static struct doc *add_effect(struct doc *effects, const struct catalog *catalog,
                              const struct search_effect *found)
{
    struct doc *effect = effect_new_searched(catalog, found);
    double claimed = catalog_claimed_ratio(&catalog->series[found->series], found->after);
    if (isfinite(claimed)) {
        doc_set_number(effect, "alert_ratio", claimed);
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

static double timeout_share(struct measurements *measurements, const char *commit)
{
    const struct commit_state *state = measurements_commit_state(measurements, commit);
    return state->starts ? (double)state->timeouts / (double)state->starts : 0;
}

static void set_effects(struct doc *entry, struct measurements *measurements,
                        const struct search_culprit *culprit)
{
    const struct catalog *catalog = &measurements->catalog;
    struct doc *effects = doc_set_list(entry, "effects");
    for (size_t i = 0; i < culprit->effect_count; i++) {
        const struct search_effect *found = &culprit->effects[i];
        struct doc *effect = add_effect(effects, catalog, found);
        /* The search hears of a warm-up only if it times out, so its shares are too high. */
        if (culprit->timeouts) {
            doc_set_number(effect, "slow_before", timeout_share(measurements, culprit->before));
            doc_set_number(effect, "slow_after", timeout_share(measurements, culprit->after));
        }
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
    if (culprit->undone_by) {
        doc_set_text(entry, "undone_by", history_shown(history, culprit->undone_by).hex);
    }
    if (culprit->undoes) {
        doc_set_text(entry, "undoes", history_shown(history, culprit->undoes).hex);
    }
    return entry;
}

static void set_benchmarks(struct doc *report, const struct catalog *catalog,
                           const struct search_verdict *verdict)
{
    struct doc *effects = doc_set_list(report, "benchmarks");
    for (size_t i = 0; i < verdict->benchmark_count; i++) {
        const struct search_effect *found = &verdict->benchmarks[i];
        struct doc *effect = add_effect(effects, catalog, found);
        if (verdict->status == SEARCH_STATUS_NOT_REPRODUCED && !isnan(verdict->ruled_out) &&
            found->change != SEARCH_CHANGE_MISSING) {
            doc_set_number(effect, "ruled_out", verdict->ruled_out);
        }
    }
}

static void set_hosts(struct doc *report, const struct search_verdict *verdict)
{
    struct doc *hosts = verdict->host_count > 1 ? doc_set_list(report, "hosts") : NULL;
    for (size_t i = 0; hosts && i < verdict->host_count; i++) {
        struct doc *host = doc_add_map(hosts);
        doc_set_text(host, "host", verdict->hosts[i].name);
        doc_set_flag(host, "shows", verdict->hosts[i].shows);
    }
}

static void advise_on_merge_base(struct turn *turn)
{
    const char *alerted = doc_text(doc_get(turn->options, "alerted"), "baseline");
    const char *baseline = turn->pools->baseline->commit.hex;
    /* A person's command may have named the baseline, and by any kind of revision. */
    if (alerted && strlen(alerted) >= SHORTEST_ID && text_is_hex(alerted, strlen(alerted)) &&
        !text_starts(baseline, alerted)) {
        turn_advise(turn,
                    "The alert compares with %s, which is no ancestor, so the search starts where "
                    "the two parted, at %s. What changed on that other branch is not searched.",
                    format_commit(alerted).text, format_commit(baseline).text);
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
    struct doc *culprits = doc_set_list(report, "culprits");
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        struct doc *entry = new_culprit(turn->history, culprit);
        set_effects(entry, turn->pools, culprit);
        ending_explain_culprit(turn, verdict, culprit, openings, entry);
        doc_add_take(culprits, entry);
    }
    set_benchmarks(report, catalog, verdict);
    set_commits(report, "unbuildable", turn->history, verdict->unusable, verdict->unusable_count);
    set_hosts(report, verdict);
    doc_set_take(report, "levels", levels_new(turn, verdict, candidates));
    ending_explain(turn, verdict);
    advise_on_merge_base(turn);
    /* Any other job's own command needs no lab, or holds the recipe that its user sent. */
    if (doc_get(turn->spec, "project")) {
        doc_set_take(report, "repeat", repeat_new(turn->spec, turn->pools->recipe, report));
    }
}
