#include "coordinator/search/confirm.h"

#include <math.h>

#include "common/memory.h"

/* A round is planned to show the step at this many standard errors. */
#define PLANNED_SCORE 3.0
/* Fewer could all agree by luck, where only some of the launches after a step are slow. Counts that
 * never varied give no other hint of that. */
#define MIN_PAIRS 3
#define MIN_EXACT_PAIRS 4
#define MAX_PAIRS_IN_BLOCK 60
/* Where launches are cheap, this share of one build's time buys a tighter interval. */
#define BUILD_SHARE_FOR_INTERVAL 0.25
#define MAX_PAIRS_FOR_INTERVAL 16
#define LAGGING_PARENT_RISK 0.0005
#define ALL_SLOW_RISK 0.01
/* About one standard error of the share of comparisons won, for a single pair. */
#define PLAIN_LEAD 0.4
#define SLIVER_SHARE 0.4
/* It has failed after this many times the planned launches. */
#define MAX_ROUNDS 6

/* Enough that one side is unlikely to have had slow launches only. */
static size_t fewest_pairs(const struct fit *fit)
{
    double pairs = fit->slow_share > 0 ? ceil(log(ALL_SLOW_RISK) / log(fit->slow_share)) : 0;
    return (size_t)fmin(fmax(pairs, fit->exact ? MIN_EXACT_PAIRS : MIN_PAIRS),
                        MAX_PAIRS_FOR_INTERVAL);
}

static size_t planned_pairs(const struct leg *leg, double size)
{
    if (leg->fit.exact) {
        return MIN_EXACT_PAIRS;
    }
    const struct choice_costs *costs = &leg->hunt->costs;
    double needed = 2 * PLANNED_SCORE * PLANNED_SCORE * leg->fit.launch_variance / (size * size);
    double cheap = BUILD_SHARE_FOR_INTERVAL * costs->build_seconds / (2 * costs->launch_seconds);
    double pairs = fmax(ceil(needed), floor(fmin(cheap, MAX_PAIRS_FOR_INTERVAL)));
    return (size_t)fmin(fmax(pairs, fewest_pairs(&leg->fit)), 10 * MAX_PAIRS_IN_BLOCK);
}

/* False if a clean build is still to be made, or shows that the incremental ones misled. */
static bool find_clean_builds(const struct leg *leg, size_t gap, struct confirm *confirm)
{
    const struct ledger_commit *sides[] = {
        leg->line->commits[survey_gap_low(&leg->survey, gap)],
        leg->line->commits[survey_gap_high(&leg->survey, gap)],
    };
    struct need *need = &confirm->need;
    need->clean = true;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (!sides[i]->clean.tried) {
            need->commits[need->count++] = sides[i];
        }
    }
    if (need->count) {
        return false;
    }
    size_t before = confirm->effect.before = sides[0]->clean.artifact;
    size_t after = confirm->effect.after = sides[1]->clean.artifact;
    need->commits[0] = sides[0];
    need->commits[1] = sides[1];
    confirm->state = before && after && before != after ? CONFIRM_WANTED : CONFIRM_FAILED;
    return confirm->state == CONFIRM_WANTED;
}

struct confirm confirm_gap(const struct leg *leg, size_t gap, double size)
{
    const struct survey_node *nodes = &leg->survey.nodes[gap];
    struct confirm confirm = {
        .need = {{nodes[0].commit, nodes[1].commit}, .stage = SEARCH_STAGE_CONFIRMING},
        .effect = {.before = nodes[0].artifact, .after = nodes[1].artifact},
    };
    if (hunt_is_incremental(leg->hunt) && !find_clean_builds(leg, gap, &confirm)) {
        return confirm;
    }
    struct effect *effect = &confirm.effect;
    *effect = effect_confirmed(&leg->survey, &leg->fit, effect->before, effect->after);
    double shown = size > 0 ? effect->size : -effect->size;
    /* A parent that has slow launches itself is more likely past the step than before a second. */
    bool parent_lags = leg->rule && leg->fit.level[gap] > leg->fit.level[0] + 1e-9;
    double risk = parent_lags ? LAGGING_PARENT_RISK : EFFECT_INTERVAL_RISK;
    double margin = effect->pairs ? effect_margin(effect, risk) : INFINITY;
    size_t planned = planned_pairs(leg, size);
    /* A commit that shows only a sliver of the step leaves the rest to others, or to a stale build.
     */
    bool sliver = shown + 2 * margin < SLIVER_SHARE * fabs(size);
    /* The fit may have taken the wrong launches for slow ones, so the bare values must agree. */
    double won = size > 0 ? effect->won : 1 - effect->won;
    bool plain = (won - 0.5) * sqrt(effect->pairs) > PLAIN_LEAD;
    if (effect->pairs >= fewest_pairs(&leg->fit) && shown > margin && plain && !sliver) {
        confirm.state = CONFIRM_PASSED;
    } else if (effect->pairs >= MAX_ROUNDS * planned || (effect->pairs >= planned && sliver)) {
        confirm.state = CONFIRM_FAILED;
    } else {
        size_t rounds = effect->pairs ? (planned + 1) / 2 : planned;
        confirm.need.count = 2;
        confirm.need.rounds = rounds < MAX_PAIRS_IN_BLOCK ? rounds : MAX_PAIRS_IN_BLOCK;
    }
    return confirm;
}
