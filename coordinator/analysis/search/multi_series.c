#include "coordinator/analysis/search/multi_series.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/analysis/search/rebuilds.h"

/* Costs are kept within these bounds, so that neither kind of work ever looks free. */
#define LEAST_SECONDS 1e-4
#define UNTIMED_BUILD_LAUNCHES 20

#define LARGE_SUITE 32
#define FLOODED_SHARE 0.9

void multi_series_init(struct multi_series_search *multi, const struct search_history *history,
                       const struct search_options *options)
{
    *multi = (struct multi_series_search){.options = *options, .width = 1};
    multi->dataset.parameters = options->parameters ? options->parameters : &SEARCH_DEFAULTS;
    multi->dataset.pass_or_fail = options->pass_or_fail;
    line_store_init(&multi->lines, &multi->dataset, history);
}

void multi_series_clear(struct multi_series_search *multi)
{
    for (size_t i = 0; i < multi->count; i++) {
        findings_clear(&multi->findings[i]);
    }
    findings_clear(&multi->timeouts);
    free(multi->findings);
    free(multi->stamps);
    line_store_clear(&multi->lines);
    dataset_clear(&multi->dataset);
}

static const struct dataset_commit *end_of(const struct multi_series_search *multi, bool compare)
{
    const struct line *range = &multi->lines.range;
    return range->commits[compare ? range->count - 1 : 0];
}

static struct acquisition_costs costs_of(const struct multi_series_search *multi,
                                         const struct dataset_series *series)
{
    const struct dataset *dataset = &multi->dataset;
    double launch = fmax(LEAST_SECONDS, dataset_series_seconds(dataset, series));
    double build =
        dataset->timed_builds ? dataset_build_seconds(dataset) : UNTIMED_BUILD_LAUNCHES * launch;
    double own = dataset->filtered_launches ? dataset_series_own_seconds(dataset, series) : launch;
    return (struct acquisition_costs){dataset->parameters, fmax(LEAST_SECONDS, build), launch,
                                      multi->width, fmin(own, launch)};
}

static void share_culprits(struct multi_series_search *multi, const struct findings *findings)
{
    struct dataset *dataset = &multi->dataset;
    for (size_t i = 0; i < findings->step_count; i++) {
        const struct findings_step *step = &findings->steps[i];
        if (step->reason != SEARCH_REASON_NONE || step->commits[0]->found) {
            continue;
        }
        multi->found_count++;
        step->commits[0]->support = step->support;
        dataset_mark_found(dataset, step->commits[0]);
        for (const struct line *line = step->via; line->outer; line = line->outer) {
            dataset_mark_found(dataset, line->merge);
        }
    }
}

/* Tells whether the findings must be drawn again. Ends that were found alike stay so while their
 * builds do: in a large suite, each further look would be another chance of a false start. */
static bool restamp(const struct multi_series_search *multi, const struct series_search *search,
                    const struct findings *findings, struct multi_series_stamp *stamp)
{
    const struct dataset *dataset = &multi->dataset;
    struct multi_series_stamp now = {
        search->source.series->sample_count,
        dataset->revision,
        multi->width,
        {dataset_builds_of(dataset, end_of(multi, false))->artifact,
         dataset_builds_of(dataset, end_of(multi, true))->artifact},
        dataset->host_numbers.count,
        stamp->bookmark,
        stamp->pending_tag,
    };
    bool closed = findings->outcome == FINDINGS_NOT_REPRODUCED && now.ends[0] == stamp->ends[0] &&
                  now.ends[1] == stamp->ends[1] && now.hosts == stamp->hosts;
    bool changed = now.samples != stamp->samples || now.revision != stamp->revision ||
                   now.width != stamp->width;
    *stamp = now;
    return changed && !closed;
}

static void refresh(struct multi_series_search *multi, struct series_search search, bool whole,
                    struct findings *findings, struct multi_series_stamp *stamp)
{
    while (restamp(multi, &search, findings, stamp) || (whole && findings->partial)) {
        search.costs = costs_of(multi, search.source.series);
        findings_clear(findings);
        series_run(&search, whole ? NULL : &stamp->bookmark, findings);
        if (findings->distrusts_incremental) {
            dataset_use_clean_only(&multi->dataset);
        }
    }
}

static void refresh_series(struct multi_series_search *multi, size_t series, bool whole)
{
    struct dataset *dataset = &multi->dataset;
    struct series_search search = {
        dataset, &multi->lines, &multi->options, series,
        .source = {dataset, &dataset->series[series], dataset_tag_of(series), NULL}};
    refresh(multi, search, whole, &multi->findings[series], &multi->stamps[series]);
}

/* A launch that times out gives no values, so if the compare does that more than the baseline, the
 * timeouts are searched in place of the series. */
static void refresh_timeouts(struct multi_series_search *multi, bool whole)
{
    struct dataset *dataset = &multi->dataset;
    if (end_of(multi, true)->timeouts == 0) {
        return;
    }
    struct series_search search = {dataset, &multi->lines, &multi->options,
                                   .source = {dataset, &dataset->timeouts, DATASET_TAG_ALL, NULL}};
    refresh(multi, search, whole, &multi->timeouts, &multi->timeouts_stamp);
    enum findings_outcome outcome = multi->timeouts.outcome;
    multi->seeks_timeouts = outcome == FINDINGS_UNDECIDED || outcome == FINDINGS_STEPS;
}

static void make_room(struct multi_series_search *multi)
{
    size_t count = multi->dataset.series_count;
    multi->findings =
        memory_reserve(multi->findings, &multi->capacity, count + 1, sizeof(struct findings));
    multi->stamps = memory_reserve(multi->stamps, &multi->stamp_capacity, count + 1,
                                   sizeof(struct multi_series_stamp));
    multi->count = count;
}

