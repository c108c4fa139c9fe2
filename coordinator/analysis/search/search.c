#include "coordinator/analysis/search/search.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/analysis/search/dispatch.h"

/* What one clear step takes: launches for the ends and the confirmation, and for each halving. */
#define USUAL_FIXED_LAUNCHES 14
#define USUAL_LAUNCHES_PER_HALVING 3

/* Ends a search whatever its budget, and even if its launches report that they take no time. */
#define MAX_LAUNCHES_PER_SERIES 20000

const struct search_parameters SEARCH_DEFAULTS = {
#define PARAMETER(name, value) .name = (value),
#include "coordinator/analysis/search/parameters.def"
#undef PARAMETER
};

struct search {
    struct multi_series_search multi;
    struct arena decision_arena, verdict_arena;
    struct search_decision decision;
    struct search_verdict verdict;
};

struct search *search_new(const struct search_history *history,
                          const struct search_options *options)
{
    struct search *search = memory_new(sizeof(*search));
    multi_series_init(&search->multi, history, options);
    return search;
}

void search_free(struct search *search)
{
    if (search) {
        multi_series_clear(&search->multi);
        arena_clear(&search->decision_arena);
        arena_clear(&search->verdict_arena);
        free(search);
    }
}

size_t search_add_series(struct search *search, size_t benchmark, bool higher_is_better)
{
    return dataset_add_series(&search->multi.dataset, benchmark, higher_is_better);
}

void search_add_build(struct search *search, const struct search_build *build)
{
    dataset_add_build(&search->multi.dataset, build);
}

void search_add_unusable(struct search *search, const char *commit, bool timed_out, double seconds)
{
    dataset_add_unusable(&search->multi.dataset, commit, timed_out, seconds);
}

void search_add_block(struct search *search, const struct search_block *block)
{
    struct dataset *dataset = &search->multi.dataset;
    dataset_add_block(dataset, block);
    /* This is how a replay learns that incremental builds had been given up. */
    if (search->multi.options.incremental && block->clean &&
        block->purpose == SEARCH_PURPOSE_SEARCH) {
        dataset_use_clean_only(dataset);
    }
}

void search_set_weight(struct search *search, size_t benchmark, const char *commit, double weight)
{
    struct dataset *dataset = &search->multi.dataset;
    dataset_commit(dataset, commit)->weight = weight;
    dataset->has_weights = true;
    dataset->weighed_benchmark = benchmark;
    dataset->revision++;
}

struct search_estimate search_estimate(size_t candidates, double build_seconds,
                                       double launch_seconds)
{
    size_t halvings = candidates > 1 ? (size_t)ceil(log2(candidates)) : 0;
    size_t builds = halvings + 2;
    size_t launches = USUAL_FIXED_LAUNCHES + USUAL_LAUNCHES_PER_HALVING * halvings;
    return (struct search_estimate){builds, launches,
                                    builds * build_seconds + launches * launch_seconds};
}

static double budget_of(const struct multi_series_search *multi)
{
    const struct search_parameters *parameters = multi->dataset.parameters;
    if (multi->options.budget_seconds > 0) {
        return multi->options.budget_seconds;
    }
    const struct dataset *dataset = &multi->dataset;
    double bisections = parameters->budget_bisections +
                        parameters->budget_bisections_per_culprit * multi->found_count;
    double builds = bisections * (log2(multi->lines.range.count) + 4) * sqrt(multi->width);
    double launches = parameters->budget_launches +
                      parameters->budget_launches_per_series * dataset->series_count;
    builds += parameters->budget_bisections_per_culprit * multi->lines.side_halvings;
    launches += parameters->budget_bisections_per_culprit * USUAL_LAUNCHES_PER_HALVING *
                multi->lines.side_halvings;
    return builds * dataset_build_seconds(dataset) + launches * dataset_launch_seconds(dataset) +
           dataset->unusable_seconds;
}

static bool is_out_of_budget(const struct multi_series_search *multi)
{
    const struct dataset *dataset = &multi->dataset;
    double budget = budget_of(multi);
    return (budget > 0 && dataset->spent_seconds >= budget) ||
           dataset->block_count + dataset->launch_count >
               MAX_LAUNCHES_PER_SERIES * (dataset->series_count + 1);
}

/* Series are only known once the ends have run, so the first block is for all of them. */
static struct action opening_action(const struct multi_series_search *multi)
{
    const struct line *range = &multi->lines.range;
    const struct dataset_commit *ends[] = {range->commits[0], range->commits[range->count - 1]};
    struct action action = {.stage = SEARCH_STAGE_ENDPOINTS};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const struct dataset_builds *build = dataset_builds_of(&multi->dataset, ends[i]);
        if ((ends[i]->unusable && !ends[i]->timed_out) || (build->tried && !build->artifact)) {
            return (struct action){0};
        }
        if (!build->tried) {
            action.commits[action.count++] = ends[i];
        }
    }
    if (!action.count && !(ends[0]->launched && ends[1]->launched)) {
        action = (struct action){
            {ends[0], ends[1]}, 2, ACTION_FIRST_ROUNDS, .stage = SEARCH_STAGE_ENDPOINTS};
    }
    return action;
}

/* The launches that one series is expected to take from here on, if it has `halvings` to go. */
static double launches_left(const struct multi_series_search *multi, size_t series, double halvings)
{
    const struct search_parameters *parameters = multi->dataset.parameters;
    const struct findings *findings = &multi->findings[series];
    double had = (double)multi->dataset.series[series].sample_count;
    if (findings->outcome == FINDINGS_UNDECIDED) {
        /* What has not shown after so many launches tends to take as many again. */
        return fmax(had, findings->looks_alike ? 1.5 * parameters->launches_to_exclude - had : 0);
    }
    double each = fmax(USUAL_LAUNCHES_PER_HALVING, parameters->launches_at_unit_snr /
                                                       fmax(findings->snr * findings->snr, 0.25));
    return fmax(each * (halvings + 2), parameters->least_share_left * had);
}

