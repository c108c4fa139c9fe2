#include "coordinator/analysis/search/ends.h"

#include <math.h>

#include "common/memory.h"

/* Reports are rough: the true change is taken to be one of these shares of the reported one. It is
 * dismissed at these odds against no change, and searched for if it is plainly above the last
 * share. */
static const double EXPECTED_SHARES[] = {0.65, 0.8, 1.0, 1.25};

static double size_to_search(const struct ends_question *question)
{
    const struct search_parameters *parameters = question->parameters;
    if (question->min_effect > 0) {
        return question->min_effect;
    }
    return question->expected > 0 ? parameters->expected_share_to_search * question->expected
                                  : parameters->usual_size_to_search;
}

static double odds_of_reported(const struct effect *effect, const struct ends_question *question)
{
    double spread = effect->dof * effect->error * effect->error;
    size_t count = COUNT_OF(EXPECTED_SHARES);
    double odds = 0;
    for (size_t i = 0; i < count; i++) {
        double miss = effect->size - question->direction * EXPECTED_SHARES[i] * question->expected;
        double ratio = (spread + effect->size * effect->size) / (spread + miss * miss);
        odds += pow(ratio, (effect->dof + 1) / 2) / count;
    }
    return odds;
}

static bool is_ruled_out(const struct ends *ends, const struct ends_question *question)
{
    const struct search_parameters *parameters = question->parameters;
    if (question->expected > 0) {
        return ends->ruled_out < question->expected &&
               odds_of_reported(&ends->effect, question) < (question->brief
                                                                ? parameters->brief_dismissal_odds
                                                                : parameters->dismissal_odds);
    }
    if (question->min_effect > 0) {
        return false;
    }
    double patience = question->brief ? parameters->brief_pairs
                                      : fmin(parameters->usual_pairs + question->launches_per_build,
                                             parameters->usual_pairs_if_cheap);
    /* In a large suite, some series always hints at a change by chance. */
    double score = fmax(parameters->suggestive_score, sqrt(1.5 * log((double)question->questions)));
    bool suggestive = question->direction * ends->effect.size > score * ends->effect.error;
    return (ends->ruled_out < parameters->usual_size_to_rule_out && !suggestive) ||
           ends->effect.pairs >= patience * (suggestive ? 3 : 1);
}

/* Slow launches can hide a change: the fit may have set the change itself aside as such, or the
 * better end may have had hardly any others. */
static bool may_be_hidden(const struct fit *fit, const struct ends_question *question, size_t pairs)
{
    const struct search_parameters *parameters = question->parameters;
    double size = question->expected > 0 ? parameters->hidden_share * question->expected
                                         : (parameters->suggestive_score + 1) * fit->plain_error;
    bool set_aside =
        fit->slow_share > 0 && question->direction * fit->plain_change + fit->plain_error > size;
    bool outrun = question->direction * fit->best_change > size;
    return (set_aside && pairs < parameters->usual_pairs) ||
           (outrun && pairs < parameters->pairs_to_see_both_modes);
}

struct ends ends_judge(const struct survey *survey, const struct fit *fit,
                       const struct ends_question *question)
{
    const struct search_parameters *parameters = question->parameters;
    struct ends ends = {.effect = effect_between(survey, fit, 0, fit->count - 1)};
    if (ends.effect.before == ends.effect.after) {
        ends.effect.size = ends.effect.error = 0;
        ends.finding = ENDS_ALIKE;
        return ends;
    }
    double change = question->direction * ends.effect.size;
    /* Values that never vary have no error, yet say nothing below their last digit. */
    double finest =
        fmin(size_to_search(question), fmax(survey->quantum, parameters->usual_size_to_search));
    ends.ruled_out =
        fmax(finest,
             change + effect_margin(&ends.effect, question->brief ? parameters->brief_dismissal_risk
                                                                  : parameters->dismissal_risk));
    ends.snr = change / sqrt(fit->launch_variance);

    bool differ =
        change > effect_margin(&ends.effect, parameters->false_start_risk / question->questions);
    bool looks_small =
        change + effect_margin(&ends.effect, parameters->smallness_risk) < size_to_search(question);
    bool hidden = !differ && may_be_hidden(fit, question, ends.effect.pairs);
    bool enough = ends.effect.pairs >= (fit->exact ? 3 : parameters->pairs_to_dismiss) && !hidden;
    bool may_be_chance = (double)question->questions > parameters->many_questions &&
                         ends.snr < parameters->unmistakable_snr;
    if (enough && (looks_small || (!differ && is_ruled_out(&ends, question)))) {
        ends.finding = ENDS_ALIKE;
    } else if (differ && !looks_small &&
               ends.effect.pairs >= (may_be_chance ? parameters->pairs_to_see_both_modes : 2)) {
        ends.finding = ENDS_DIFFER;
    }
    return ends;
}

