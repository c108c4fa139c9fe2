#include "coordinator/search/inquiry.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/search/timeouts.h"

/* Costs are kept within these bounds, so that neither kind of work ever looks free. */
#define LEAST_SECONDS 1e-4
#define UNTIMED_BUILD_LAUNCHES 20

#define LARGE_SUITE 32
#define FLOODED_SHARE 0.9

void inquiry_init(struct inquiry *inquiry, const struct search_history *history,
                  const struct search_options *options)
{
    *inquiry = (struct inquiry){.options = *options, .width = 1};
    line_store_init(&inquiry->lines, &inquiry->ledger, history);
}

void inquiry_clear(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->count; i++) {
        findings_clear(&inquiry->findings[i]);
    }
    free(inquiry->findings);
    free(inquiry->stamps);
    line_store_clear(&inquiry->lines);
    ledger_clear(&inquiry->ledger);
}

bool inquiry_hunts_timeouts(const struct inquiry *inquiry)
{
    const struct line *range = &inquiry->lines.range;
    return range->commits[range->count - 1]->timed_out && !range->commits[0]->unusable;
}

static struct hunt hunt_of(struct inquiry *inquiry, size_t series)
{
    return (struct hunt){&inquiry->ledger, &inquiry->lines, &inquiry->options, .series = series};
}

static struct choice_costs costs_of(const struct inquiry *inquiry, size_t series)
{
    const struct ledger *ledger = &inquiry->ledger;
    double launch = fmax(LEAST_SECONDS, ledger_series_seconds(ledger, series));
    double build =
        ledger->timed_builds ? ledger_build_seconds(ledger) : UNTIMED_BUILD_LAUNCHES * launch;
    return (struct choice_costs){fmax(LEAST_SECONDS, build), launch, inquiry->width};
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
        ledger_mark_found(ledger, step->commits[0]);
        for (const struct findings_path *path = step->via; path; path = path->outer) {
            ledger_mark_found(ledger, ledger_commit(ledger, path->commit->id));
        }
    }
}

static void refresh_series(struct inquiry *inquiry, size_t series)
{
    struct ledger *ledger = &inquiry->ledger;
    struct findings *findings = &inquiry->findings[series];
    struct inquiry_stamp *stamp = &inquiry->stamps[series];
    size_t samples = ledger->series[series].sample_count;
    while (stamp->samples != samples || stamp->revision != ledger->revision ||
           stamp->width != inquiry->width) {
        *stamp = (struct inquiry_stamp){samples, ledger->revision, inquiry->width};
        struct hunt hunt = hunt_of(inquiry, series);
        hunt.costs = costs_of(inquiry, series);
        findings_clear(findings);
        hunt_run(&hunt, findings);
        if (findings->distrusts_incremental) {
            ledger_use_clean_only(ledger);
        }
    }
}

static void make_room(struct inquiry *inquiry, size_t count)
{
    for (size_t i = count; i < inquiry->count; i++) {
        findings_clear(&inquiry->findings[i]);
    }
    inquiry->findings =
        memory_reserve(inquiry->findings, &inquiry->capacity, count + 1, sizeof(struct findings));
    inquiry->stamps = memory_reserve(inquiry->stamps, &inquiry->stamp_capacity, count + 1,
                                     sizeof(struct inquiry_stamp));
    inquiry->count = count;
}

void inquiry_refresh(struct inquiry *inquiry)
{
    if (inquiry_hunts_timeouts(inquiry)) {
        /* No launch could confirm a timeout of an incremental build any better than it was found.
         */
        ledger_use_clean_only(&inquiry->ledger);
        make_room(inquiry, 1);
        findings_clear(inquiry->findings);
        struct hunt hunt = hunt_of(inquiry, 0);
        timeouts_hunt(&hunt, inquiry->findings);
        return;
    }
    make_room(inquiry, inquiry->ledger.series_count);
    size_t revision = 0;
    do {
        revision = inquiry->ledger.revision;
        for (size_t i = 0; i < inquiry->count; i++) {
            refresh_series(inquiry, i);
        }
        for (size_t i = 0; inquiry->count > 1 && i < inquiry->count; i++) {
            if (!inquiry->findings[i].need.count) {
                share_culprits(inquiry, &inquiry->findings[i]);
            }
        }
    } while (revision != inquiry->ledger.revision);
}

/* The series that the last block was for, if it is still narrowing. Otherwise SIZE_MAX. */
static size_t carry_on(struct inquiry *inquiry)
{
    const struct ledger *ledger = &inquiry->ledger;
    if (!ledger->launch_count || inquiry_hunts_timeouts(inquiry)) {
        return SIZE_MAX;
    }
    size_t series = (size_t)ledger->launches[ledger->launch_count - 1].tag - 1;
    if (series >= inquiry->count) {
        return SIZE_MAX;
    }
    refresh_series(inquiry, series);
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

size_t inquiry_lead(struct inquiry *inquiry)
{
    if (!is_flooded(inquiry) || carry_on(inquiry) == SIZE_MAX) {
        inquiry_refresh(inquiry);
    }
    size_t lead = carry_on(inquiry);
    if (lead != SIZE_MAX) {
        return lead;
    }
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct findings *findings = &inquiry->findings[i];
        if (findings->need.count &&
            (lead == SIZE_MAX || goes_before(findings, &inquiry->findings[lead]))) {
            lead = i;
        }
    }
    return lead;
}
