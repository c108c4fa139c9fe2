#include "coordinator/search/leg.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/search/rebuilds.h"
#include "coordinator/stats/sample.h"
#include "coordinator/stats/student.h"


#define MAX_PAIRS_IN_BLOCK 60

struct leg leg_of_range(const struct hunt *hunt)
{
    struct line *range = &hunt->lines->range;
    return (struct leg){
.parameters = hunt->ledger->parameters,
        .hunt = hunt,
        .line = range,
        .prior = {offsets_usual(), log1p(hunt->options->expect), log1p(hunt->options->min_effect),
                  0},
        .direction =
            hunt->options->improvements && hunt->source.series != &hunt->ledger->timeouts ? -1 : 1,
        .extent = (double)range->count,
        .thorough = true,
    };
}

void leg_clear(struct leg *leg)
{
    arena_clear(&leg->arena);
}

/* One that has run before needs no warming up, so an end is launched as its node says. */
static const struct ledger_commit *commit_at(const struct survey *survey, size_t position)
{
    size_t node = survey_node_at(survey, position);
    return node == SIZE_MAX ? survey->map.line->commits[position] : survey->nodes[node].commit;
}

static void ask_for_ends(struct leg *leg, size_t rounds)
{
    const struct survey *survey = &leg->survey;
    size_t ends[] = {survey->low, survey->high};
    leg->state = LEG_UNDECIDED;
    leg->need.stage = leg->line->outer ? SEARCH_STAGE_NARROWING : SEARCH_STAGE_ENDPOINTS;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (!probe_mark_at(&survey->map, ends[i])) {
            leg->need.commits[leg->need.count++] = leg->line->commits[ends[i]];
        }
    }
    if (!leg->need.count) {
        leg->need.commits[leg->need.count++] = commit_at(survey, survey->low);
        leg->need.commits[leg->need.count++] = commit_at(survey, survey->high);
        leg->need.rounds = rounds;
    }
}

static bool is_settled(const struct leg *leg)
{
    const struct search_parameters *parameters = leg->parameters;
    const struct steps *steps = &leg->steps;
    const struct beam_set *best = &steps->answers[0]->set;
    if (!best->count) {
        return steps->chance_of_none > parameters->no_step_chance &&
               (leg->survey.node_count >= parameters->nodes_to_deny_step || leg->prior.min_effect > 0);
    }
    for (size_t i = 0; i < best->count; i++) {
        if (steps->in_gap[best->gaps[i]] < parameters->settled_chance ||
            survey_gap_is_open(&leg->survey, best->gaps[i])) {
            return false;
        }
    }
    return steps->answers[0]->chance > 1 - parameters->further_step_chance;
}

static struct ends_question question_of(const struct leg *leg)
{
    const struct hunt *hunt = leg->hunt;
    size_t hosts = hunt->ledger->host_numbers.count;
    bool alone = leg->line->outer || leg->survey.counts_timeouts;
    return (struct ends_question){
.parameters = leg->parameters,
        .direction = leg->direction,
        .expected = leg->prior.expected,
        .min_effect = leg->prior.min_effect,
        .questions = alone ? 1 : hunt->ledger->series_count * (hunt->source.hosts ? hosts : 1),
        .launches_per_build = hunt->costs.build_seconds / hunt->costs.launch_seconds,
        .thorough = leg->thorough,
        .brief = leg->brief,
    };
}

static void fit_ends(struct leg *leg)
{
    if (leg->rule) {
        tails_apply(leg->rule, &leg->survey);
    }
    struct ends_question question = question_of(leg);
    fit_init(&leg->fit, &leg->arena, &leg->survey);
    leg->ends = ends_judge(&leg->survey, &leg->fit, &question);
    leg->fitted = true;
}

/* Fits the range again, to the share of slow launches. The sizes that the user gave are not shares.
 */
static void turn_to_shares(struct leg *leg)
{
    struct tails tails = leg->ends.tails;
    leg->rule = arena_copy(&leg->arena, &tails.rule, 1, sizeof(tails.rule));
    leg->prior.expected = leg->prior.min_effect = 0;
    fit_ends(leg);
    leg->ends.tails = tails;
    leg->ends.finding = ENDS_DIFFER_IN_SHARE;
}

