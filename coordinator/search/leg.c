#include "coordinator/search/leg.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/stats/sample.h"
#include "coordinator/stats/student.h"

/* A little above what naming a commit takes, which is then rarely lost again while confirming. */
#define SETTLED_CHANCE 0.997
#define SCORE_TO_CARRY_ON 1.5
/* Too few distinct builds to learn offsets from. They are then taken to be small beside the change.
 */
#define FACE_VALUE_NODES 8
#define FACE_VALUE_OFFSET_SHARE 0.125
/* The chances at which a further step is looked for, and at which there is taken to be none. */
#define FURTHER_STEP_CHANCE 0.1
#define NO_STEP_CHANCE 0.97
#define NODES_TO_DENY_STEP 6
/* On fewer, several steps look like creep too. */
#define NODES_TO_SEE_CREEP 18
/* A leg has stalled when this much more work would not remove this share of its doubt. */
#define HORIZON_BUILDS 20
#define HORIZON_LAUNCHES 400
#define HORIZON_LAUNCHES_AT_CLARITY_1 1600
#define STALL_SHARE 0.5
#define STALL_SHARE_WITHOUT_STEP 0.25
/* A remainder near the size that matters could take any number of launches to rule in or out. */
#define MINOR_SHARE 0.25
#define STALL_SHARE_FOR_MINOR 1.0
#define LEAST_STALL_SHARE 0.05
/* A wide gap is no reason to give up on the next halving of it. */
#define MAX_NATS_IN_GAP 2
#define HANDY_RANGE 4.0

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
    leg->need.stage = leg->via ? SEARCH_STAGE_NARROWING : SEARCH_STAGE_ENDPOINTS;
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
    const struct steps *steps = &leg->steps;
    const struct beam_set *best = &steps->answers[0]->set;
    if (!best->count) {
        return steps->chance_of_none > NO_STEP_CHANCE &&
               (leg->survey.node_count >= NODES_TO_DENY_STEP || leg->prior.min_effect > 0);
    }
    for (size_t i = 0; i < best->count; i++) {
        if (steps->in_gap[best->gaps[i]] < SETTLED_CHANCE ||
            survey_gap_is_open(&leg->survey, best->gaps[i])) {
            return false;
        }
    }
    return steps->answers[0]->chance > 1 - FURTHER_STEP_CHANCE;
}

static void judge_ends(struct leg *leg)
{
    const struct hunt *hunt = leg->hunt;
    struct ends_question question = {
        .direction = leg->direction,
        .expected = leg->prior.expected,
        .min_effect = leg->prior.min_effect,
        .series_count = leg->via ? 1 : hunt->ledger->series_count,
        .launches_per_build = hunt->costs.build_seconds / hunt->costs.launch_seconds,
    };
    fit_init(&leg->fit, &leg->arena, &leg->survey);
    leg->ends = ends_judge(&leg->survey, &leg->fit, &question);
    leg->fitted = true;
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

void leg_study(struct leg *leg)
{
    const struct hunt *hunt = leg->hunt;
    struct survey *survey = &leg->survey;
    line_refresh(leg->line, hunt->ledger);
    survey_init(survey, &leg->arena, hunt->ledger, leg->line, hunt->series);
    bool whole = survey->low == 0 && survey->high == leg->line->count - 1;
    if (!survey->has_ends || (!leg->via && !whole)) {
        leg->state = LEG_UNUSABLE;
        return;
    }
    if (!survey_has_measured_ends(survey)) {
        ask_for_ends(leg, NEED_FIRST_ROUNDS);
        return;
    }

    judge_ends(leg);
    if (leg->ends.finding == ENDS_ALIKE) {
        leg->state = LEG_ALIKE;
        return;
    }
    /* Once the hunt is on, the builds between the ends speak for the change too. */
    bool under_way = survey->pursued && leg->ends.clarity > 0 && !leg->ends.looks_small &&
                     fabs(leg->ends.effect.size) > SCORE_TO_CARRY_ON * leg->ends.effect.error;
    if (leg->ends.finding == ENDS_UNCLEAR && !under_way) {
        ask_for_ends(leg, choice_rounds(leg->ends.effect.pairs, &hunt->costs));
        return;
    }
    if (!leg->via && possible_nodes(survey) <= FACE_VALUE_NODES) {
        leg->face_value = true;
        leg->prior.offsets = offsets_usual(FACE_VALUE_OFFSET_SHARE * fabs(leg->ends.effect.size));
    }
    steps_init(&leg->steps, &leg->arena, survey, &leg->fit, &leg->prior);
    leg->state = is_settled(leg) ? LEG_SETTLED : LEG_NARROWING;
    if (survey->node_count >= NODES_TO_SEE_CREEP && leg->steps.chance_of_creep > STEPS_SURE) {
        leg->state = LEG_CREEPING;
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
            nats += leg->steps.in_gap[gap] * fmin(log(commits), MAX_NATS_IN_GAP);
        }
    }
    return nats;
}

