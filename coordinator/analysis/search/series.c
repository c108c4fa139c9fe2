#include "coordinator/analysis/search/series.h"

#include <math.h>

#include "coordinator/analysis/search/hosts.h"
#include "coordinator/analysis/search/rebuilds.h"

/* Above this depth of merges, studying every outer line again for each action costs too much. */
#define BOOKMARK_DEPTH 4

struct walker {
    struct findings *findings;
    struct series_entry asking; /* The side line whose action stands. */
};

static void walk(struct segment *segment, struct walker *walker);

static const struct line_inside *inside_of(const struct segment *segment, size_t gap)
{
    static const struct line_inside nothing = {0};
    const struct series_search *search = segment->search;
    if (search->options->first_parent || segment->line->depth >= LINE_MAX_DEPTH) {
        return &nothing;
    }
    return line_store_inside(search->lines, search->dataset, segment->line,
                             survey_gap_high(&segment->survey, gap));
}

static bool is_one_commit(const struct segment *segment, size_t gap)
{
    return survey_gap_high(&segment->survey, gap) - survey_gap_low(&segment->survey, gap) == 1;
}

static struct search_effect report(const struct segment *segment, const struct effect *effect,
                                   struct findings *findings)
{
    struct search_effect reported =
        effect_report(effect, &findings->arena, &segment->survey, &segment->fit);
    reported.series = segment->search->series;
    return reported;
}

/* A step of `size` somewhere in these gaps, with the effect that the search's launches show. */
static struct findings_step step_over(const struct segment *segment, size_t first, size_t last,
                                      double size, struct findings *findings)
{
    size_t low = survey_gap_low(&segment->survey, first);
    size_t high = survey_gap_high(&segment->survey, last);
    struct effect effect = effect_between(&segment->survey, &segment->fit, first, last + 1);
    struct findings_step step = {
        .commits = &segment->line->commits[low + 1],
        .count = high - low,
        .before = segment->line->commits[low],
        .after = segment->line->commits[high],
        .via = segment->line,
        .reason = SEARCH_REASON_UNFINISHED,
        .effect = report(segment, &effect, findings),
        .size = fabs(size),
        .model_size = fabs(size),
        .position = segment->origin + segment->extent * high / segment->line->count,
        .sought = (size < 0) == (segment_of_range(segment->search).direction < 0),
        .timeouts = segment->survey.counts_timeouts,
    };
    /* The model is sure of the step from all the builds, even where these two alone are not. */
    step.effect.change = size > 0 ? SEARCH_CHANGE_REGRESSION : SEARCH_CHANGE_IMPROVEMENT;
    return step;
}

static enum search_reason reason_for_range(const struct segment *segment, size_t first, size_t last,
                                           double size)
{
    if (first == last && !is_one_commit(segment, first) &&
        !survey_gap_is_open(&segment->survey, first)) {
        return SEARCH_REASON_UNUSABLE;
    }
    if (segment->state == SEGMENT_NARROWING) {
        return SEARCH_REASON_UNFINISHED;
    }
    bool troubling = offsets_typical(&segment->steps.learned) >
                     segment->parameters->troubling_offset_share * fabs(size);
    return troubling ? SEARCH_REASON_OFFSETS : SEARCH_REASON_BUDGET;
}

/* Leaves the step unfinished until the builds on its two sides are known to be sound. */
static void check_builds(const struct segment *segment, size_t gap, double size,
                         struct findings_step *step, struct findings *findings)
{
    struct rebuilds_check check = rebuilds_check_step(segment, gap, size);
    step->support = check.support;
    if (check.state == REBUILDS_WANTED) {
        step->reason = SEARCH_REASON_UNFINISHED;
        findings_ask(findings, &check.action);
    } else if (check.state == REBUILDS_IMPOSSIBLE) {
        step->reason = SEARCH_REASON_NO_REBUILD;
    }
}