static size_t possible_nodes(const struct survey *survey)
{
    size_t count = survey->node_count;
    for (size_t gap = 0; gap + 1 < survey->node_count; gap++) {
        if (survey_gap_is_open(survey, gap)) {
            count += survey_gap_high(survey, gap) - survey_gap_low(survey, gap) - 1;
        }
    }
    return count;
}

void leg_judge_ends(struct leg *leg)
{
    const struct hunt *hunt = leg->hunt;
    struct survey *survey = &leg->survey;
    line_refresh(leg->line, hunt->ledger);
    survey_init(survey, &leg->arena, &hunt->source, leg->line);
    bool is_range = !leg->line->outer;
    bool whole = survey->low == 0 && survey->high == leg->line->count - 1;
    if (!survey->has_ends || (is_range && !whole)) {
        leg->state = LEG_UNUSABLE;
        return;
    }
    if (!survey_has_measured_ends(survey)) {
        ask_for_ends(leg, NEED_FIRST_ROUNDS);
        return;
    }

    fit_ends(leg);
    struct ends *ends = &leg->ends;
    if (is_range) {
        struct ends_question question = question_of(leg);
        ends_count_slow_launches(ends, &leg->arena, survey, &question);
    }
    if (ends->finding == ENDS_DIFFER_IN_SHARE) {
        turn_to_shares(leg);
    }
    /* Once the hunt is on, the builds between the ends speak for the change too. */
    bool under_way = survey->pursued && ends->clarity > 0 && !ends->looks_small &&
                     !ends->looks_intermittent &&
                     fabs(ends->effect.size) > leg->parameters->score_to_carry_on * ends->effect.error;
    if (rebuilds_call_for_restart(leg)) {
        leg->state = LEG_UNDECIDED;
        leg->need = (struct need){
            {hunt->lines->range.commits[0]}, 1, .restart = true, .stage = SEARCH_STAGE_CONFIRMING};
    } else if (ends->finding == ENDS_ALIKE) {
        leg->state = LEG_ALIKE;
    } else if (ends->finding == ENDS_LOOK_ALIKE) {
        /* What is left to exclude would show at the worse end, so that gets most of the launches.
         */
        ask_for_ends(leg, choice_rounds(ends->effect.pairs, &hunt->costs));
        leg->need.commits[leg->need.count++] = leg->need.commits[leg->direction > 0];
    } else if (ends->finding == ENDS_UNCLEAR && !under_way) {
        ask_for_ends(leg, choice_rounds(ends->effect.pairs, &hunt->costs));
    } else {
        leg->state = LEG_NARROWING;
    }
}

/* Builds at or after the first step have had launches as fast as the baseline's, so the compare's
 * first few launches may all have been slow by chance. */
static bool may_be_intermittent(const struct leg *leg)
{
    const struct beam_set *best = &leg->steps.answers[0]->set;
    return !leg->line->outer && !leg->rule && leg->direction > 0 &&
           leg->ends.tails.worse.launches < leg->parameters->launches_to_see_mixture &&
           (leg->intermittent_elsewhere ||
            tails_look_intermittent_from(&leg->ends.tails, &leg->survey,
                                         best->count && best->gaps[0] > 0 ? best->gaps[0] : 1));
}

void leg_study(struct leg *leg)
{
    const struct search_parameters *parameters = leg->parameters;
    struct survey *survey = &leg->survey;
    leg_judge_ends(leg);
    if (leg->state != LEG_NARROWING) {
        return;
    }
    leg->is_short = !leg->line->outer && possible_nodes(survey) <= parameters->short_line_nodes;
    if (leg->is_short) {
        offsets_discount(&leg->prior.offsets,
                         parameters->short_line_offset_share * fabs(leg->ends.effect.size), leg->parameters->short_line_discount);
    }
    struct steps_prior prior = leg->prior;
    prior.offsets = rebuilds_offsets(leg);
    steps_init(&leg->steps, &leg->arena, survey, &leg->fit, &prior);

    const struct ledger_commit *rebuilt = rebuilds_unmeasured(leg);
    if (rebuilt) {
        leg->need = (struct need){{rebuilt, survey->nodes[fit_best_node(&leg->fit)].commit},
                                  2,
                                  NEED_FIRST_ROUNDS,
                                  .stage = SEARCH_STAGE_NARROWING};
    } else if (may_be_intermittent(leg)) {
        ask_for_ends(leg, NEED_FIRST_ROUNDS);
    } else if (survey->node_count >= parameters->nodes_to_see_creep &&
               leg->steps.chance_of_creep > parameters->commit_chance) {
        leg->state = LEG_CREEPING;
    } else if (is_settled(leg)) {
        leg->state = LEG_SETTLED;
    }
}

