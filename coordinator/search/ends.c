#include "coordinator/search/ends.h"

#include <math.h>

#include "common/memory.h"

#define FALSE_START_RISK 0.005
#define DISMISSAL_RISK 0.005
#define SMALLNESS_RISK 0.002
/* Fewer launches may all have fallen into one mode of two. */
#define PAIRS_TO_DISMISS 5
#define PAIRS_TO_SEE_BOTH_MODES 12
#define HIDDEN_SHARE 0.7
/* Reports are rough: the true change is taken to be one of these shares of the reported one. It is
 * dismissed at these odds against no change, and hunted if it is plainly above the last share. */
static const double EXPECTED_SHARES[] = {0.65, 0.8, 1.0, 1.25};
#define DISMISSAL_ODDS 0.007
/* For one host of several. All are then judged together, at the full odds. */
#define BRIEF_DISMISSAL_ODDS 0.05
#define BRIEF_DISMISSAL_RISK 0.025
#define EXPECTED_SHARE_TO_HUNT 0.5
/* With nothing reported: the size to rule out, the least to hunt, and the pairs to spend. */
#define USUAL_SIZE_TO_RULE_OUT 0.02
#define USUAL_SIZE_TO_HUNT 0.001
#define USUAL_PAIRS 40
#define USUAL_PAIRS_IF_CHEAP 150
#define BRIEF_PAIRS 12
#define SUGGESTIVE_SCORE 2.0
/* Each timeout takes long, and a hunt that starts falsely ends by itself. So does one that goes on.
 */
#define LENIENT_START_RISK 0.02
/* A share of slow launches that is not plain after so many launches is put down to chance. */
#define LAUNCHES_TO_SHOW_SHARE 150

static double size_to_hunt(const struct ends_question *question)
{
    if (question->min_effect > 0) {
        return question->min_effect;
    }
    return question->expected > 0 ? EXPECTED_SHARE_TO_HUNT * question->expected
                                  : USUAL_SIZE_TO_HUNT;
}

static double odds_of_reported(const struct effect *effect, const struct ends_question *question)
{
    double spread = effect->freedom * effect->error * effect->error;
    size_t count = COUNT_OF(EXPECTED_SHARES);
    double odds = 0;
    for (size_t i = 0; i < count; i++) {
        double miss = effect->size - question->direction * EXPECTED_SHARES[i] * question->expected;
        double ratio = (spread + effect->size * effect->size) / (spread + miss * miss);
        odds += pow(ratio, (effect->freedom + 1) / 2) / count;
    }
    return odds;
}

static bool is_ruled_out(const struct ends *ends, const struct ends_question *question)
{
    if (question->expected > 0) {
        return ends->ruled_out < question->expected &&
               odds_of_reported(&ends->effect, question) <
                   (question->brief ? BRIEF_DISMISSAL_ODDS : DISMISSAL_ODDS);
    }
    if (question->min_effect > 0) {
        return false;
    }
    double patience = question->brief
                          ? BRIEF_PAIRS
                          : fmin(USUAL_PAIRS + question->launches_per_build, USUAL_PAIRS_IF_CHEAP);
    bool suggestive =
        question->direction * ends->effect.size > SUGGESTIVE_SCORE * ends->effect.error;
    return (ends->ruled_out < USUAL_SIZE_TO_RULE_OUT && !suggestive) ||
           ends->effect.pairs >= patience * (suggestive ? 3 : 1);
}

/* Slow launches can hide a change: the fit may have set the change itself aside as such, or the
 * better end may have had hardly any others. */
static bool may_be_hidden(const struct fit *fit, const struct ends_question *question, size_t pairs)
{
    double size = question->expected > 0 ? HIDDEN_SHARE * question->expected
                                         : (SUGGESTIVE_SCORE + 1) * fit->plain_error;
    bool set_aside =
        fit->slow_share > 0 && question->direction * fit->plain_change + fit->plain_error > size;
    bool outrun = question->direction * fit->best_change > size;
    return (set_aside && pairs < USUAL_PAIRS) || (outrun && pairs < PAIRS_TO_SEE_BOTH_MODES);
}

struct ends ends_judge(const struct survey *survey, const struct fit *fit,
                       const struct ends_question *question)
{
    struct ends ends = {.effect = effect_between(survey, fit, 0, fit->count - 1)};
    if (ends.effect.before == ends.effect.after) {
        ends.effect.size = ends.effect.error = 0;
        ends.finding = ENDS_ALIKE;
        return ends;
    }
    double change = question->direction * ends.effect.size;
    /* Values that never vary have no error, yet say nothing below their last digit. */
    double finest = fmin(size_to_hunt(question), fmax(survey->quantum, USUAL_SIZE_TO_HUNT));
    ends.ruled_out =
        fmax(finest, change + effect_margin(&ends.effect, question->brief ? BRIEF_DISMISSAL_RISK
                                                                          : DISMISSAL_RISK));
    ends.clarity = change / sqrt(fit->launch_variance);

    bool differ = change > effect_margin(&ends.effect, FALSE_START_RISK / question->questions);
    ends.looks_small =
        change + effect_margin(&ends.effect, SMALLNESS_RISK) < size_to_hunt(question);
    bool hidden = !differ && may_be_hidden(fit, question, ends.effect.pairs);
    bool enough = ends.effect.pairs >= (fit->exact ? 3 : PAIRS_TO_DISMISS) && !hidden;
    if (enough && (ends.looks_small || (!differ && is_ruled_out(&ends, question)))) {
        ends.finding = ENDS_ALIKE;
    } else if (differ && !ends.looks_small && ends.effect.pairs >= 2) {
        ends.finding = ENDS_DIFFER;
    }
    return ends;
}

/* The change that must be excluded; 0 if the user named none. */
static double size_to_exclude(const struct ends_question *question)
{
    return question->min_effect > 0 ? question->min_effect : question->expected;
}

void ends_count_slow_launches(struct ends *ends, struct arena *arena, const struct survey *survey,
                              const struct ends_question *question)
{
    if (ends->effect.before == ends->effect.after) {
        return;
    }
    /* Launches that lag by less than the change sought cannot cause it, however many they are. */
    bool timeouts = survey->counts_timeouts;
    bool named = size_to_exclude(question) > 0 && !timeouts;
    struct tails *tails = &ends->tails;
    tails_init(tails, arena, survey, question->direction,
               named ? size_to_hunt(question) : 2 * USUAL_SIZE_TO_RULE_OUT);

    bool intermittent = timeouts || (tails_look_intermittent(tails) &&
                                     log1p(tails->mean_change) > size_to_hunt(question));
    double risk = timeouts || (survey->pursued && question->questions == 1)
                      ? LENIENT_START_RISK
                      : FALSE_START_RISK / (double)question->questions;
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
        intermittent && !excluded && tails->worse.launches < LAUNCHES_TO_SHOW_SHARE;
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
    bool enough = excluded || tails->worse.launches >= LAUNCHES_TO_SHOW_SHARE;
    if (!bounded || !enough) {
        ends->finding = ENDS_LOOK_ALIKE;
    }
}
