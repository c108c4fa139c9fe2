#include "coordinator/analysis/search/segment.h"

#include <math.h>

#include "common/memory.h"
#include "common/sample.h"
#include "coordinator/analysis/search/rebuilds.h"
#include "coordinator/analysis/stats/student.h"

#define MAX_PAIRS_IN_BLOCK 60

struct segment segment_of_range(const struct series_search *search)
{
    struct line *range = &search->lines->range;
    return (struct segment){
        .parameters = search->dataset->parameters,
        .search = search,
        .line = range,
        .prior = {offsets_usual(), log1p(search->options->expect),
                  log1p(search->options->min_effect), 0},
        .direction =
            search->options->improvements && search->source.series != &search->dataset->timeouts
                ? -1
                : 1,
        .extent = (double)range->count,
        .thorough = true,
    };
}

void segment_clear(struct segment *segment)
{
    arena_clear(&segment->arena);
}

/* One that has run before needs no warming up, so an end is launched as its node says. */
static const struct dataset_commit *commit_at(const struct survey *survey, size_t position)
{
    size_t node = survey_node_at(survey, position);
    return node == SIZE_MAX ? survey->map.line->commits[position] : survey->nodes[node].commit;
}

static void ask_for_ends(struct segment *segment, size_t rounds)
{
    const struct survey *survey = &segment->survey;
    size_t ends[] = {survey->low, survey->high};
    segment->state = SEGMENT_UNDECIDED;
    segment->action.stage = segment->line->outer ? SEARCH_STAGE_NARROWING : SEARCH_STAGE_ENDPOINTS;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (!line_mark_at(&survey->map, ends[i])) {
            segment->action.commits[segment->action.count++] = segment->line->commits[ends[i]];
        }
    }
    if (!segment->action.count) {
        segment->action.commits[segment->action.count++] = commit_at(survey, survey->low);
        segment->action.commits[segment->action.count++] = commit_at(survey, survey->high);
        segment->action.rounds = rounds;
    }
}

static bool is_settled(const struct segment *segment)
{
    const struct search_parameters *parameters = segment->parameters;
    const struct steps *steps = &segment->steps;
    const struct beam_set *best = &steps->answers[0]->set;
    if (!best->count) {
        return steps->chance_of_none > parameters->no_step_chance &&
               (segment->survey.node_count >= parameters->nodes_to_deny_step ||
                segment->prior.min_effect > 0);
    }
    for (size_t i = 0; i < best->count; i++) {
        if (steps->in_gap[best->gaps[i]] < parameters->settled_chance ||
            survey_gap_is_open(&segment->survey, best->gaps[i])) {
            return false;
        }
    }
    return steps->answers[0]->chance > 1 - parameters->further_step_chance;
}

static struct ends_question question_of(const struct segment *segment)
{
    const struct series_search *search = segment->search;
    size_t hosts = search->dataset->host_numbers.count;
    bool alone = segment->line->outer || segment->survey.counts_timeouts;
    return (struct ends_question){
        .parameters = segment->parameters,
        .direction = segment->direction,
        .expected = segment->prior.expected,
        .min_effect = segment->prior.min_effect,
        .questions = alone ? 1 : search->dataset->series_count * (search->source.hosts ? hosts : 1),
        .launches_per_build = search->costs.build_seconds / search->costs.launch_seconds,
        .thorough = segment->thorough,
        .brief = segment->brief,
    };
}

static void fit_ends(struct segment *segment)
{
    if (segment->rule) {
        tails_apply(segment->rule, &segment->survey);
    }
    struct ends_question question = question_of(segment);
    fit_init(&segment->fit, &segment->arena, &segment->survey);
    segment->ends = ends_judge(&segment->survey, &segment->fit, &question);
    segment->fitted = true;
}

/* Fits the range again, to the share of slow launches. The sizes that the user gave are not shares.
 */