/* The entropy of the answer, down to the commit. */
static double doubt_of(const struct leg *leg)
{
    const struct survey *survey = &leg->survey;
    double nats = 0;
    for (size_t i = 0; i < leg->steps.answer_count; i++) {
        nats -= leg->steps.answers[i]->chance * log(leg->steps.answers[i]->chance);
    }
    for (size_t gap = 0; gap + 1 < survey->node_count; gap++) {
        if (survey_gap_is_open(survey, gap)) {
            size_t commits = survey_gap_high(survey, gap) - survey_gap_low(survey, gap);
            nats += leg->steps.in_gap[gap] * fmin(log(commits), leg->parameters->max_nats_in_gap);
        }
    }
    return nats;
}

static bool is_mostly_explained(const struct leg *leg)
{
    const struct search_parameters *parameters = leg->parameters;
    const struct steps_answer *best = leg->steps.answers[0];
    double unexplained = leg->ends.effect.size;
    for (size_t i = 0; i < best->set.count; i++) {
        size_t gap = best->set.gaps[i];
        if (leg->steps.in_gap[gap] >= parameters->settled_chance && !survey_gap_is_open(&leg->survey, gap)) {
            unexplained -= best->sizes[i];
        }
    }
    return fabs(unexplained) < parameters->minor_share * fabs(leg->ends.effect.size);
}

/* The less the ranges so far would help their reader, the longer it is worth going on. */
static double stall_share(const struct leg *leg)
{
    const struct search_parameters *parameters = leg->parameters;
    const struct survey *survey = &leg->survey;
    const struct beam_set *best = &leg->steps.answers[0]->set;
    if (is_mostly_explained(leg)) {
        return parameters->stall_share_for_minor;
    }
    double share = best->count ? parameters->stall_share : parameters->stall_share_without_step;
    for (size_t i = 0; i < best->count; i++) {
        struct steps_span span;
        if (!steps_span(&leg->steps, survey, i, parameters->range_chance, &span)) {
            return parameters->least_stall_share;
        }
        double commits =
            (double)(survey_gap_high(survey, span.last) - survey_gap_low(survey, span.first));
        share = fmin(share, parameters->stall_share * pow(parameters->handy_range / commits, 4));
    }
    return fmax(share, parameters->least_stall_share);
}

void leg_choose(struct leg *leg)
{
    const struct search_parameters *parameters = leg->parameters;
    const struct hunt *hunt = leg->hunt;
    struct choice choice =
        choice_make(&leg->arena, &leg->survey, &leg->fit, &leg->steps, &hunt->costs);
    double launches =
        fmax(parameters->horizon_launches, parameters->horizon_launches_at_unit_snr / pow(leg->ends.clarity, 2));
    double horizon =
        parameters->horizon_builds * hunt->costs.build_seconds + launches * hunt->costs.launch_seconds;
    horizon = fmax(horizon, hunt->options->budget_seconds);
    bool stalled =
        !(choice.need.count && choice.nats_per_second * horizon > stall_share(leg) * doubt_of(leg));
    const struct ledger_commit *again = rebuilds_for_offsets(leg, stalled);
    if (again) {
        leg->need = (struct need){{again}, 1, .stage = SEARCH_STAGE_NARROWING};
    } else if (stalled) {
        leg->state = LEG_STALLED;
    } else {
        leg->need = choice.need;
    }
}

