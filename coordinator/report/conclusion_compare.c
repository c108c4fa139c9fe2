/* The reports of a comparison and of a check. */
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/conclusion.h"
#include "coordinator/report/format.h"

/* The `bisect` command that follows up a row */

/* How many words to leave out, from this one on: the flags that a bisect sets anew, or lacks. */
static size_t count_dropped(const char *word)
{
    static const struct {
        const char *name;
        bool has_value;
    } DROPPED[] = {
        {"--benchmark", true}, {"--metric", true}, {"--pool", true},
        {"--budget", true},    {"--as", true},     {"--fail-on-regression", false},
    };
    size_t name_size = strcspn(word, "=");
    for (size_t i = 0; i < COUNT_OF(DROPPED); i++) {
        if (strlen(DROPPED[i].name) == name_size && text_starts(word, DROPPED[i].name)) {
            return DROPPED[i].has_value && !word[name_size] ? 2 : 1;
        }
    }
    return 0;
}

static bool descends(struct history *history, const char *older, const char *newer)
{
    struct search_line line;
    return history_range(history, (struct history_ends){older, newer, older, newer}, &line,
                         &(struct error){0});
}

/* The words that all rows share; none, if the two revisions make no range. */
static struct doc *new_bisect_words(const struct conclusion *out)
{
    struct doc *words = doc_new_list();
    bool forwards = descends(out->history, out->baseline, out->compare);
    if (!forwards && (text_equal(out->baseline, out->compare) ||
                      descends(out->history, out->compare, out->baseline))) {
        return words;
    }
    doc_add_text(words, "culprit");
    doc_add_text(words, "bisect");
    char *range = text_format("%.12s%s%.12s", out->baseline, forwards ? ".." : "...", out->compare);
    doc_add_text(words, range);
    free(range);
    bool among_flags = false;
    const char *word = NULL;
    for (size_t i = 0; (word = doc_as_text(doc_at(out->request->command, i)));) {
        among_flags |= text_starts(word, "--");
        size_t dropped = count_dropped(word);
        if (among_flags && dropped == 0) {
            doc_add_text(words, word);
        }
        i += dropped ? dropped : 1;
    }
    return words;
}

static void set_bisect_command(const struct conclusion *out, const struct doc *shared,
                               const struct pool_facts *pool, size_t row, struct doc *effect)
{
    const struct series *series = &pool->series[row];
    const char *flags[][2] = {
        {"--pool", doc_has_text(out->request->command, "--pool") ? pool->name : NULL},
        {"--benchmark", pool->meter == METER_NONE ? series->name : NULL},
        {"--metric", series->main ? NULL : series->metric},
    };
    struct doc *words = doc_copy_shallow(shared);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (flags[i][1]) {
            doc_add_text(words, flags[i][0]);
            doc_add_text(words, flags[i][1]);
        }
    }
    char *line = format_command(words);
    doc_set_text(effect, "bisect", line);
    free(line);
    doc_free(words);
}

/* A comparison */

struct tally {
    size_t changes[COMPARE_MISSING + 1];
    size_t rows;
    const struct series *worst;
    double worst_ratio, worst_size;
    struct doc *bisect_words; /* NULL until a row needs them, since that walks the history. */
};

static void add_for_pool(struct doc *list, struct doc *entry, const struct pool_facts *pool)
{
    if (pool->one_of_several) {
        doc_set_text(entry, "pool", pool->name);
    }
    doc_add_take(list, entry);
}

/* One for each metric, in the order in which they first occur. */
static void add_summaries(struct conclusion *out, const struct comparison_facts *facts)
{
    struct doc *by_metric = doc_new_map();
    for (size_t row = 0; row < facts->effect_count; row++) {
        const char *metric = facts->pool.series[row].metric;
        struct doc *list = doc_get(by_metric, metric);
        doc_add_take(list ? list : doc_set_list(by_metric, metric),
                     doc_new_number(facts->effects[row].ratio));
    }
    double *ratios = memory_array(facts->effect_count + 1, sizeof *ratios);
    DOC_EACH_MEMBER (metric, by_metric) {
        DOC_EACH (ratio, metric.value) {
            ratios[ratio_index] = doc_as_number(ratio, NAN);
        }
        struct compare_summary numbers = compare_summarize(ratios, doc_count(metric.value));
        struct doc *summary = doc_new_map();
        doc_set_text(summary, "metric", metric.key);
        doc_set_number(summary, "geomean_ratio", numbers.geomean_ratio);
        doc_set_number(summary, "mean_percent", numbers.mean_percent);
        doc_set_number(summary, "stdev_percent", numbers.stdev_percent);
        struct doc *quartiles = doc_set_list(summary, "quartiles_percent");
        for (size_t i = 0; i < COUNT_OF(numbers.quartiles_percent); i++) {
            doc_add_take(quartiles, doc_new_number(numbers.quartiles_percent[i]));
        }
        add_for_pool(doc_get(out->report, "summary"), summary, &facts->pool);
    }
    free(ratios);
    doc_free(by_metric);
}