static void turn_to_shares(struct segment *segment)
{
    struct tails tails = segment->ends.tails;
    segment->rule = arena_copy(&segment->arena, &tails.rule, 1, sizeof(tails.rule));
    segment->prior.expected = segment->prior.min_effect = 0;
    fit_ends(segment);
    segment->ends.tails = tails;
    segment->ends.finding = ENDS_DIFFER_IN_SHARE;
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

void segment_judge_ends(struct segment *segment)
{
    const struct series_search *search = segment->search;
    struct survey *survey = &segment->survey;
    line_refresh(segment->line, search->dataset);
    survey_init(survey, &segment->arena, &search->source, segment->line);
    bool is_range = !segment->line->outer;
    bool whole = survey->low == 0 && survey->high == segment->line->count - 1;
    if (!survey->has_ends || (is_range && !whole)) {
        segment->state = SEGMENT_UNUSABLE;
        return;
    }
    if (!survey_has_measured_ends(survey)) {
        ask_for_ends(segment, ACTION_FIRST_ROUNDS);
        return;
    }

    fit_ends(segment);
    struct ends *ends = &segment->ends;
    if (is_range) {
        struct ends_question question = question_of(segment);
        ends_count_slow_launches(ends, &segment->arena, survey, &question);
    }
    if (ends->finding == ENDS_DIFFER_IN_SHARE) {
        turn_to_shares(segment);
    }
    if (rebuilds_call_for_restart(segment)) {
        segment->state = SEGMENT_UNDECIDED;
        segment->action = (struct action){{search->lines->range.commits[0]},
                                          1,
                                          .restart = true,
                                          .stage = SEARCH_STAGE_CONFIRMING};
    } else if (ends->finding == ENDS_ALIKE) {
        segment->state = SEGMENT_ALIKE;
    } else if (ends->finding == ENDS_LOOK_ALIKE) {
        /* What is left to exclude would show at the worse end, so that gets most of the launches.
         */
        ask_for_ends(segment, acquisition_rounds(ends->effect.pairs, &search->costs));
        segment->action.commits[segment->action.count++] =
            segment->action.commits[segment->direction > 0];
    } else if (ends->finding == ENDS_UNCLEAR) {
        ask_for_ends(segment, acquisition_rounds(ends->effect.pairs, &search->costs));
    } else {
        segment->state = SEGMENT_NARROWING;
    }
}

/* Builds at or after the first step have had launches as fast as the baseline's, so the compare's
 * first few launches may all have been slow by chance. */
static bool may_be_intermittent(const struct segment *segment)
{
    const struct beam_set *best = &segment->steps.answers[0]->set;
    return !segment->line->outer && !segment->rule && segment->direction > 0 &&
           segment->ends.tails.worse.launches < segment->parameters->launches_to_see_mixture &&
           (segment->intermittent_elsewhere ||
            tails_look_intermittent_from(&segment->ends.tails, &segment->survey,
                                         best->count && best->gaps[0] > 0 ? best->gaps[0] : 1));
}

void segment_study(struct segment *segment)
{
    const struct search_parameters *parameters = segment->parameters;
    struct survey *survey = &segment->survey;
    segment_judge_ends(segment);
    if (segment->state != SEGMENT_NARROWING) {
        return;
    }
    segment->is_short =
        !segment->line->outer && possible_nodes(survey) <= parameters->short_line_nodes;
    if (segment->is_short) {
        offsets_discount(&segment->prior.offsets,
                         parameters->short_line_offset_share * fabs(segment->ends.effect.size),
                         segment->parameters->short_line_discount);
    }
    struct steps_prior prior = segment->prior;
    prior.offsets = rebuilds_offsets(segment);
    steps_init(&segment->steps, &segment->arena, survey, &segment->fit, &prior);

    const struct dataset_commit *rebuilt = rebuilds_unmeasured(segment);
    if (rebuilt) {
        segment->action =
            (struct action){{rebuilt, survey->nodes[fit_best_node(&segment->fit)].commit},
                            2,
                            ACTION_FIRST_ROUNDS,
                            .stage = SEARCH_STAGE_NARROWING};
    } else if (may_be_intermittent(segment)) {
        ask_for_ends(segment, ACTION_FIRST_ROUNDS);
    } else if (survey->node_count >= parameters->nodes_to_see_creep &&
               segment->steps.chance_of_creep > parameters->commit_chance) {
        segment->state = SEGMENT_CREEPING;
    } else if (is_settled(segment)) {
        segment->state = SEGMENT_SETTLED;
    }
}

/* The entropy of the answer, down to the commit. */
static double entropy_of(const struct segment *segment)
{
    const struct survey *survey = &segment->survey;
    double nats = 0;
    for (size_t i = 0; i < segment->steps.answer_count; i++) {
        nats -= segment->steps.answers[i]->chance * log(segment->steps.answers[i]->chance);
    }
    for (size_t gap = 0; gap + 1 < survey->node_count; gap++) {
        if (survey_gap_is_open(survey, gap)) {
            size_t commits = survey_gap_high(survey, gap) - survey_gap_low(survey, gap);
            nats += segment->steps.in_gap[gap] *
                    fmin(log(commits), segment->parameters->max_nats_in_gap);
        }
    }
    return nats;
}

static bool is_mostly_explained(const struct segment *segment)
{
    const struct search_parameters *parameters = segment->parameters;
    const struct steps_answer *best = segment->steps.answers[0];
    double unexplained = segment->ends.effect.size;
    for (size_t i = 0; i < best->set.count; i++) {
        size_t gap = best->set.gaps[i];
        if (segment->steps.in_gap[gap] >= parameters->settled_chance &&
            !survey_gap_is_open(&segment->survey, gap)) {
            unexplained -= best->sizes[i];
        }
    }
    return fabs(unexplained) < parameters->minor_share * fabs(segment->ends.effect.size);
}

/* The less the ranges so far would help their reader, the longer it is worth going on. */
static double stall_share(const struct segment *segment)
{
    const struct search_parameters *parameters = segment->parameters;
    const struct survey *survey = &segment->survey;
    const struct beam_set *best = &segment->steps.answers[0]->set;
    if (is_mostly_explained(segment)) {
        return parameters->stall_share_for_minor;
    }
    double share = best->count ? INFINITY : parameters->stall_share_without_step;
    double offset = offsets_typical(&segment->steps.learned);
    for (size_t i = 0; i < best->count; i++) {
        struct steps_span span;
        if (!steps_span(&segment->steps, survey, i, parameters->range_chance, &span)) {
            return parameters->least_stall_share;
        }
        double commits =
            (double)(survey_gap_high(survey, span.last) - survey_gap_low(survey, span.first));
        /* More launches wear noise down, but not the builds' own offsets. */
        bool blurred =
            offset > sqrt(segment->fit.launch_variance) / 2 &&
            offset > parameters->blurring_offset_share * fabs(segment->steps.answers[0]->sizes[i]);
        double usual = blurred ? parameters->stall_share_with_offsets : parameters->stall_share;
        share = fmin(share, usual * fmin(1, pow(parameters->handy_range / commits, 4)));
    }
    return fmax(share, parameters->least_stall_share);
}

void segment_choose(struct segment *segment)
{
    const struct search_parameters *parameters = segment->parameters;
    const struct series_search *search = segment->search;
    struct acquisition acquisition = acquisition_make(
        &segment->arena, &segment->survey, &segment->fit, &segment->steps, &search->costs);
    double launches = fmax(parameters->horizon_launches,
                           parameters->horizon_launches_at_unit_snr / pow(segment->ends.snr, 2));
    double horizon = parameters->horizon_builds * search->costs.build_seconds +
                     launches * search->costs.launch_seconds;
    horizon = fmax(horizon, search->options->budget_seconds);
    bool stalled = !(acquisition.action.count && acquisition.nats_per_second * horizon >
                                                     stall_share(segment) * entropy_of(segment));
    const struct dataset_commit *again = rebuilds_for_offsets(segment, stalled);
    if (again) {
        segment->action = (struct action){{again}, 1, .stage = SEARCH_STAGE_NARROWING};
    } else if (stalled) {
        segment->state = SEGMENT_STALLED;
    } else {
        segment->action = acquisition.action;
    }
}

static double typical_value(const struct segment *segment, struct arena *arena)
{
    double *values = ARENA_ARRAY(arena, double, segment->survey.nodes[0].launches);
    size_t count = 0;
    for (size_t i = 0; i < segment->survey.reading_count; i++) {
        if (segment->survey.readings[i].point == 0) {
            values[count++] = segment->survey.readings[i].raw;
        }
    }
    return sample_median(values, count);
}

void segment_plot(const struct segment *segment, struct findings *findings)
{
    const struct survey *survey = &segment->survey;
    const struct fit *fit = &segment->fit;
    double base = typical_value(segment, &findings->arena);
    /* A share of slow launches is plotted as the mean that it makes. */
    double scale = segment->rule ? segment->rule->lag : 1;
    double errors = student_quantile(1 - EFFECT_INTERVAL_RISK, fit->dof);
    for (size_t i = 0; i < survey->map.mark_count; i++) {
        size_t position = survey->map.marks[i].position;
        size_t node = survey_node_at(survey, position);
        if (node == SIZE_MAX || !survey->map.marks[i].usable ||
            (segment->line->outer && position == 0)) {
            continue;
        }
        double size = scale * (fit->level[node] - fit->level[0]);
        double variance = fmax(0, fit->covariance[node * (fit->count + 1)]);
        double margin = fit->exact ? 0 : scale * survey->sign * errors * sqrt(variance);
        *MEMORY_APPEND(findings->levels, findings->level_count, findings->level_capacity) =
            (struct search_level){
                .series = segment->search->series,
                .commit = segment->line->commits[position]->id,
                .position = segment->origin + segment->extent * position / segment->line->count,
                .value = effect_apply(survey, base, size),
                .low = effect_apply(survey, base, size - margin),
                .high = effect_apply(survey, base, size + margin),
                .launches = survey->nodes[node].launches,
            };
    }
}

/* Enough that the launches after the step are not all in a slow mode by chance. */
static size_t fewest_pairs(const struct fit *fit)
{
    const struct search_parameters *parameters = fit->parameters;
    if (fit->exact) {
        return (size_t)parameters->min_exact_pairs;
    }
    double by_modes =
        fit->slow_share > 0 ? ceil(log(parameters->all_slow_risk) / log(fit->slow_share)) : 0;
    return (size_t)fmax(parameters->min_pairs, fmin(by_modes, parameters->pairs_to_see_both_modes));
}

static size_t planned_pairs(const struct segment *segment, double size)
{
    const struct search_parameters *parameters = segment->parameters;
    if (segment->fit.exact) {
        return parameters->min_exact_pairs;
    }
    const struct acquisition_costs *costs = &segment->search->costs;
    double needed = 2 * parameters->planned_score * parameters->planned_score *
                    segment->fit.launch_variance / (size * size);
    double cheap =
        parameters->build_share_for_interval * costs->build_seconds / (2 * costs->launch_seconds);
    double pairs = fmax(ceil(needed), floor(fmin(cheap, parameters->max_pairs_for_interval)));
    return (size_t)fmin(fmax(pairs, fewest_pairs(&segment->fit)), 10 * MAX_PAIRS_IN_BLOCK);
}

/* False if a clean build is still to be made, or shows that the incremental ones misled. */
static bool find_clean_builds(const struct segment *segment, size_t gap, struct confirm *confirm)
{
    const struct dataset_commit *sides[] = {
        segment->line->commits[survey_gap_low(&segment->survey, gap)],
        segment->line->commits[survey_gap_high(&segment->survey, gap)],
    };
    struct action *action = &confirm->action;
    action->clean = true;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (!sides[i]->clean.tried) {
            action->commits[action->count++] = sides[i];
        }
    }
    if (action->count) {
        return false;
    }
    size_t before = confirm->effect.before = sides[0]->clean.artifact;
    size_t after = confirm->effect.after = sides[1]->clean.artifact;
    action->commits[0] = sides[0];
    action->commits[1] = sides[1];
    confirm->state = before && after && before != after ? CONFIRM_WANTED : CONFIRM_FAILED;
    return confirm->state == CONFIRM_WANTED;
}