static double typical_value(const struct leg *leg, struct arena *arena)
{
    double *values = ARENA_ARRAY(arena, double, leg->survey.nodes[0].launches);
    size_t count = 0;
    for (size_t i = 0; i < leg->survey.reading_count; i++) {
        if (leg->survey.readings[i].point == 0) {
            values[count++] = leg->survey.readings[i].raw;
        }
    }
    return sample_median(values, count);
}

void leg_plot(const struct leg *leg, struct findings *findings)
{
    const struct survey *survey = &leg->survey;
    const struct fit *fit = &leg->fit;
    double base = typical_value(leg, &findings->arena);
    /* A share of slow launches is plotted as the mean that it makes. */
    double scale = leg->rule ? leg->rule->lag : 1;
    double errors = student_quantile(1 - EFFECT_INTERVAL_RISK, fit->freedom);
    for (size_t i = 0; i < survey->map.mark_count; i++) {
        size_t position = survey->map.marks[i].position;
        size_t node = survey_node_at(survey, position);
        if (node == SIZE_MAX || !survey->map.marks[i].usable ||
            (leg->line->outer && position == 0)) {
            continue;
        }
        double size = scale * (fit->level[node] - fit->level[0]);
        double variance = fmax(0, fit->covariance[node * (fit->count + 1)]);
        double margin = fit->exact ? 0 : scale * survey->sign * errors * sqrt(variance);
        *MEMORY_APPEND(findings->levels, findings->level_count, findings->level_capacity) =
            (struct search_level){
                .series = leg->hunt->series,
                .commit = leg->line->commits[position]->id,
                .position = leg->origin + leg->extent * position / leg->line->count,
                .value = effect_apply(survey, base, size),
                .low = effect_apply(survey, base, size - margin),
                .high = effect_apply(survey, base, size + margin),
                .launches = survey->nodes[node].launches,
            };
    }
}


/* Enough that one side is unlikely to have had slow launches only. */
static size_t fewest_pairs(const struct fit *fit)
{
    const struct search_parameters *parameters = fit->parameters;
    double pairs = fit->slow_share > 0 ? ceil(log(parameters->all_slow_risk) / log(fit->slow_share)) : 0;
    return (size_t)fmin(fmax(pairs, fit->exact ? parameters->min_exact_pairs : parameters->min_pairs),
                        parameters->max_pairs_for_interval);
}

static size_t planned_pairs(const struct leg *leg, double size)
{
    const struct search_parameters *parameters = leg->parameters;
    if (leg->fit.exact) {
        return parameters->min_exact_pairs;
    }
    const struct choice_costs *costs = &leg->hunt->costs;
    double needed = 2 * parameters->planned_score * parameters->planned_score * leg->fit.launch_variance / (size * size);
    double cheap = parameters->build_share_for_interval * costs->build_seconds / (2 * costs->launch_seconds);
    double pairs = fmax(ceil(needed), floor(fmin(cheap, parameters->max_pairs_for_interval)));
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
    const struct search_parameters *parameters = leg->parameters;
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
    double risk = parent_lags ? parameters->lagging_parent_risk : EFFECT_INTERVAL_RISK;
    double margin = effect->pairs ? effect_margin(effect, risk) : INFINITY;
    size_t planned = planned_pairs(leg, size);
    /* A commit that shows only a sliver of the step leaves the rest to others, or to a stale build.
     */
    bool sliver = shown + 2 * margin < parameters->sliver_share * fabs(size);
    /* The fit may have taken the wrong launches for slow ones, so the bare values must agree. */
    double won = size > 0 ? effect->won : 1 - effect->won;
    bool plain = (won - 0.5) * sqrt(effect->pairs) > parameters->plain_lead;
    if (effect->pairs >= fewest_pairs(&leg->fit) && shown > margin && plain && !sliver) {
        confirm.state = CONFIRM_PASSED;
    } else if (effect->pairs >= parameters->confirmation_patience * planned || (effect->pairs >= planned && sliver)) {
        confirm.state = CONFIRM_FAILED;
    } else {
        size_t rounds = effect->pairs ? (planned + 1) / 2 : planned;
        confirm.need.count = 2;
        confirm.need.rounds = rounds < MAX_PAIRS_IN_BLOCK ? rounds : MAX_PAIRS_IN_BLOCK;
    }
    return confirm;
}
