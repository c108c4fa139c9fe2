#include "coordinator/search/hunt.h"

#include <math.h>

#include "coordinator/search/hosts.h"
#include "coordinator/search/rebuilds.h"


/* Above this depth of merges, studying every outer line again for each need costs too much. */
#define BOOKMARK_DEPTH 4

struct walker {
    struct findings *findings;
    struct hunt_entry asking; /* The side line whose need stands. */
};

static void walk(struct leg *leg, struct walker *walker);

static const struct line_inside *inside_of(const struct leg *leg, size_t gap)
{
    static const struct line_inside nothing = {0};
    const struct hunt *hunt = leg->hunt;
    if (hunt->options->first_parent || leg->line->depth >= LINE_MAX_DEPTH) {
        return &nothing;
    }
    return line_store_inside(hunt->lines, hunt->ledger, leg->line,
                             survey_gap_high(&leg->survey, gap));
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
        .via = leg->line,
        .reason = SEARCH_REASON_UNFINISHED,
        .effect = report(leg, &effect, findings),
        .size = fabs(size),
        .model_size = fabs(size),
        .position = leg->origin + leg->extent * high / leg->line->count,
        .sought = (size < 0) == (leg_of_range(leg->hunt).direction < 0),
        .timeouts = leg->survey.counts_timeouts,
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
    bool troubling = offsets_typical(&leg->steps.learned) > leg->parameters->troubling_offset_share * fabs(size);
    return troubling ? SEARCH_REASON_OFFSETS : SEARCH_REASON_BUDGET;
}

/* Leaves the step unfinished until the builds on its two sides are known to be sound. */
static void check_builds(const struct leg *leg, size_t gap, double size, struct findings_step *step,
                         struct findings *findings)
{
    struct rebuilds_check check = rebuilds_check_step(leg, gap, size);
    step->support = check.support;
    if (check.state == REBUILDS_WANTED) {
        step->reason = SEARCH_REASON_UNFINISHED;
        findings_ask(findings, &check.need);
    } else if (check.state == REBUILDS_IMPOSSIBLE) {
        step->reason = SEARCH_REASON_NO_REBUILD;
    }
}

