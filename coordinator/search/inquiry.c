#include "coordinator/search/inquiry.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/search/rebuilds.h"

/* Costs are kept within these bounds, so that neither kind of work ever looks free. */
#define LEAST_SECONDS 1e-4
#define UNTIMED_BUILD_LAUNCHES 20


#define LARGE_SUITE 32
#define FLOODED_SHARE 0.9

void inquiry_init(struct inquiry *inquiry, const struct search_history *history,
                  const struct search_options *options)
{
    *inquiry = (struct inquiry){.options = *options, .width = 1};
    inquiry->ledger.parameters = options->parameters ? options->parameters : &SEARCH_DEFAULTS;
    line_store_init(&inquiry->lines, &inquiry->ledger, history);
}

void inquiry_clear(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->count; i++) {
        findings_clear(&inquiry->findings[i]);
    }
    findings_clear(&inquiry->timeouts);
    free(inquiry->findings);
    free(inquiry->stamps);
    line_store_clear(&inquiry->lines);
    ledger_clear(&inquiry->ledger);
}

static const struct ledger_commit *end_of(const struct inquiry *inquiry, bool compare)
{
    const struct line *range = &inquiry->lines.range;
    return range->commits[compare ? range->count - 1 : 0];
}

static struct choice_costs costs_of(const struct inquiry *inquiry,
                                    const struct ledger_series *series)
{
    const struct ledger *ledger = &inquiry->ledger;
    double launch = fmax(LEAST_SECONDS, ledger_series_seconds(ledger, series));
    double build =
        ledger->timed_builds ? ledger_build_seconds(ledger) : UNTIMED_BUILD_LAUNCHES * launch;
    return (struct choice_costs){ledger->parameters, fmax(LEAST_SECONDS, build), launch, inquiry->width};
}

static void share_culprits(struct inquiry *inquiry, const struct findings *findings)
{
    struct ledger *ledger = &inquiry->ledger;
    for (size_t i = 0; i < findings->step_count; i++) {
        const struct findings_step *step = &findings->steps[i];
        if (step->reason != SEARCH_REASON_NONE || step->commits[0]->found) {
            continue;
        }
        inquiry->found_count++;
        step->commits[0]->support = step->support;
        ledger_mark_found(ledger, step->commits[0]);
        for (const struct line *line = step->via; line->outer; line = line->outer) {
            ledger_mark_found(ledger, line->merge);
        }
    }
}

/* Tells whether the findings must be drawn again. Ends that were found alike stay so while their
 * builds do: in a large suite, each further look would be another chance of a false start. */
static bool restamp(const struct inquiry *inquiry, const struct hunt *hunt,
                    const struct findings *findings, struct inquiry_stamp *stamp)
{
    const struct ledger *ledger = &inquiry->ledger;
    struct inquiry_stamp now = {
        hunt->source.series->sample_count,
        ledger->revision,
        inquiry->width,
        {ledger_builds_of(ledger, end_of(inquiry, false))->artifact,
         ledger_builds_of(ledger, end_of(inquiry, true))->artifact},
        ledger->host_numbers.count,
        stamp->bookmark,
    };
    bool closed = findings->outcome == FINDINGS_NOT_REPRODUCED && now.ends[0] == stamp->ends[0] &&
                  now.ends[1] == stamp->ends[1] && now.hosts == stamp->hosts;
    bool changed = now.samples != stamp->samples || now.revision != stamp->revision ||
                   now.width != stamp->width;
    *stamp = now;
    return changed && !closed;
}

static void refresh(struct inquiry *inquiry, struct hunt hunt, bool whole,
                    struct findings *findings, struct inquiry_stamp *stamp)
{
    while (restamp(inquiry, &hunt, findings, stamp) || (whole && findings->partial)) {
        hunt.costs = costs_of(inquiry, hunt.source.series);
        findings_clear(findings);
        hunt_run(&hunt, whole ? NULL : &stamp->bookmark, findings);
        if (findings->distrusts_incremental) {
            ledger_use_clean_only(&inquiry->ledger);
        }
    }
}

static void refresh_series(struct inquiry *inquiry, size_t series, bool whole)
{
    struct ledger *ledger = &inquiry->ledger;
    struct hunt hunt = {ledger, &inquiry->lines, &inquiry->options, series,
                        .source = {ledger, &ledger->series[series], ledger_tag_of(series), NULL}};
    refresh(inquiry, hunt, whole, &inquiry->findings[series], &inquiry->stamps[series]);
}

/* A launch that times out gives no values, so if the compare does that more than the baseline, the
 * timeouts are hunted in place of the series. */
static void refresh_timeouts(struct inquiry *inquiry, bool whole)
{
    struct ledger *ledger = &inquiry->ledger;
    if (end_of(inquiry, true)->timeouts == 0) {
        return;
    }
    struct hunt hunt = {ledger, &inquiry->lines, &inquiry->options,
                        .source = {ledger, &ledger->timeouts, LEDGER_TAG_ALL, NULL}};
    refresh(inquiry, hunt, whole, &inquiry->timeouts, &inquiry->timeouts_stamp);
    enum findings_outcome outcome = inquiry->timeouts.outcome;
    inquiry->hunts_timeouts = outcome == FINDINGS_UNDECIDED || outcome == FINDINGS_STEPS;
}

