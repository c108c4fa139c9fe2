#include "coordinator/jobs/comparing.h"

#include <math.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/jobs/bisect_command.h"
#include "coordinator/jobs/effect.h"
#include "coordinator/jobs/ending.h"
#include "coordinator/jobs/ends.h"

void comparing_clear(struct comparing *comparing)
{
    for (size_t i = 0; i < comparing->count; i++) {
        paired_free(comparing->paired[i]);
    }
    free(comparing->paired);
    *comparing = (struct comparing){0};
}

static void start(struct comparing *comparing, struct turn *turn)
{
    comparing->paired = memory_array(turn->pool_count, sizeof *comparing->paired);
    for (; comparing->count < turn->pool_count; comparing->count++) {
        struct measurements *measurements = &turn->pools[comparing->count];
        struct paired_terms terms = {
            .before = measurements->baseline->commit.hex,
            .after = measurements->compare->commit.hex,
            .purpose = PURPOSE_COMPARISON,
            .options = {.seed = (uint64_t)doc_integer(turn->spec, "seed", 0) + comparing->count,
                        .min_effect = doc_number(turn->options, "min_effect", 0),
                        .pool_count = turn->pool_count},
        };
        comparing->paired[comparing->count] = paired_new(measurements, &terms);
    }
}

/* The report */

struct tally {
    size_t changes[COMPARE_MISSING + 1];
    size_t rows;
    char *worst; /* "parse is 23.0% slower" */
    double worst_size;
    struct doc *stem;
    bool stem_sought;
};

static void name_pool(struct doc *entry, const struct turn *turn,
                      const struct measurements *measurements)
{
    if (turn->pool_count > 1) {
        doc_set_text(entry, "pool", measurements->pool);
    }
}

static void add_bisect_command(struct doc *effect, struct turn *turn,
                               const struct measurements *measurements, const struct series *series,
                               struct tally *tally)
{
    if (!tally->stem_sought) {
        tally->stem = bisect_command_stem(turn);
        tally->stem_sought = true;
    }
    if (tally->stem) {
        char *command = bisect_command_line(tally->stem, turn, measurements, series);
        doc_set_text(effect, "bisect", command);
        free(command);
    }
}

static void note_regression(struct tally *tally, const struct catalog *catalog,
                            const struct series *series, double ratio)
{
    double size = ratio > 0 ? fabs(log(ratio)) : INFINITY;
    if (size > tally->worst_size) {
        char *phrase = effect_phrase(series, ratio, true);
        free(tally->worst);
        tally->worst = text_format("%s is %s", catalog_name(catalog, series), phrase);
        tally->worst_size = size;
        free(phrase);
    }
}

static struct doc *new_summary(const char *metric, const struct doc *ratio_list)
{
    double *ratios = memory_array(doc_count(ratio_list), sizeof *ratios);
    DOC_EACH (ratio, ratio_list) {
        ratios[ratio_index] = doc_as_number(ratio, NAN);
    }
    struct compare_summary numbers = compare_summarize(ratios, doc_count(ratio_list));
    free(ratios);
    struct doc *summary = doc_new_map();
    doc_set_text(summary, "metric", metric);
    doc_set_number(summary, "geomean_ratio", numbers.geomean_ratio);
    doc_set_number(summary, "mean_percent", numbers.mean_percent);
    doc_set_number(summary, "stdev_percent", numbers.stdev_percent);
    struct doc *quartiles = doc_set_list(summary, "quartiles_percent");
    for (size_t i = 0; i < COUNT_OF(numbers.quartiles_percent); i++) {
        doc_add_take(quartiles, doc_new_number(numbers.quartiles_percent[i]));
    }
    return summary;
}

/* `changes` counts the pool's rows by verdict. */
static void note_checks(const struct paired_comparison *paired, struct turn *turn,
                        const size_t *changes)
{
    struct paired_evidence evidence = paired_evidence(paired);
    bool changed = changes[COMPARE_REGRESSION] + changes[COMPARE_IMPROVEMENT] > 0;
    if (changed && evidence.reproduced) {
        turn_note_check(turn,
                        "Both sides were built twice and gave the same bytes, so no change is "
                        "an odd build or a changed tool.");
    } else if (changed && evidence.rounds > 1) {
        turn_note_check(turn, "Each change showed again with new builds of both sides.");
    }
    if (changes[COMPARE_SAME] > 0 && !evidence.identical) {
        turn_note_check(turn,
                        "Results that stayed the same did so in the mean too, over at least %d "
                        "launches of each side.",
                        COMPARE_PAIRS_FOR_SAME);
    }
    if (evidence.hosts > 1) {
        turn_note_check(turn, "The launches were spread over %zu machines.", evidence.hosts);
    }
}