static void add_range(const struct segment *segment, size_t index, struct findings *findings)
{
    /* While the search goes on, the range is where the step lies if there is one at all. */
    const struct steps_answer *best = segment->steps.answers[0];
    bool hopeful = segment->state == SEGMENT_NARROWING && best->set.count == 1;
    double wanted =
        segment->parameters->range_chance * (hopeful ? 1 - segment->steps.chance_of_none : 1);
    struct steps_span span;
    if (steps_span(&segment->steps, &segment->survey, index, wanted, &span)) {
        double size = best->sizes[index];
        struct findings_step step = step_over(segment, span.first, span.last, size, findings);
        step.reason = reason_for_range(segment, span.first, span.last, size);
        if (step.reason == SEARCH_REASON_UNUSABLE && segment->state != SEGMENT_NARROWING) {
            check_builds(segment, span.first, size, &step, findings);
        }
        findings_add_step(findings, &step);
    }
}

static void blame(const struct segment *segment, size_t gap, double size, struct findings *findings)
{
    struct findings_step step = step_over(segment, gap, gap, size, findings);
    struct confirm confirm = confirm_gap(segment, gap, size);
    if (confirm.state == CONFIRM_WANTED) {
        findings_ask(findings, &confirm.action);
    } else if (confirm.state == CONFIRM_PASSED) {
        step.reason = SEARCH_REASON_NONE;
        step.effect = report(segment, &confirm.effect, findings);
        step.size = fabs(confirm.effect.size);
        /* The clean builds that confirm incremental ones are second builds of both sides. */
        if (confirm.action.clean) {
            step.support = SEARCH_SUPPORT_SAME_LEVEL;
        } else {
            check_builds(segment, gap, size, &step, findings);
        }
        findings_ask(findings, &confirm.action);
    } else if (confirm.action.clean) {
        findings->distrusts_incremental = true;
    } else {
        return;
    }
    findings_add_step(findings, &step);
}