static struct search_progress progress_of(const struct multi_series_search *multi,
                                          enum search_stage stage, const struct findings *lead)
{
    const struct dataset *dataset = &multi->dataset;
    size_t candidates = lead ? lead->candidates_left : multi->lines.range.count - 1;
    struct search_progress progress = {stage, candidates ? candidates : 1, .ratio = NAN};
    if (!dataset->launch_count) {
        return progress;
    }
    bool may_end = !lead || (lead->outcome == FINDINGS_UNDECIDED && lead->snr < 1);
    double halvings = may_end ? 0 : lead->halvings_left;
    double launch_seconds = 0;
    size_t open = 0;
    for (size_t i = 0; !multi->seeks_timeouts && i < multi->count; i++) {
        const struct findings *findings = &multi->findings[i];
        if (findings->action.count) {
            /* The others mostly share the lead's culprit, and need only check it. */
            double seconds =
                launches_left(multi, i, findings == lead ? halvings : 0) *
                (dataset->filtered_launches ? dataset_series_own_seconds
                                            : dataset_series_seconds)(dataset, &dataset->series[i]);
            launch_seconds = dataset->filtered_launches ? launch_seconds + seconds
                                                        : fmax(launch_seconds, seconds);
            open++;
        }
    }
    if (lead && !multi->seeks_timeouts) {
        progress.series = (size_t)(lead - multi->findings);
        progress.ratio = lead->overall.ratio;
    } else {
        launch_seconds =
            USUAL_LAUNCHES_PER_HALVING * (halvings + 2) * dataset_launch_seconds(dataset);
    }
    /* Either verdict is likely to need a build to be made again. */
    double builds =
        fmax(halvings + 1,
             may_end ? 0 : dataset->parameters->least_share_left * (double)dataset->build_count);
    double machine_seconds = fmin(builds * dataset_build_seconds(dataset) + launch_seconds,
                                  budget_of(multi) - dataset->spent_seconds);
    progress.fraction_done =
        dataset->spent_seconds / fmax(1e-9, dataset->spent_seconds + machine_seconds);
    double rounds = multi->width > 1 ? ceil(builds / log2((double)multi->width + 1)) : builds;
    double launchers =
        dataset->filtered_launches ? fmax(1, fmin((double)open, (double)multi->width)) : 1;
    progress.seconds_left =
        fmin(machine_seconds, rounds * dataset_build_seconds(dataset) + launch_seconds / launchers);
    return progress;
}

const struct search_decision *search_decide(struct search *search, const struct search_lab *lab)
{
    struct multi_series_search *multi = &search->multi;
    struct search_decision *decision = &search->decision;
    decision->task_spec_count = decision->cancelled_count = 0;
    bool overlaps = lab->width > 1 && lab->host_count > 0;
    if (lab->pending_count && !overlaps) {
        return decision;
    }
    arena_clear(&search->decision_arena);
    /* One machine is left for the launches that go on meanwhile. */
    multi->width = overlaps && lab->width > 2 ? lab->width - 1 : lab->width ? lab->width : 1;
    dataset_set_hosts(&multi->dataset, lab);
    struct dispatch dispatch = {multi,    lab,      &search->decision_arena,
                                decision, overlaps, .first = opening_action(multi)};
    const struct findings *lead = NULL;
    if (!dispatch.first.count) {
        lead = multi_series_lead(multi);
        /* The ends are rebuilt before the many launches that rule out a rare slowdown. */
        dispatch.first = multi_series_closing_action(multi);
    }
    if (!dispatch.first.count && lead) {
        dispatch.first = lead->action;
        dispatch.lead = multi->seeks_timeouts ? NULL : lead;
    }
    if (!dispatch.first.count || is_out_of_budget(multi)) {
        dispatch.first = (struct action){0};
        decision->progress = (struct search_progress){SEARCH_STAGE_FINISHED, .fraction_done = 1};
    } else {
        decision->progress = progress_of(multi, dispatch.first.stage, lead);
    }
    dispatch.seconds_allowed = budget_of(multi) - multi->dataset.spent_seconds;
    dispatch_tasks(&dispatch);
    return decision;
}

const struct search_verdict *search_verdict(struct search *search)
{
    struct multi_series_search *multi = &search->multi;
    multi_series_complete(multi);
    const struct findings *findings = multi->seeks_timeouts ? &multi->timeouts : multi->findings;
    size_t count = multi->seeks_timeouts ? 1 : multi->count;
    bool wants_more =
        opening_action(multi).count > 0 || multi_series_closing_action(multi).count > 0;
    bool unsure = wants_more || (multi->options.incremental && !multi->dataset.clean_only);
    for (size_t i = 0; i < count; i++) {
        wants_more |= findings[i].action.count > 0;
    }
    arena_clear(&search->verdict_arena);
    struct search_verdict *verdict = &search->verdict;
    const struct line *range = &multi->lines.range;
    *verdict = (struct search_verdict){
        .spent_seconds = multi->dataset.spent_seconds,
        .budget_seconds = budget_of(multi),
        .out_of_budget = wants_more && is_out_of_budget(multi),
        .ends_rebuilt = range->commits[0]->clean.count > 1,
    };
    findings_gather(verdict, &search->verdict_arena, &multi->dataset, findings, count,
                    multi->seeks_timeouts);
    if (unsure && verdict->status == SEARCH_STATUS_NOT_REPRODUCED) {
        verdict->status = SEARCH_STATUS_UNDECIDED;
        verdict->ruled_out = NAN;
    }
    return verdict;
}