static bool is_mostly_explained(const struct leg *leg)
{
    const struct steps_answer *best = leg->steps.answers[0];
    double unexplained = leg->ends.effect.size;
    for (size_t i = 0; i < best->set.count; i++) {
        size_t gap = best->set.gaps[i];
        if (leg->steps.in_gap[gap] >= SETTLED_CHANCE && !survey_gap_is_open(&leg->survey, gap)) {
            unexplained -= best->sizes[i];
        }
    }
    return fabs(unexplained) < MINOR_SHARE * fabs(leg->ends.effect.size);
}

/* The less the ranges so far would help their reader, the longer it is worth going on. */
static double stall_share(const struct leg *leg)
{
    const struct survey *survey = &leg->survey;
    const struct beam_set *best = &leg->steps.answers[0]->set;
    if (is_mostly_explained(leg)) {
        return STALL_SHARE_FOR_MINOR;
    }
    double share = best->count ? STALL_SHARE : STALL_SHARE_WITHOUT_STEP;
    for (size_t i = 0; i < best->count; i++) {
        struct steps_span span;
        if (!steps_span(&leg->steps, survey, i, STEPS_LIKELY, &span)) {
            return LEAST_STALL_SHARE;
        }
        double commits =
            (double)(survey_gap_high(survey, span.last) - survey_gap_low(survey, span.first));
        share = fmin(share, STALL_SHARE * pow(HANDY_RANGE / commits, 4));
    }
    return fmax(share, LEAST_STALL_SHARE);
}

void leg_choose(struct leg *leg)
{
    const struct hunt *hunt = leg->hunt;
    struct choice choice =
        choice_make(&leg->arena, &leg->survey, &leg->fit, &leg->steps, &hunt->costs);
    double launches =
        fmax(HORIZON_LAUNCHES, HORIZON_LAUNCHES_AT_CLARITY_1 / pow(leg->ends.clarity, 2));
    double horizon =
        HORIZON_BUILDS * hunt->costs.build_seconds + launches * hunt->costs.launch_seconds;
    horizon = fmax(horizon, hunt->options->budget_seconds);
    if (choice.need.count && choice.nats_per_second * horizon > stall_share(leg) * doubt_of(leg)) {
        leg->need = choice.need;
    } else {
        leg->state = LEG_STALLED;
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
    double errors = student_quantile(1 - EFFECT_INTERVAL_RISK, fit->freedom);
    for (size_t i = 0; i < survey->map.mark_count; i++) {
        size_t position = survey->map.marks[i].position;
        size_t node = survey_node_at(survey, position);
        if (node == SIZE_MAX || !survey->map.marks[i].usable || (leg->via && position == 0)) {
            continue;
        }
        double size = fit->level[node] - fit->level[0];
        double variance = fmax(0, fit->covariance[node * (fit->count + 1)]);
        double margin = fit->exact ? 0 : survey->sign * errors * sqrt(variance);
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