/* The pairs to add to a step that is confirmed, so that its interval is narrow enough to quote; or
 * 0, if it is already or they would be expensive beside the rest of the job. */
static size_t pairs_to_quote(const struct segment *segment, size_t gap, const struct effect *effect)
{
    const struct search_parameters *parameters = segment->parameters;
    const struct series_search *search = segment->search;
    double excess = effect_margin(effect, EFFECT_INTERVAL_RISK) /
                    (parameters->quotable_share * fabs(effect->size));
    double pair_seconds = 2 * search->costs.launch_seconds;
    double others = search->dataset->spent_seconds - effect->pairs * pair_seconds;
    /* The pairs run on one machine while the others wait. */
    double affordable =
        parameters->share_to_quote * others / (double)search->costs.width / pair_seconds -
        effect->pairs;
    struct dataset_commit *commit = segment->line->commits[survey_gap_high(&segment->survey, gap)];
    commit->quoted_by = commit->quoted_by ? commit->quoted_by : search->series + 1;
    bool is_first = commit->quoted_by == search->series + 1;
    double needed = ceil(effect->pairs * (excess * excess - 1));
    return is_first && excess > 1 && affordable >= fmax(needed, 2) && !segment->rule
               ? (size_t)fmin(fmax(needed, 2), MAX_PAIRS_IN_BLOCK)
               : 0;
}