/* The change that must be excluded; 0 if the user named none. */
static double size_to_exclude(const struct ends_question *question)
{
    return question->min_effect > 0 ? question->min_effect : question->expected;
}

/* A test that always passed and now always fails is an exact step, which takes the fewest launches.
 */
static void count_failures(struct ends *ends, struct arena *arena, const struct survey *survey,
                           const struct ends_question *question)
{
    const struct search_parameters *parameters = question->parameters;
    struct tails *tails = &ends->tails;
    tails_init(tails, arena, survey, question->direction, parameters->usual_size_to_rule_out);
    bool plain = tails->better.slow == 0 && tails->worse.slow == tails->worse.launches;
    if (plain && ends->finding == ENDS_DIFFER && !tails_look_intermittent_from(tails, survey, 1)) {
        return;
    }
    double risk = survey->pursued ? parameters->lenient_start_risk : parameters->false_start_risk;
    ends->finding =
        tails_p_value(tails) < risk ? ENDS_DIFFER_IN_SHARE
        : tails_exclude_more_failures(tails) || (!question->thorough && tails->worse.slow == 0)
            ? ENDS_ALIKE
            : ENDS_UNCLEAR;
    ends->looks_intermittent = true;
    ends->ruled_out = log1p(parameters->failures_to_exclude);
}

void ends_count_slow_launches(struct ends *ends, struct arena *arena, const struct survey *survey,
                              const struct ends_question *question)
{
    const struct search_parameters *parameters = question->parameters;
    if (ends->effect.before == ends->effect.after) {
        return;
    }
    if (survey->counts_failures) {
        count_failures(ends, arena, survey, question);
        return;
    }
    /* Launches that lag by less than the change sought cannot cause it, however many they are. */
    bool timeouts = survey->counts_timeouts;
    bool named = size_to_exclude(question) > 0 && !timeouts;
    struct tails *tails = &ends->tails;
    tails_init(tails, arena, survey, question->direction,
               named ? size_to_search(question) : 2 * parameters->usual_size_to_rule_out);

    bool intermittent = timeouts || (tails_look_intermittent(tails) &&
                                     log1p(tails->mean_change) > size_to_search(question));
    double risk = timeouts || (survey->pursued && question->questions == 1)
                      ? parameters->lenient_start_risk
                      : parameters->false_start_risk / (double)question->questions;
    if (intermittent && tails_p_value(tails) < risk) {
        ends->finding = ENDS_DIFFER_IN_SHARE;
        return;
    }
    bool excluded = tails_exclude_a_fifth(tails);
    if (timeouts) {
        ends->finding = excluded || !question->thorough ? ENDS_ALIKE : ENDS_UNCLEAR;
        ends->looks_intermittent = true;
        return;
    }
    ends->looks_intermittent =
        intermittent && !excluded && tails->worse.launches < parameters->launches_to_show_share;
    if (ends->finding == ENDS_DIFFER && ends->looks_intermittent) {
        ends->finding = ENDS_UNCLEAR;
    }
    if (ends->finding != ENDS_ALIKE) {
        return;
    }
    /* One host's few launches bound no mean. That is done for all hosts together. */
    if (!question->thorough) {
        return;
    }
    double mean_bound = log1p(fmax(0, tails->mean_bound));
    ends->ruled_out = fmax(ends->ruled_out, mean_bound);
    bool bounded = named ? mean_bound < size_to_exclude(question) : isfinite(mean_bound);
    bool enough = excluded || tails->worse.launches >= parameters->launches_to_show_share;
    /* Wild spikes at both ends may never allow the bound that was asked for. It is then coarser. */
    bounded |= tails->better.slow > 0 && !intermittent &&
               tails->worse.launches >= parameters->launches_to_bound_mean;
    if (!bounded || !enough) {
        ends->finding = ENDS_LOOK_ALIKE;
    }
}