/* The side line as a whole, or the merge itself, holds the step. */
static void add_whole_side(const struct segment *side, struct findings_step merge,
                           enum search_reason reason, struct findings *findings)
{
    size_t first = side->line->baseless ? 0 : 1;
    merge.merge = merge.commits[0];
    merge.commits = &side->line->commits[first];
    merge.count = side->line->count - first;
    merge.reason = reason;
    if (side->state == SEGMENT_ALIKE && side->survey.low == 0) {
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

static struct segment enter(const struct segment *outer, const struct series_entry *entry)
{
    return (struct segment){outer->parameters, outer->search, entry->line,   entry->prior,
                            entry->direction,  entry->origin, entry->extent, .rule = outer->rule};
}

/* False if the side line is innocent alone. */
static bool search_side(const struct segment *segment, size_t gap, double size, struct line *line,
                        struct walker *walker)
{
    struct findings *findings = walker->findings;
    size_t position = survey_gap_high(&segment->survey, gap);
    double unit = segment->extent / segment->line->count;
    struct series_entry entry = {
        .line = line,
        .prior = {segment->steps.learned, fabs(size), segment->prior.min_effect,
                  segment->line->outer ? segment->prior.whole_change
                                       : fabs(segment->ends.effect.size)},
        .direction = size > 0 ? 1 : -1,
        .origin = segment->origin + unit * (position - 1),
        .extent = unit,
    };
    struct segment side = enter(segment, &entry);
    size_t known = findings->step_count;
    bool asked = findings->action.count > 0;
    segment_study(&side);
    walk(&side, walker);
    if (!asked && findings->action.count && !walker->asking.line) {
        walker->asking = entry;
    }
    struct findings_step merge = step_over(segment, gap, gap, size, findings);
    bool explains = has_new_step(findings, known, merge.sought);
    bool seen_whole =
        side.survey.has_ends && side.survey.low == 0 && side.survey.high == line->count - 1;
    bool busy = side.state == SEGMENT_UNDECIDED || side.state == SEGMENT_NARROWING;
    if (!explains && (busy || (!seen_whole && !line->baseless))) {
        add_whole_side(&side, merge, busy ? SEARCH_REASON_UNFINISHED : SEARCH_REASON_UNUSABLE,
                       findings);
        explains = true;
    } else if (!explains && side.state >= SEGMENT_CREEPING) {
        add_whole_side(&side, merge, SEARCH_REASON_OFFSETS, findings);
        explains = true;
    }
    segment_clear(&side);
    return explains;
}

static void follow_step(const struct segment *segment, size_t index, struct walker *walker)
{
    struct findings *findings = walker->findings;
    size_t gap = segment->steps.answers[0]->set.gaps[index];
    double size = segment->steps.answers[0]->sizes[index];
    if (!is_one_commit(segment, gap) ||
        segment->steps.in_gap[gap] < segment->parameters->commit_chance) {
        add_range(segment, index, findings);
        return;
    }
    const struct line_inside *inside = inside_of(segment, gap);
    bool explained = false;
    for (size_t i = 0; i < inside->count; i++) {
        explained |= search_side(segment, gap, size, &inside->lines[i], walker);
    }
    if (!explained) {
        /* Stale outputs may be why nothing inside shows the step. */
        findings->distrusts_incremental |=
            inside->count > 0 && series_is_incremental(segment->search);
        blame(segment, gap, size, findings);
    }
}

static void confirm_early(struct segment *segment)
{
    const struct steps_answer *best = segment->steps.answers[0];
    for (size_t i = 0; i < best->set.count && !segment->action.count; i++) {
        size_t gap = best->set.gaps[i];
        if (is_one_commit(segment, gap) &&
            segment->steps.in_gap[gap] > segment->parameters->chance_to_confirm &&
            !inside_of(segment, gap)->count) {
            struct confirm confirm = confirm_gap(segment, gap, best->sizes[i]);
            if (confirm.state == CONFIRM_WANTED && !confirm.effect.pairs && !confirm.action.clean) {
                segment->action = confirm.action;
            }
        }
    }
}

/* The segment has been studied. */
static void walk(struct segment *segment, struct walker *walker)
{
    struct findings *findings = walker->findings;
    if (segment->state == SEGMENT_NARROWING && !segment->action.count) {
        confirm_early(segment);
    }
    if (segment->state == SEGMENT_NARROWING && !segment->action.count) {
        segment_choose(segment);
    }
    if (segment->fitted && !segment->survey.counts_timeouts) {
        segment_plot(segment, findings);
    }
    size_t count = segment->state >= SEGMENT_NARROWING ? segment->steps.answers[0]->set.count : 0;
    size_t first = count ? steps_dominant(&segment->steps) : SIZE_MAX;
    if (first != SIZE_MAX) {
        follow_step(segment, first, walker);
    }
    findings_ask(findings, &segment->action);
    for (size_t i = 0; i < count; i++) {
        if (i != first) {
            follow_step(segment, i, walker);
        }
    }
}

static enum findings_outcome outcome_of(const struct segment *segment,
                                        const struct findings *findings)
{
    if (segment->state == SEGMENT_UNUSABLE) {
        return FINDINGS_MISSING;
    }
    if (segment->state == SEGMENT_ALIKE && !findings->action.count) {
        return FINDINGS_NOT_REPRODUCED;
    }
    if (has_new_step(findings, 0, true)) {
        return FINDINGS_STEPS;
    }
    return findings->action.count ? FINDINGS_UNDECIDED : FINDINGS_NO_LASTING_STEP;
}

/* The prior chance of the commits between a position and the next build that was measured. */
static double unseen_after(const struct survey *survey, size_t position)
{
    size_t node = 0;
    while (node + 1 < survey->node_count && survey->nodes[node].first < position) {
        node++;
    }
    return line_mass(survey->map.line, position, survey->nodes[node].first);
}

/* Halving may never land between a commit's revert and a later regression. So the commit that seems
 * to revert a culprit is measured, and if it is faster than the build before it, the model finds
 * the other steps. Only then is it a suspect: most such commits merely edit the culprit's lines,
 * and are as innocent as any.
 */
static void measure_reverts(const struct segment *range, struct findings *findings)
{
    const struct series_search *search = range->search;
    const struct survey *survey = &range->survey;
    for (size_t i = 0; i < findings->step_count; i++) {
        const struct findings_step *step = &findings->steps[i];
        bool due = step->sought && step->reason == SEARCH_REASON_NONE && !findings->action.count;
        struct dataset_commit *revert =
            due ? line_store_revert(search->lines, search->dataset, step->via, step->commits[0])
            : step->count == 1 ? step->commits[0]->revert
                               : NULL;
        size_t position = 0;
        while (revert && position < range->line->count &&
               range->line->commits[position] != revert) {
            position++;
        }
        if (!revert || position == range->line->count) {
            continue;
        }
        size_t node = survey_node_at(survey, position);
        if (node != SIZE_MAX && node > 0 && !revert->suspect &&
            range->direction * (range->fit.level[node - 1] - range->fit.level[node]) >
                step->model_size / 2) {
            revert->suspect = true;
            search->dataset->revision++;
        }
        if (step->commits[0]->only_rewritten && !rebuilds_are_cheap(&search->costs) &&
            unseen_after(survey, position) < range->parameters->unseen_share_after_rewrite) {
            continue;
        }
        const struct line_mark *mark = line_mark_at(&survey->map, position);
        struct action action = {{revert}, 1, .stage = SEARCH_STAGE_NARROWING};
        if (mark) {
            action.commits[action.count++] = survey->nodes[survey->node_count - 1].commit;
            action.rounds = ACTION_FIRST_ROUNDS;
        }
        size_t artifact = dataset_builds_of(search->dataset, revert)->artifact;
        if (due && (!mark || (mark->usable && survey_point_of(survey, artifact) == SIZE_MAX))) {
            findings_ask(findings, &action);
        }
    }
}

/* Studies the bookmarked line alone. Tells whether it still has an action. */
static bool go_on_inside(const struct segment *range, struct series_entry bookmark,
                         struct walker *walker)
{
    struct segment side = enter(range, &bookmark);
    segment_study(&side);
    walk(&side, walker);
    segment_clear(&side);
    struct findings *findings = walker->findings;
    findings->partial = findings->action.count > 0;
    if (findings->partial) {
        walker->asking = walker->asking.line ? walker->asking : bookmark;
    } else {
        findings->step_count = findings->level_count = findings->candidates_left = 0;
        findings->halvings_left = 0;
    }
    return findings->partial;
}

static void sum_up(const struct segment *segment, const struct hosts *hosts,
                   struct findings *findings)
{
    const struct series_search *search = segment->search;
    findings->outcome = outcome_of(segment, findings);
    findings->looks_alike =
        segment->state == SEGMENT_ALIKE || segment->ends.finding == ENDS_LOOK_ALIKE;
    findings->overall = findings_no_effect(search->series, segment->state == SEGMENT_UNUSABLE
                                                               ? SEARCH_CHANGE_MISSING
                                                               : SEARCH_CHANGE_UNCLEAR);
    if (segment->fitted) {
        findings->overall = report(segment, &segment->ends.effect, findings);
        findings->ruled_out = fmax(segment->ends.ruled_out, hosts->ruled_out);
        findings->compare_launches = segment->ends.tails.worse.launches;
        findings->snr = segment->ends.snr;
        if (findings->outcome == FINDINGS_NOT_REPRODUCED) {
            effect_discount(&findings->overall, segment->direction, search->options->expect);
        }
        effect_withhold_same(&findings->overall, findings->outcome == FINDINGS_NOT_REPRODUCED
                                                     ? fmax(0, segment->ends.tails.mean_bound)
                                                     : INFINITY);
    }
    findings->creeps = segment->state == SEGMENT_CREEPING;
    if (segment->state >= SEGMENT_NARROWING) {
        findings->build_spread = offsets_typical(&segment->steps.learned);
    }
    if (findings->outcome == FINDINGS_UNDECIDED) {
        findings->candidates_left = segment->line->count - 1;
        findings->halvings_left = log2(segment->line->count - 1);
    }
}

void series_run(const struct series_search *given, struct series_entry *bookmark,
                struct findings *findings)
{
    struct hosts hosts = hosts_choose(given, findings);
    struct series_search search = *given;
    search.source.hosts = hosts.chosen;
    struct segment segment = segment_of_range(&search);
    segment.intermittent_elsewhere = hosts.intermittent;
    segment_study(&segment);

    struct walker walker = {.findings = findings};
    bool deep = bookmark && bookmark->line && bookmark->line->depth > BOOKMARK_DEPTH;
    if (!deep || segment.state < SEGMENT_NARROWING || !go_on_inside(&segment, *bookmark, &walker)) {
        walk(&segment, &walker);
        measure_reverts(&segment, findings);
        findings_cancel_steps(findings);
    }
    if (bookmark) {
        *bookmark = walker.asking;
    }
    hosts_settle_action(&hosts, &findings->action);
    sum_up(&segment, &hosts, findings);
    segment_clear(&segment);
}