static void add_row(struct conclusion *out, const struct comparison_facts *facts, size_t row,
                    struct tally *tally)
{
    const struct compare_effect *numbers = &facts->effects[row];
    struct doc *effect = conclusion_effect(&facts->pool.series[row], numbers);
    add_for_pool(doc_get(out->report, "effects"), effect, &facts->pool);
    tally->changes[numbers->change]++;
    tally->rows++;
    if (numbers->change == COMPARE_REGRESSION) {
        double size = numbers->ratio > 0 ? fabs(log(numbers->ratio)) : INFINITY;
        if (size > tally->worst_size) {
            tally->worst = &facts->pool.series[row];
            tally->worst_ratio = numbers->ratio;
            tally->worst_size = size;
        }
        tally->bisect_words = tally->bisect_words ? tally->bisect_words : new_bisect_words(out);
        if (doc_count(tally->bisect_words) > 0 && !out->request->work_tree) {
            set_bisect_command(out, tally->bisect_words, &facts->pool, row, effect);
        }
    }
    if (numbers->unconfirmed && facts->evidence.rounds > 1) {
        conclusion_advise(out,
                          "A result is unclear because builds of one commit measure differently. "
                          "Make the build repeatable, or set --min-effect above that difference.");
    } else if (numbers->unconfirmed) {
        conclusion_advise(out, "A result is unclear because it differs between two builds, and "
                               "they were not made again to confirm that.");
    } else if (numbers->by_mean) {
        conclusion_advise(out, "A result changed in only some launches or on some machines, so its "
                               "row shows the means.");
    }
}

static void note_checks(struct conclusion *out, const struct comparison_facts *facts)
{
    bool seen[COMPARE_MISSING + 1] = {0};
    for (size_t row = 0; row < facts->effect_count; row++) {
        seen[facts->effects[row].change] = true;
    }
    bool changed = seen[COMPARE_REGRESSION] || seen[COMPARE_IMPROVEMENT];
    if (changed && facts->evidence.reproduced) {
        conclusion_note_check(out, "Both sides were built twice and gave the same bytes, so no "
                                   "change is an odd build or a changed tool.");
    } else if (changed && facts->evidence.rounds > 1) {
        conclusion_note_check(out, "Each change showed again with new builds of both sides.");
    }
    if (seen[COMPARE_SAME] && !facts->evidence.identical) {
        conclusion_note_check(out,
                              "Results that stayed the same did so in the mean too, over at least "
                              "%d launches of each side.",
                              COMPARE_PAIRS_FOR_SAME);
    }
    if (facts->evidence.hosts > 1) {
        conclusion_note_check(out, "The launches were spread over %zu machines.",
                              facts->evidence.hosts);
    }
}

/* "Of 9 results, 2 got worse and 7 stayed the same: at worst, parse is 23.0% slower." */
static void state_tally(struct conclusion *out, const struct tally *tally)
{
    static const char *const WORDS[] = {
        [COMPARE_REGRESSION] = "got worse",
        [COMPARE_IMPROVEMENT] = "got better",
        [COMPARE_SAME] = "stayed the same",
        [COMPARE_UNCLEAR] = "remained unclear",
        [COMPARE_MISSING] = "had a value on one side only",
    };
    if (tally->rows == 0) {
        doc_set_format(out->report, "verdict", "%s before anything was measured.",
                       conclusion_cause(out));
        return;
    }
    struct buffer text = {0};
    size_t told = 0;
    for (size_t change = 0; change < COUNT_OF(WORDS); change++) {
        size_t count = tally->changes[change];
        told += count;
        if (count == 1 && tally->rows == 1) {
            buffer_format(&text, "The result %s", WORDS[change]);
        } else if (count == tally->rows) {
            buffer_format(&text, "All %zu results %s", count, WORDS[change]);
        } else if (count > 0 && text.size == 0) {
            buffer_format(&text, "Of %zu results, %zu %s", tally->rows, count, WORDS[change]);
        } else if (count > 0) {
            buffer_format(&text, "%s %zu %s", told < tally->rows ? "," : " and", count,
                          WORDS[change]);
        }
    }
    if (tally->worst) {
        char *phrase = conclusion_phrase(tally->worst, tally->worst_ratio, true);
        buffer_format(&text, ": %s%s is %s",
                      tally->changes[COMPARE_REGRESSION] > 1 ? "at worst, " : "",
                      tally->worst->subject, phrase);
        free(phrase);
    }
    doc_set_format(out->report, "verdict", "%s.", buffer_text(&text));
    buffer_clear(&text);
}

