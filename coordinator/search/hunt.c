#include "coordinator/search/hunt.h"

#include <math.h>

#include "coordinator/search/confirm.h"

/* Confirming launches count as evidence too, so they start before the model is sure. */
#define CHANCE_TO_CONFIRM 0.9
/* Offsets of this share of a step are what keeps it from being pinned. */
#define TROUBLING_OFFSET_SHARE 0.1

static void walk(struct leg *leg, struct findings *findings);

static const struct line_inside *inside_of(const struct leg *leg, size_t gap)
{
    static const struct line_inside nothing = {0};
    const struct hunt *hunt = leg->hunt;
    if (hunt->options->first_parent || (leg->via && leg->via->depth >= LINE_MAX_DEPTH)) {
        return &nothing;
    }
    const struct ledger_commit *commit = leg->line->commits[survey_gap_high(&leg->survey, gap)];
    return line_store_inside(hunt->lines, hunt->ledger, commit);
}

static bool is_one_commit(const struct leg *leg, size_t gap)
{
    return survey_gap_high(&leg->survey, gap) - survey_gap_low(&leg->survey, gap) == 1;
}

static struct search_effect report(const struct leg *leg, const struct effect *effect,
                                   struct findings *findings)
{
    struct search_effect reported =
        effect_report(effect, &findings->arena, &leg->survey, &leg->fit);
    reported.series = leg->hunt->series;
    return reported;
}

/* A step of `size` somewhere in these gaps, with the effect that the search's launches show. */
static struct findings_step step_over(const struct leg *leg, size_t first, size_t last, double size,
                                      struct findings *findings)
{
    size_t low = survey_gap_low(&leg->survey, first);
    size_t high = survey_gap_high(&leg->survey, last);
    struct effect effect = effect_between(&leg->survey, &leg->fit, first, last + 1);
    struct findings_step step = {
        .commits = &leg->line->commits[low + 1],
        .count = high - low,
        .before = leg->line->commits[low],
        .after = leg->line->commits[high],
        .via = leg->via,
        .reason = SEARCH_REASON_UNFINISHED,
        .effect = report(leg, &effect, findings),
        .size = fabs(size),
        .sought = (size < 0) == leg->hunt->options->improvements,
        .face_value = leg->face_value,
    };
    /* The model is sure of the step from all the builds, even where these two alone are not. */
    step.effect.change = size > 0 ? SEARCH_CHANGE_REGRESSION : SEARCH_CHANGE_IMPROVEMENT;
    return step;
}

static enum search_reason reason_for_range(const struct leg *leg, size_t first, size_t last,
                                           double size)
{
    if (first == last && !is_one_commit(leg, first) && !survey_gap_is_open(&leg->survey, first)) {
        return SEARCH_REASON_UNUSABLE;
    }
    if (leg->state == LEG_NARROWING) {
        return SEARCH_REASON_UNFINISHED;
    }
    bool troubling = offsets_typical(&leg->steps.learned) > TROUBLING_OFFSET_SHARE * fabs(size);
    return troubling ? SEARCH_REASON_OFFSETS : SEARCH_REASON_BUDGET;
}

static void add_range(const struct leg *leg, size_t index, struct findings *findings)
{
    /* While the hunt goes on, the range is where the step lies if there is one at all. */
    const struct steps_answer *best = leg->steps.answers[0];
    bool hopeful = leg->state == LEG_NARROWING && best->set.count == 1;
    double wanted = STEPS_LIKELY * (hopeful ? 1 - leg->steps.chance_of_none : 1);
    struct steps_span span;
    if (steps_span(&leg->steps, &leg->survey, index, wanted, &span)) {
        double size = best->sizes[index];
        struct findings_step step = step_over(leg, span.first, span.last, size, findings);
        step.reason = reason_for_range(leg, span.first, span.last, size);
        findings_add_step(findings, &step);
    }
}

static void blame(const struct leg *leg, size_t gap, double size, struct findings *findings)
{
    struct findings_step step = step_over(leg, gap, gap, size, findings);
    struct confirm confirm = confirm_gap(leg, gap, size);
    if (confirm.state == CONFIRM_WANTED) {
        findings_ask(findings, &confirm.need);
    } else if (confirm.state == CONFIRM_PASSED) {
        step.reason = SEARCH_REASON_NONE;
        step.effect = report(leg, &confirm.effect, findings);
        step.size = fabs(confirm.effect.size);
    } else if (confirm.need.clean) {
        findings->distrusts_incremental = true;
    } else {
        return;
    }
    findings_add_step(findings, &step);
}

/* The side line as a whole, or the merge itself, holds the step. */
static void add_whole_side(const struct leg *side, struct findings_step merge,
                           enum search_reason reason, struct findings *findings)
{
    size_t first = side->line->baseless ? 0 : 1;
    merge.merge = merge.commits[0];
    merge.commits = &side->line->commits[first];
    merge.count = side->line->count - first;
    merge.reason = reason;
    if (side->state == LEG_ALIKE && side->survey.low == 0) {
        merge.commits = &side->line->commits[side->survey.high + 1];
        merge.count = side->line->count - side->survey.high - 1;
    }
    findings_add_step(findings, &merge);
}

static bool has_new_step(const struct findings *findings, size_t known, bool sought)
{
    for (size_t i = known; i < findings->step_count; i++) {
        if (findings->steps[i].sought == sought) {
            return true;
        }
    }
    return false;
}