static void report_pool(const struct paired_comparison *paired, struct turn *turn,
                        const struct measurements *measurements, struct tally *tally)
{
    struct doc *ratios = doc_new_map(); /* A list for each metric. */
    size_t changes[COMPARE_MISSING + 1] = {0};
    for (size_t row = 0; row < paired_row_count(paired); row++) {
        const struct series *series = paired_series(paired, row);
        struct compare_effect numbers = paired_numbers(paired, row);
        struct doc *effect = effect_new(series, numbers);
        name_pool(effect, turn, measurements);
        if (numbers.change == COMPARE_REGRESSION) {
            note_regression(tally, &measurements->catalog, series, numbers.ratio);
            add_bisect_command(effect, turn, measurements, series, tally);
        }
        doc_add_take(doc_get(turn->report, "effects"), effect);
        struct doc *list = doc_get(ratios, series->metric);
        doc_add_take(list ? list : doc_set_list(ratios, series->metric),
                     doc_new_number(numbers.ratio));
        if (numbers.by_mean && !numbers.unconfirmed) {
            turn_advise(turn,
                        "A result changed in only some launches or on some machines, so its row "
                        "shows the means.");
        }
        if (numbers.unconfirmed && paired_evidence(paired).rounds > 1) {
            turn_advise(turn,
                        "A result is unclear because builds of one commit measure differently. "
                        "Make the build repeatable, or set --min-effect above that difference.");
        } else if (numbers.unconfirmed) {
            turn_advise(turn, "A result is unclear because it differs between two builds, and they "
                              "were not made again to confirm that.");
        }
        changes[numbers.change]++;
        tally->changes[numbers.change]++;
        tally->rows++;
    }
    DOC_EACH_MEMBER (metric, ratios) {
        struct doc *summary = new_summary(metric.key, metric.value);
        name_pool(summary, turn, measurements);
        doc_add_take(doc_get(turn->report, "summary"), summary);
    }
    doc_free(ratios);
    note_checks(paired, turn, changes);
    ends_advise(turn, measurements);
}

/* "Of 9 results, 2 got worse and 7 stayed the same: at worst, parse is 23.0% slower." */
static char *state_tally(const struct turn *turn, const struct tally *tally)
{
    static const char *const WORDS[] = {
        [COMPARE_REGRESSION] = "got worse",
        [COMPARE_IMPROVEMENT] = "got better",
        [COMPARE_SAME] = "stayed the same",
        [COMPARE_UNCLEAR] = "remained unclear",
        [COMPARE_MISSING] = "had a value on one side only",
    };
    if (tally->rows == 0) {
        return text_format("%s before anything was measured.", ending_cause(turn));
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
        bool several = tally->changes[COMPARE_REGRESSION] > 1;
        buffer_format(&text, ": %s%s", several ? "at worst, " : "", tally->worst);
    }
    buffer_add_char(&text, '.');
    return buffer_release(&text);
}

static void conclude(const struct comparing *comparing, struct turn *turn, bool out_of_budget)
{
    bool measured = true;
    for (size_t i = 0; i < comparing->count; i++) {
        measured &= paired_row_count(comparing->paired[i]) > 0;
    }
    struct doc *report = turn_conclude(turn, measured ? "compared" : "inconclusive");
    doc_set_text(report, "verdict", NULL);
    doc_set_list(report, "effects");
    doc_set_list(report, "summary");
    struct tally tally = {0};
    for (size_t i = 0; i < comparing->count; i++) {
        report_pool(comparing->paired[i], turn, &turn->pools[i], &tally);
    }
    char *verdict = state_tally(turn, &tally);
    doc_set_text(report, "verdict", verdict);
    free(verdict);
    free(tally.worst);
    doc_free(tally.stem);
    bool undecided = tally.changes[COMPARE_UNCLEAR] > 0;
    if (out_of_budget && undecided) {
        turn_advise(turn, "The budget was spent with rows undecided. With --min-effect, small "
                          "changes count as none, which is decided sooner.");
    }
    if (turn->stop || (out_of_budget && (undecided || !measured))) {
        ending_advise_to_go_on(turn);
    }
}

/* The user's budget is for all pools together; the default is for each. */
static struct compare_budget budget_of(const struct turn *turn,
                                       const struct measurements *measurements)
{
    return (struct compare_budget){turn->budget_seconds > 0 ? turn->spent_seconds
                                                            : measurements->spent_seconds,
                                   turn->budget_seconds};
}

void comparing_decide(struct comparing *comparing, struct turn *turn)
{
    if (!comparing->paired) {
        start(comparing, turn);
    }
    bool finished = true;
    bool out_of_budget = false;
    bool launching = false;
    double seconds_left = 0;
    double fraction = 0;
    for (size_t i = 0; i < comparing->count; i++) {
        const struct measurements *measurements = &turn->pools[i];
        if (!ends_are_usable(turn, measurements, FAILURE_NO_VALUES)) {
            return;
        }
        const struct compare_decision *decision =
            paired_advance(comparing->paired[i], turn, budget_of(turn, measurements));
        finished &= decision->finished;
        out_of_budget |= decision->out_of_budget;
        launching |= measurements->baseline->built_clean && measurements->compare->built_clean;
        seconds_left += decision->seconds_left;
        fraction += decision->fraction_done / (double)comparing->count;
    }
    doc_set_text(turn->progress, "stage", launching ? "measuring" : "building");
    doc_set_number(turn->progress, "seconds_left", seconds_left);
    doc_set_number(turn->progress, "fraction", fraction);
    if (finished || turn->stop) {
        conclude(comparing, turn, out_of_budget);
    }
}