void conclusion_of_comparison(struct conclusion *conclusion, const struct comparison_facts *pools,
                              size_t pool_count, bool out_of_budget)
{
    bool measured = true;
    for (size_t i = 0; i < pool_count; i++) {
        measured &= pools[i].effect_count > 0;
    }
    conclusion_begin(conclusion, measured ? "compared" : "inconclusive", NULL);
    doc_set_list(conclusion->report, "effects");
    doc_set_list(conclusion->report, "summary");
    struct tally tally = {0};
    for (size_t i = 0; i < pool_count; i++) {
        for (size_t row = 0; row < pools[i].effect_count; row++) {
            add_row(conclusion, &pools[i], row, &tally);
        }
        add_summaries(conclusion, &pools[i]);
        note_checks(conclusion, &pools[i]);
        conclusion_advise_on_pool(conclusion, &pools[i].pool);
    }
    doc_free(tally.bisect_words);
    state_tally(conclusion, &tally);
    /* A gate passes on any comparison without a regression. */
    conclusion->clears = tally.changes[COMPARE_SAME] > 0 || tally.changes[COMPARE_REGRESSION] == 0;
    bool undecided = tally.changes[COMPARE_UNCLEAR] > 0;
    if (out_of_budget && undecided) {
        conclusion_advise(conclusion,
                          "The budget was spent with rows undecided. With --min-effect, "
                          "small changes count as none, which is decided sooner.");
    }
    if (conclusion->cancelled || (out_of_budget && (undecided || !measured))) {
        conclusion_advise_to_resume(conclusion);
    }
}

/* A check */

void conclusion_of_check(struct conclusion *conclusion, const struct pool_facts *pool,
                         const double *before, const double *after, size_t candidates,
                         const struct search_estimate *estimate)
{
    if (!pool->ends_measured) {
        conclusion_begin(conclusion, "cancelled",
                         "The job was cancelled before both ends had run.");
        return;
    }
    conclusion_begin(conclusion, "checked", NULL);
    conclusion->clears = true;
    doc_set_format(conclusion->report, "verdict", "Both ends build and run, and give %s.",
                   format_count((int64_t)pool->benchmark_count, "benchmark").text);
    struct doc *effects = doc_set_list(conclusion->report, "benchmarks");
    for (size_t i = 0; i < pool->series_count; i++) {
        size_t launches = !isnan(before[i]) + !isnan(after[i]);
        struct compare_effect numbers = {
            .before = before[i],
            .after = after[i],
            .ratio = after[i] / before[i],
            .ratio_low = NAN,
            .ratio_high = NAN,
            .change = launches == 2 ? COMPARE_UNCLEAR : COMPARE_MISSING,
            .launches = launches,
        };
        doc_add_take(effects, conclusion_effect(&pool->series[i], &numbers));
    }
    if (estimate) {
        struct doc *cost = doc_set_map(conclusion->report, "estimate");
        doc_set_integer(cost, "candidates", (int64_t)candidates);
        doc_set_integer(cost, "builds", (int64_t)estimate->builds);
        doc_set_integer(cost, "runs", (int64_t)estimate->launches);
        doc_set_number(cost, "machine_seconds", estimate->seconds);
    }
    conclusion_advise_on_pool(conclusion, pool);
    conclusion_advise(conclusion,
                      "One launch of each says little. Run this again without --check to %s; the "
                      "two builds are kept.",
                      estimate ? "search" : "compare them");
}

void conclusion_of_measurement(struct conclusion *conclusion, const struct series *series,
                               const double *values, size_t count, const char *host)
{
    conclusion_begin(conclusion, "measured", NULL);
    doc_set_format(conclusion->report, "verdict", "%s gave %s for the history.",
                   format_commit(conclusion->compare).text,
                   format_count((int64_t)count, "result").text);
    doc_set_text(conclusion->report, "host", host);
    struct doc *results = doc_set_list(conclusion->report, "results");
    for (size_t i = 0; i < count; i++) {
        struct doc *result = conclusion_effect(&series[i], NULL);
        doc_set_number(result, "value", values[i]);
        doc_add_take(results, result);
    }
}