static void make_room(struct inquiry *inquiry)
{
    size_t count = inquiry->ledger.series_count;
    inquiry->findings =
        memory_reserve(inquiry->findings, &inquiry->capacity, count + 1, sizeof(struct findings));
    inquiry->stamps = memory_reserve(inquiry->stamps, &inquiry->stamp_capacity, count + 1,
                                     sizeof(struct inquiry_stamp));
    inquiry->count = count;
}

static void refresh_all_series(struct inquiry *inquiry, bool whole)
{
    make_room(inquiry);
    size_t revision = 0;
    do {
        revision = inquiry->ledger.revision;
        for (size_t i = 0; i < inquiry->count; i++) {
            refresh_series(inquiry, i, whole);
        }
        for (size_t i = 0; inquiry->count > 1 && i < inquiry->count; i++) {
            if (!inquiry->findings[i].need.count) {
                share_culprits(inquiry, &inquiry->findings[i]);
            }
        }
    } while (revision != inquiry->ledger.revision);
}

void inquiry_complete(struct inquiry *inquiry)
{
    refresh_timeouts(inquiry, true);
    if (!inquiry->hunts_timeouts) {
        refresh_all_series(inquiry, true);
    }
}

/* The series that the last block was for, if it is still narrowing. Otherwise SIZE_MAX. */
static size_t carry_on(struct inquiry *inquiry)
{
    const struct ledger *ledger = &inquiry->ledger;
    if (!ledger->launch_count) {
        return SIZE_MAX;
    }
    size_t series = (size_t)ledger->launches[ledger->launch_count - 1].tag - 1;
    if (series >= inquiry->count) {
        return SIZE_MAX;
    }
    refresh_series(inquiry, series, false);
    const struct need *need = &inquiry->findings[series].need;
    return need->count && need->stage == SEARCH_STAGE_NARROWING ? series : SIZE_MAX;
}

/* Whether a large suite gave values for all its series at the last launch, as it does if it cannot
 * be filtered. Then they are not all worth a fresh look before every block. */
static bool is_flooded(const struct inquiry *inquiry)
{
    const struct ledger *ledger = &inquiry->ledger;
    size_t fed = 0;
    for (size_t i = 0; i < inquiry->count && i < ledger->series_count; i++) {
        const struct ledger_series *series = &ledger->series[i];
        fed += series->sample_count &&
               series->samples[series->sample_count - 1].launch + 1 == ledger->launch_count;
    }
    return fed >= LARGE_SUITE && fed > inquiry->count * FLOODED_SHARE;
}

/* What is confirmed becomes a suspect for the rest, so confirming goes first. */
static bool goes_before(const struct findings *a, const struct findings *b)
{
    return a->need.stage != b->need.stage ? a->need.stage > b->need.stage : a->clarity > b->clarity;
}

/* Whether no series has a step, or looks as if it might. */
static bool all_look_alike(const struct inquiry *inquiry)
{
    bool any = false;
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct findings *findings = &inquiry->findings[i];
        bool alike = findings->looks_alike || findings->outcome == FINDINGS_NO_LASTING_STEP;
        if (!alike && findings->outcome != FINDINGS_MISSING) {
            return false;
        }
        any |= alike;
    }
    return any && !inquiry->hunts_timeouts;
}

struct need inquiry_closing_need(const struct inquiry *inquiry)
{
    struct need need = {.stage = SEARCH_STAGE_ENDPOINTS};
    if (inquiry->options.checkout_only || !all_look_alike(inquiry)) {
        return need;
    }
    /* An odd build of an end, or a world that got faster, may show as a change the other way. */
    enum search_change opposite =
        inquiry->options.improvements ? SEARCH_CHANGE_REGRESSION : SEARCH_CHANGE_IMPROVEMENT;
    size_t reversed = 0;
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct findings *findings = &inquiry->findings[i];
        reversed += findings->overall.change == opposite && findings->clarity < -inquiry->ledger.parameters->plain_snr;
    }
    const struct ledger *ledger = &inquiry->ledger;
    struct choice_costs costs = costs_of(inquiry, &ledger->timeouts);
    for (int compare = 0; compare < 2 && !need.count; compare++) {
        const struct ledger_builds *builds = ledger_builds_of(ledger, end_of(inquiry, compare));
        if (builds->count == 0 || builds->failures >= REBUILDS_MAX_FAILURES) {
            continue;
        }
        bool may_be_odd = builds->count == 1 && (reversed || rebuilds_are_cheap(&costs));
        if (may_be_odd || builds->made[builds->count - 1].stale) {
            need.commits[need.count++] = end_of(inquiry, compare);
        }
    }
    return need;
}

const struct findings *inquiry_lead(struct inquiry *inquiry)
{
    refresh_timeouts(inquiry, false);
    if (inquiry->hunts_timeouts) {
        return inquiry->timeouts.need.count ? &inquiry->timeouts : NULL;
    }
    if (!is_flooded(inquiry) || carry_on(inquiry) == SIZE_MAX) {
        refresh_all_series(inquiry, false);
    }
    /* An incremental build may have missed the very change that is sought. */
    if (inquiry->options.incremental && !inquiry->ledger.clean_only && all_look_alike(inquiry)) {
        ledger_use_clean_only(&inquiry->ledger);
        refresh_all_series(inquiry, false);
    }
    size_t carried = carry_on(inquiry);
    if (carried != SIZE_MAX) {
        return &inquiry->findings[carried];
    }
    const struct findings *lead = NULL;
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct findings *findings = &inquiry->findings[i];
        if (findings->need.count && (!lead || goes_before(findings, lead))) {
            lead = findings;
        }
    }
    return lead;
}
