#include "coordinator/jobs/revert.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/jobs/effect.h"
#include "coordinator/jobs/paired.h"
#include "coordinator/jobs/verdict.h"

enum {
    MAX_ROWS = 20
};

/* Winning back less than this share of the loss counts as nothing. */
static const double NEGLIGIBLE_SHARE = 0.2;

struct revert {
    struct error error; /* If it could not even be tried. */
    enum history_reversal outcome;
    struct commit_id commit;
    struct paired_comparison *paired;
};

static void free_revert(void *item)
{
    struct revert *revert = item;
    paired_free(revert->paired);
    free(revert);
}

void reverts_clear(struct table *reverts)
{
    table_clear(reverts, free_revert);
}

/* The culprit's largest effect, as a logarithm; NaN where it has no ratio. */
static double step_of(const struct search_culprit *culprit)
{
    return culprit->effects[0].ratio > 0 ? log(culprit->effects[0].ratio) : NAN;
}

static struct revert *start(struct turn *turn, const struct search_culprit *culprit)
{
    struct measurements *measurements = turn->pools;
    struct revert *revert = memory_new(sizeof *revert);
    if (!history_revert(turn->history, culprit->candidates[0], measurements->compare->commit.hex,
                        &revert->outcome, &revert->commit, &revert->error) ||
        revert->outcome == HISTORY_CONFLICTS) {
        return revert;
    }
    size_t series[MAX_ROWS];
    size_t count = 0;
    for (; count < culprit->effect_count && count < MAX_ROWS; count++) {
        series[count] = culprit->effects[count].series;
    }
    double step = step_of(culprit);
    struct paired_terms terms = {
        /* A compare that times out is nothing to measure against. */
        .before = (measurements->compare->failure ? measurements->baseline : measurements->compare)
                      ->commit.hex,
        .after = revert->commit.hex,
        .purpose = PURPOSE_REVERT,
        .options = {.seed = (uint64_t)doc_integer(turn->spec, "seed", 0),
                    .min_effect = isnan(step) ? 0 : expm1(NEGLIGIBLE_SHARE * fabs(step))},
        .series = series,
        .series_count = count,
    };
    revert->paired = paired_new(measurements, &terms);
    return revert;
}

static bool is_unusable(const struct revert *revert, struct turn *turn)
{
    const struct commit_state *state = measurements_commit_state(turn->pools, revert->commit.hex);
    return state->failure != FAILURE_NONE && !commit_state_deserves_retry(state);
}

bool reverts_are_done(struct table *reverts, struct turn *turn,
                      const struct search_verdict *verdict)
{
    bool done = true;
    for (size_t i = 0; doc_flag(turn->options, "revert") && i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        if (!verdict_blames(culprit) || culprit->effect_count == 0) {
            continue;
        }
        struct revert *revert = table_get(reverts, culprit->candidates[0]);
        if (!revert) {
            revert = start(turn, culprit);
            table_put(reverts, culprit->candidates[0], revert);
        }
        if (revert->paired && !is_unusable(revert, turn)) {
            /* Without a budget of the user's, the search's time must not count against it. */
            struct compare_budget budget = {turn->budget_seconds > 0 ? turn->spent_seconds : 0,
                                            turn->budget_seconds};
            done &= paired_advance(revert->paired, turn, budget)->finished;
        }
    }
    return done || turn->stop;
}

static void explain_measured(struct turn *turn, struct compare_effect numbers, double won_back,
                             struct doc *about)
{
    struct label compare = turn_end_name(turn, "compare");
    if (turn->pools->compare->failure) {
        doc_set_format(about, "explanation", "With it reverted, %s no longer times out.",
                       compare.text);
    } else if (numbers.change == COMPARE_SAME) {
        doc_set_format(about, "explanation",
                       "Reverting it on %s wins back little or nothing: later commits have the "
                       "same cost.",
                       compare.text);
    } else if (numbers.change == COMPARE_UNCLEAR || numbers.change == COMPARE_MISSING) {
        doc_set_format(about, "explanation",
                       "It reverts cleanly on %s, but the launches do not tell what that wins.",
                       compare.text);
    } else if (isnan(won_back)) {
        doc_set_format(about, "explanation", "Reverting it on %s is a measurable %s.", compare.text,
                       compare_change_name(numbers.change));
    } else if (won_back < 0) {
        doc_set_format(about, "explanation", "Reverting it on %s only adds to the change: %s.",
                       compare.text, format_change(numbers.ratio).text);
    } else {
        bool better = numbers.change == COMPARE_IMPROVEMENT;
        doc_set_format(about, "explanation", "Reverting it on %s %s %s of its %s: %s (%s).",
                       compare.text, better ? "wins back" : "undoes",
                       won_back < 1 ? format_percent(won_back).text : "all",
                       better ? "loss" : "gain", format_change(numbers.ratio).text,
                       format_interval(numbers.ratio_low, numbers.ratio_high).text);
    }
}

static void report_measured(const struct revert *revert, struct turn *turn,
                            const struct search_culprit *culprit, struct doc *about)
{
    struct compare_effect largest = paired_numbers(revert->paired, 0);
    double won_back = largest.ratio > 0 ? -log(largest.ratio) / step_of(culprit) : NAN;
    doc_set_text(about, "outcome", "measured");
    doc_set_number(about, "won_back", turn->pools->compare->failure ? NAN : won_back);
    struct doc *effects = doc_set_list(about, "effects");
    for (size_t row = 0; row < paired_row_count(revert->paired); row++) {
        doc_add_take(effects, effect_new(paired_series(revert->paired, row),
                                         paired_numbers(revert->paired, row)));
    }
    explain_measured(turn, largest, won_back, about);
}

void reverts_report(const struct table *reverts, struct turn *turn,
                    const struct search_culprit *culprit, struct doc *entry)
{
    const struct revert *revert =
        verdict_blames(culprit) ? table_get(reverts, culprit->candidates[0]) : NULL;
    if (!revert) {
        return;
    }
    struct label compare = turn_end_name(turn, "compare");
    if (revert->error.kind != ERROR_NONE) {
        turn_advise(turn, "No revert was tried: %s.", revert->error.message);
    } else if (!revert->paired) {
        struct doc *about = doc_set_map(entry, "revert");
        doc_set_text(about, "outcome", "conflicts");
        doc_set_format(about, "explanation",
                       "Reverting it on %s conflicts with later changes. Resolve that on a branch, "
                       "and measure with `culprit compare %s BRANCH`.",
                       compare.text, compare.text);
    } else if (is_unusable(revert, turn)) {
        struct doc *about = doc_set_map(entry, "revert");
        doc_set_text(about, "outcome", "unbuildable");
        doc_set_format(about, "explanation",
                       "It reverts cleanly on %s, but the result does not build or run; see "
                       "`culprit logs %s`.",
                       compare.text, turn_job(turn).text);
    } else if (paired_numbers(revert->paired, 0).launches > 0) {
        report_measured(revert, turn, culprit, doc_set_map(entry, "revert"));
    } else if (!turn->stop) {
        turn_advise(turn, "The budget was spent before the revert could be measured.");
    }
}