static void add_range(const struct leg *leg, size_t index, struct findings *findings)
{
    /* While the hunt goes on, the range is where the step lies if there is one at all. */
    const struct steps_answer *best = leg->steps.answers[0];
    bool hopeful = leg->state == LEG_NARROWING && best->set.count == 1;
    double wanted = leg->parameters->range_chance * (hopeful ? 1 - leg->steps.chance_of_none : 1);
    struct steps_span span;
    if (steps_span(&leg->steps, &leg->survey, index, wanted, &span)) {
        double size = best->sizes[index];
        struct findings_step step = step_over(leg, span.first, span.last, size, findings);
        step.reason = reason_for_range(leg, span.first, span.last, size);
        if (step.reason == SEARCH_REASON_UNUSABLE && leg->state != LEG_NARROWING) {
            check_builds(leg, span.first, size, &step, findings);
        }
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
        /* The clean builds that confirm incremental ones are second builds of both sides. */
        if (confirm.need.clean) {
            step.support = SEARCH_SUPPORT_SAME_LEVEL;
        } else {
            check_builds(leg, gap, size, &step, findings);
        }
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

static struct leg enter(const struct leg *outer, const struct hunt_entry *entry)
{
    return (struct leg){outer->parameters, outer->hunt,   entry->line,   entry->prior,       entry->direction,
                        entry->origin, entry->extent, .rule = outer->rule};
}

/* False if the side line is innocent alone. */
static bool search_side(const struct leg *leg, size_t gap, double size, struct line *line,
                        struct walker *walker)
{
    struct findings *findings = walker->findings;
    size_t position = survey_gap_high(&leg->survey, gap);
    double unit = leg->extent / leg->line->count;
    struct hunt_entry entry = {
        .line = line,
        .prior = {leg->steps.learned, fabs(size), leg->prior.min_effect,
                  leg->line->outer ? leg->prior.whole_change : fabs(leg->ends.effect.size)},
        .direction = size > 0 ? 1 : -1,
        .origin = leg->origin + unit * (position - 1),
        .extent = unit,
    };
    struct leg side = enter(leg, &entry);
    size_t known = findings->step_count;
    bool asked = findings->need.count > 0;
    leg_study(&side);
    walk(&side, walker);
    if (!asked && findings->need.count && !walker->asking.line) {
        walker->asking = entry;
    }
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

static void follow_step(const struct leg *leg, size_t index, struct walker *walker)
{
    struct findings *findings = walker->findings;
    size_t gap = leg->steps.answers[0]->set.gaps[index];
    double size = leg->steps.answers[0]->sizes[index];
    if (!is_one_commit(leg, gap) || leg->steps.in_gap[gap] < leg->parameters->commit_chance) {
        add_range(leg, index, findings);
        return;
    }
    const struct line_inside *inside = inside_of(leg, gap);
    bool explained = false;
    for (size_t i = 0; i < inside->count; i++) {
        explained |= search_side(leg, gap, size, &inside->lines[i], walker);
    }
    if (!explained) {
        /* Stale outputs may be why nothing inside shows the step. */
        findings->distrusts_incremental |= inside->count > 0 && hunt_is_incremental(leg->hunt);
        blame(leg, gap, size, findings);
    }
}

static void confirm_early(struct leg *leg)
{
    const struct steps_answer *best = leg->steps.answers[0];
    for (size_t i = 0; i < best->set.count && !leg->need.count; i++) {
        size_t gap = best->set.gaps[i];
        if (is_one_commit(leg, gap) && leg->steps.in_gap[gap] > leg->parameters->chance_to_confirm &&
            !inside_of(leg, gap)->count) {
            struct confirm confirm = confirm_gap(leg, gap, best->sizes[i]);
            if (confirm.state == CONFIRM_WANTED && !confirm.effect.pairs && !confirm.need.clean) {
                leg->need = confirm.need;
            }
        }
    }
}

/* The leg has been studied. */
static void walk(struct leg *leg, struct walker *walker)
{
    struct findings *findings = walker->findings;
    if (leg->state == LEG_NARROWING && !leg->need.count) {
        confirm_early(leg);
    }
    if (leg->state == LEG_NARROWING && !leg->need.count) {
        leg_choose(leg);
    }
    if (leg->fitted && !leg->survey.counts_timeouts) {
        leg_plot(leg, findings);
    }
    size_t count = leg->state >= LEG_NARROWING ? leg->steps.answers[0]->set.count : 0;
    size_t first = count ? steps_dominant(&leg->steps) : SIZE_MAX;
    if (first != SIZE_MAX) {
        follow_step(leg, first, walker);
    }
    findings_ask(findings, &leg->need);
    for (size_t i = 0; i < count; i++) {
        if (i != first) {
            follow_step(leg, i, walker);
        }
    }
}

static enum findings_outcome outcome_of(const struct leg *leg, const struct findings *findings)
{
    if (leg->state == LEG_UNUSABLE) {
        return FINDINGS_MISSING;
    }
    if (leg->state == LEG_ALIKE && !findings->need.count) {
        return FINDINGS_NOT_REPRODUCED;
    }
    if (has_new_step(findings, 0, true)) {
        return FINDINGS_STEPS;
    }
    return findings->need.count ? FINDINGS_UNDECIDED : FINDINGS_NO_LASTING_STEP;
}

/* Halving may never land between a commit's revert and a later regression. So the commit that seems
 * to revert a culprit is measured, and if it is faster, the model finds the other steps. */
static void measure_reverts(const struct leg *range, struct findings *findings)
{
    const struct hunt *hunt = range->hunt;
    const struct survey *survey = &range->survey;
    for (size_t i = 0; i < findings->step_count && !findings->need.count; i++) {
        const struct findings_step *step = &findings->steps[i];
        const struct ledger_commit *revert =
            step->sought && step->reason == SEARCH_REASON_NONE
                ? line_store_revert(hunt->lines, hunt->ledger, step->via, step->commits[0])
                : NULL;
        size_t position = 0;
        while (revert && position < range->line->count &&
               range->line->commits[position] != revert) {
            position++;
        }
        if (!revert || position == range->line->count) {
            continue;
        }
        const struct probe_mark *mark = probe_mark_at(&survey->map, position);
        struct need need = {{revert}, 1, .stage = SEARCH_STAGE_NARROWING};
        if (mark) {
            need.commits[need.count++] = survey->nodes[survey->node_count - 1].commit;
            need.rounds = NEED_FIRST_ROUNDS;
        }
        size_t artifact = ledger_builds_of(hunt->ledger, revert)->artifact;
        if (!mark || (mark->usable && survey_point_of(survey, artifact) == SIZE_MAX)) {
            findings_ask(findings, &need);
        }
    }
}

/* Studies the bookmarked line alone. Tells whether it still has a need. */
static bool go_on_inside(const struct leg *range, struct hunt_entry bookmark, struct walker *walker)
{
    struct leg side = enter(range, &bookmark);
    leg_study(&side);
    walk(&side, walker);
    leg_clear(&side);
    struct findings *findings = walker->findings;
    findings->partial = findings->need.count > 0;
    if (findings->partial) {
        walker->asking = walker->asking.line ? walker->asking : bookmark;
    } else {
        findings->step_count = findings->level_count = findings->candidates_left = 0;
        findings->halvings_left = 0;
    }
    return findings->partial;
}

static void sum_up(const struct leg *leg, const struct hosts *hosts, struct findings *findings)
{
    const struct hunt *hunt = leg->hunt;
    findings->outcome = outcome_of(leg, findings);
    findings->looks_alike = leg->state == LEG_ALIKE || leg->ends.finding == ENDS_LOOK_ALIKE;
    findings->overall = findings_no_effect(
        hunt->series, leg->state == LEG_UNUSABLE ? SEARCH_CHANGE_MISSING : SEARCH_CHANGE_UNCLEAR);
    if (leg->fitted) {
        findings->overall = report(leg, &leg->ends.effect, findings);
        findings->ruled_out = fmax(leg->ends.ruled_out, hosts->ruled_out);
        findings->compare_launches = leg->ends.tails.worse.launches;
        findings->clarity = leg->ends.clarity;
        if (findings->outcome == FINDINGS_NOT_REPRODUCED) {
            effect_discount(&findings->overall, leg->direction, hunt->options->expect);
        }
        effect_withhold_same(&findings->overall, findings->outcome == FINDINGS_NOT_REPRODUCED
                                                     ? findings->ruled_out
                                                     : INFINITY);
    }
    findings->creeps = leg->state == LEG_CREEPING;
    if (leg->state >= LEG_NARROWING) {
        findings->build_spread = offsets_typical(&leg->steps.learned);
    }
    if (findings->outcome == FINDINGS_UNDECIDED) {
        findings->candidates_left = leg->line->count - 1;
        findings->halvings_left = log2(leg->line->count - 1);
    }
}

void hunt_run(const struct hunt *given, struct hunt_entry *bookmark, struct findings *findings)
{
    struct hosts hosts = hosts_choose(given, findings);
    struct hunt hunt = *given;
    hunt.source.hosts = hosts.chosen;
    struct leg leg = leg_of_range(&hunt);
    leg.intermittent_elsewhere = hosts.intermittent;
    leg_study(&leg);

    struct walker walker = {.findings = findings};
    bool deep = bookmark && bookmark->line && bookmark->line->depth > BOOKMARK_DEPTH;
    if (!deep || leg.state < LEG_NARROWING || !go_on_inside(&leg, *bookmark, &walker)) {
        walk(&leg, &walker);
        measure_reverts(&leg, findings);
        findings_cancel_steps(findings);
    }
    if (bookmark) {
        *bookmark = walker.asking;
    }
    hosts_settle_need(&hosts, &findings->need);
    sum_up(&leg, &hosts, findings);
    leg_clear(&leg);
}