/* False if the side line is innocent alone. */
static bool search_side(const struct leg *leg, size_t gap, double size, struct line *line,
                        struct findings *findings)
{
    size_t position = survey_gap_high(&leg->survey, gap);
    double unit = leg->extent / leg->line->count;
    struct leg side = {
        .hunt = leg->hunt,
        .line = line,
        .via = findings_enter(findings, leg->via, leg->line->commits[position]),
        .prior = {leg->steps.learned, fabs(size), leg->prior.min_effect,
                  leg->via ? leg->prior.whole_change : fabs(leg->ends.effect.size)},
        .direction = size > 0 ? 1 : -1,
        .origin = leg->origin + unit * (position - 1),
        .extent = unit,
        .face_value = leg->face_value,
    };
    size_t known = findings->step_count;
    walk(&side, findings);
    struct findings_step merge = step_over(leg, gap, gap, size, findings);
    bool explains = has_new_step(findings, known, merge.sought);
    bool seen_whole =
        side.survey.has_ends && side.survey.low == 0 && side.survey.high == line->count - 1;
    bool busy = side.state == LEG_UNDECIDED || side.state == LEG_NARROWING;
    if (!explains && (busy || (!seen_whole && !line->baseless))) {
        add_whole_side(&side, merge, busy ? SEARCH_REASON_UNFINISHED : SEARCH_REASON_UNUSABLE,
                       findings);
        explains = true;
    } else if (!explains && side.state >= LEG_CREEPING) {
        add_whole_side(&side, merge, SEARCH_REASON_OFFSETS, findings);
        explains = true;
    }
    leg_clear(&side);
    return explains;
}

static void follow_step(const struct leg *leg, size_t index, struct findings *findings)
{
    size_t gap = leg->steps.answers[0]->set.gaps[index];
    double size = leg->steps.answers[0]->sizes[index];
    if (!is_one_commit(leg, gap) || leg->steps.in_gap[gap] < STEPS_SURE) {
        add_range(leg, index, findings);
        return;
    }
    const struct line_inside *inside = inside_of(leg, gap);
    bool explained = false;
    for (size_t i = 0; i < inside->count; i++) {
        explained |= search_side(leg, gap, size, &inside->lines[i], findings);
    }
    if (!explained) {
        blame(leg, gap, size, findings);
    }
}

static void confirm_early(struct leg *leg)
{
    const struct steps_answer *best = leg->steps.answers[0];
    for (size_t i = 0; i < best->set.count && !leg->need.count; i++) {
        size_t gap = best->set.gaps[i];
        if (is_one_commit(leg, gap) && leg->steps.in_gap[gap] > CHANCE_TO_CONFIRM &&
            !inside_of(leg, gap)->count) {
            struct confirm confirm = confirm_gap(leg, gap, best->sizes[i]);
            if (confirm.state == CONFIRM_WANTED && !confirm.effect.pairs && !confirm.need.clean) {
                leg->need = confirm.need;
            }
        }
    }
}

static void walk(struct leg *leg, struct findings *findings)
{
    leg_study(leg);
    if (leg->state == LEG_NARROWING) {
        confirm_early(leg);
    }
    if (leg->state == LEG_NARROWING && !leg->need.count) {
        leg_choose(leg);
    }
    if (leg->fitted) {
        leg_plot(leg, findings);
    }
    size_t count = leg->state >= LEG_NARROWING ? leg->steps.answers[0]->set.count : 0;
    size_t first = count ? steps_dominant(&leg->steps) : SIZE_MAX;
    if (first != SIZE_MAX) {
        follow_step(leg, first, findings);
    }
    findings_ask(findings, &leg->need);
    for (size_t i = 0; i < count; i++) {
        if (i != first) {
            follow_step(leg, i, findings);
        }
    }
}

static enum findings_outcome outcome_of(const struct leg *leg, const struct findings *findings)
{
    if (leg->state == LEG_UNUSABLE) {
        return FINDINGS_MISSING;
    }
    if (leg->state == LEG_ALIKE) {
        return FINDINGS_NOT_REPRODUCED;
    }
    if (has_new_step(findings, 0, true)) {
        return FINDINGS_STEPS;
    }
    return findings->need.count ? FINDINGS_UNDECIDED : FINDINGS_NO_LASTING_STEP;
}

void hunt_run(const struct hunt *hunt, struct findings *findings)
{
    struct line *range = &hunt->lines->range;
    struct leg leg = {
        .hunt = hunt,
        .line = range,
        .prior = {offsets_usual(INFINITY), log1p(hunt->options->expect),
                  log1p(hunt->options->min_effect), 0},
        .direction = hunt->options->improvements ? -1 : 1,
        .extent = (double)range->count,
    };
    walk(&leg, findings);
    findings->outcome = outcome_of(&leg, findings);
    findings->overall = findings_no_effect(
        hunt->series, leg.state == LEG_UNUSABLE ? SEARCH_CHANGE_MISSING : SEARCH_CHANGE_UNCLEAR);
    if (leg.fitted) {
        findings->overall = report(&leg, &leg.ends.effect, findings);
        if (findings->outcome == FINDINGS_NOT_REPRODUCED) {
            effect_discount(&findings->overall, leg.direction, hunt->options->expect);
        }
        findings->ruled_out = leg.ends.ruled_out;
        findings->clarity = leg.ends.clarity;
    }
    findings->creeps = leg.state == LEG_CREEPING;
    if (leg.state >= LEG_NARROWING) {
        findings->build_spread = offsets_typical(&leg.steps.learned);
    }
    if (findings->outcome == FINDINGS_UNDECIDED) {
        findings->candidates_left = range->count - 1;
        findings->halvings_left = log2(range->count - 1);
    }
    leg_clear(&leg);
}