struct confirm confirm_gap(const struct segment *segment, size_t gap, double size)
{
    const struct search_parameters *parameters = segment->parameters;
    const struct survey_node *nodes = &segment->survey.nodes[gap];
    struct confirm confirm = {
        .action = {{nodes[0].commit, nodes[1].commit}, .stage = SEARCH_STAGE_CONFIRMING},
        .effect = {.before = nodes[0].artifact, .after = nodes[1].artifact},
    };
    if (series_is_incremental(segment->search) && !find_clean_builds(segment, gap, &confirm)) {
        return confirm;
    }
    struct effect *effect = &confirm.effect;
    *effect = effect_confirmed(&segment->survey, &segment->fit, effect->before, effect->after);
    double shown = size > 0 ? effect->size : -effect->size;
    /* A parent that has slow launches itself is more likely past the step than before a second. */
    bool parent_lags = segment->rule && segment->fit.level[gap] > segment->fit.level[0] + 1e-9;
    double risk = parent_lags ? parameters->lagging_parent_risk : EFFECT_INTERVAL_RISK;
    double margin = effect->pairs ? effect_margin(effect, risk) : INFINITY;
    size_t planned = planned_pairs(segment, size);
    /* A commit that shows only a sliver of the step leaves the rest to others, or to a stale build.
     */
    bool sliver = shown + 2 * margin < parameters->sliver_share * fabs(size);
    /* The fit may have taken the wrong launches for slow ones, so the bare values must agree. */
    double won = size > 0 ? effect->won : 1 - effect->won;
    bool plain = (won - 0.5) * sqrt(effect->pairs) > parameters->plain_lead;
    /* Where modes overlap, the ranks take more pairs than the fit does. */
    double patience = fmax(parameters->confirmation_patience * planned,
                           shown > margin ? parameters->pairs_to_rank : 0);
    if (effect->pairs >= fewest_pairs(&segment->fit) && shown > margin && plain && !sliver) {
        confirm.action.rounds = pairs_to_quote(segment, gap, effect);
        confirm.action.count = confirm.action.rounds ? 2 : 0;
        confirm.state = CONFIRM_PASSED;
    } else if (effect->pairs >= patience || (effect->pairs >= planned && sliver)) {
        confirm.state = CONFIRM_FAILED;
    } else {
        size_t rounds = effect->pairs ? (planned + 1) / 2 : planned;
        confirm.action.count = 2;
        confirm.action.rounds = rounds < MAX_PAIRS_IN_BLOCK ? rounds : MAX_PAIRS_IN_BLOCK;
    }
    return confirm;
}