static void refresh_all_series(struct multi_series_search *multi, bool whole)
{
    make_room(multi);
    size_t revision = 0;
    do {
        revision = multi->dataset.revision;
        for (size_t i = 0; i < multi->count; i++) {
            refresh_series(multi, i, whole);
        }
        for (size_t i = 0; multi->count > 1 && i < multi->count; i++) {
            if (!multi->findings[i].action.count) {
                share_culprits(multi, &multi->findings[i]);
            }
        }
    } while (revision != multi->dataset.revision);
}

void multi_series_complete(struct multi_series_search *multi)
{
    refresh_timeouts(multi, true);
    if (!multi->seeks_timeouts) {
        refresh_all_series(multi, true);
    }
}

/* The series that the last block was for, if it is still narrowing. Otherwise SIZE_MAX. */
static size_t carry_on(struct multi_series_search *multi)
{
    const struct dataset *dataset = &multi->dataset;
    if (!dataset->launch_count) {
        return SIZE_MAX;
    }
    size_t series = (size_t)dataset->launches[dataset->launch_count - 1].tag - 1;
    if (series >= multi->count) {
        return SIZE_MAX;
    }
    refresh_series(multi, series, false);
    const struct action *action = &multi->findings[series].action;
    return action->count && action->stage == SEARCH_STAGE_NARROWING ? series : SIZE_MAX;
}

/* Whether a large suite gave values for all its series at the last launch, as it does if it cannot
 * be filtered. Then they are not all worth a fresh look before every block. */
static bool is_swamped(const struct multi_series_search *multi)
{
    const struct dataset *dataset = &multi->dataset;
    size_t fed = 0;
    for (size_t i = 0; i < multi->count && i < dataset->series_count; i++) {
        const struct dataset_series *series = &dataset->series[i];
        fed += series->sample_count &&
               series->samples[series->sample_count - 1].launch + 1 == dataset->launch_count;
    }
    return fed >= LARGE_SUITE && fed > multi->count * FLOODED_SHARE;
}

/* What is confirmed becomes a suspect for the rest, so confirming goes first. */
bool multi_series_goes_before(const struct findings *a, const struct findings *b)
{
    return a->action.stage != b->action.stage ? a->action.stage > b->action.stage : a->snr > b->snr;
}

bool multi_series_is_flooded(const struct multi_series_search *multi)
{
    const struct dataset *dataset = &multi->dataset;
    return dataset->whole_launches > 0 && dataset->filtered_launches == 0;
}

/* Whether no series has a step, or looks as if it might. */
static bool all_look_alike(const struct multi_series_search *multi)
{
    bool any = false;
    for (size_t i = 0; i < multi->count; i++) {
        const struct findings *findings = &multi->findings[i];
        bool alike = findings->looks_alike || findings->outcome == FINDINGS_NO_LASTING_STEP;
        if (!alike && findings->outcome != FINDINGS_MISSING) {
            return false;
        }
        any |= alike;
    }
    return any && !multi->seeks_timeouts;
}

struct action multi_series_closing_action(const struct multi_series_search *multi)
{
    struct action action = {.stage = SEARCH_STAGE_ENDPOINTS};
    if (multi->options.checkout_only || !all_look_alike(multi)) {
        return action;
    }
    /* An odd build of an end, or a world that got faster, may show as a change the other way. It
     * may also cancel the regression exactly, so ends that look alike get a second baseline. */
    enum search_change opposite =
        multi->options.improvements ? SEARCH_CHANGE_REGRESSION : SEARCH_CHANGE_IMPROVEMENT;
    size_t reversed = 0;
    bool may_hide = false;
    for (size_t i = 0; i < multi->count; i++) {
        const struct findings *findings = &multi->findings[i];
        may_hide |= findings->looks_alike;
        reversed +=
            findings->overall.change == opposite &&
            findings->compare_launches >= multi->dataset.parameters->launches_to_see_mixture &&
            findings->snr < -multi->dataset.parameters->plain_snr;
    }
    const struct dataset *dataset = &multi->dataset;
    struct acquisition_costs costs = costs_of(multi, &dataset->timeouts);
    for (int compare = 0; compare < 2 && !action.count; compare++) {
        const struct dataset_builds *builds = dataset_builds_of(dataset, end_of(multi, compare));
        if (builds->count == 0 || builds->failures >= REBUILDS_MAX_FAILURES) {
            continue;
        }
        bool may_be_odd = builds->count == 1 &&
                          (reversed || (may_hide && !compare) || rebuilds_are_cheap(&costs));
        if (may_be_odd || builds->made[builds->count - 1].stale) {
            action.commits[action.count++] = end_of(multi, compare);
        }
    }
    return action;
}

const struct findings *multi_series_lead(struct multi_series_search *multi)
{
    refresh_timeouts(multi, false);
    if (multi->seeks_timeouts) {
        return multi->timeouts.action.count ? &multi->timeouts : NULL;
    }
    if (!is_swamped(multi) || carry_on(multi) == SIZE_MAX) {
        refresh_all_series(multi, false);
    }
    /* An incremental build may have missed the very change that is sought. */
    if (multi->options.incremental && !multi->dataset.clean_only && all_look_alike(multi)) {
        dataset_use_clean_only(&multi->dataset);
        refresh_all_series(multi, false);
    }
    size_t carried = carry_on(multi);
    if (carried != SIZE_MAX) {
        return &multi->findings[carried];
    }
    const struct findings *lead = NULL;
    for (size_t i = 0; i < multi->count; i++) {
        const struct findings *findings = &multi->findings[i];
        if (findings->action.count && (!lead || multi_series_goes_before(findings, lead))) {
            lead = findings;
        }
    }
    return lead;
}
