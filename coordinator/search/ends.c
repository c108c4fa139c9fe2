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
#define EXPECTED_SHARE_TO_HUNT 0.5
/* With nothing reported: the size to rule out, the least to hunt, and the pairs to spend. */
#define USUAL_SIZE_TO_RULE_OUT 0.02
#define USUAL_SIZE_TO_HUNT 0.001
#define USUAL_PAIRS 40
#define USUAL_PAIRS_IF_CHEAP 150
#define SUGGESTIVE_SCORE 2.0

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
               odds_of_reported(&ends->effect, question) < DISMISSAL_ODDS;
    }
    if (question->min_effect > 0) {
        return false;
    }
    double patience = fmin(USUAL_PAIRS + question->launches_per_build, USUAL_PAIRS_IF_CHEAP);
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
    ends.ruled_out = fmax(0, change + effect_margin(&ends.effect, DISMISSAL_RISK));
    ends.clarity = change / sqrt(fit->launch_variance);

    bool differ = change > effect_margin(&ends.effect, FALSE_START_RISK / question->series_count);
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
