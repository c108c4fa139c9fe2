#include "coordinator/analysis/search/search.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/random.h"
#include "coordinator/analysis/search/multi_series.h"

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

static void ask_for_builds(struct search *search, const struct action *action)
{
    const struct multi_series_search *multi = &search->multi;
    size_t count = action->count < multi->width ? action->count : multi->width;
    struct search_task_spec *task_specs =
        ARENA_ARRAY(&search->decision_arena, struct search_task_spec, count);
    const char **commits = ARENA_ARRAY(&search->decision_arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        commits[i] = action->commits[i]->id;
        task_specs[i] = (struct search_task_spec){
            .kind = SEARCH_TASK_BUILD,
            .clean = action->clean || multi->dataset.clean_only,
            .restart = action->restart,
            .commits = &commits[i],
            .commit_count = 1,
        };
    }
    search->decision.task_specs = task_specs;
    search->decision.task_spec_count = count;
}

static bool same_launches(const struct action *a, const struct action *b)
{
    if (a->count != b->count || a->stage != b->stage || a->clean != b->clean ||
        2 * b->rounds < a->rounds || a->hosts[0] != b->hosts[0]) {
        return false;
    }
    return (a->commits[0] == b->commits[0] && a->commits[1] == b->commits[1]) ||
           (a->commits[0] == b->commits[1] && a->commits[1] == b->commits[0]);
}

/* Series that want the same launches as the lead share its block. */
static void choose_series(struct search *search, size_t lead, struct search_task_spec *spec)
{
    const struct multi_series_search *multi = &search->multi;
    const struct dataset_series *all = multi->dataset.series;
    size_t *series = ARENA_ARRAY(&search->decision_arena, size_t, multi->count);
    for (size_t i = 0; i < multi->count; i++) {
        bool current = multi->stamps[i].samples == all[i].sample_count;
        if (all[i].benchmark == all[lead].benchmark ||
            (current && same_launches(&multi->findings[lead].action, &multi->findings[i].action))) {
            series[spec->series_count++] = i;
        }
    }
    spec->series = series;
    spec->tag = dataset_tag_of(lead);
}

static size_t affordable_rounds(const struct multi_series_search *multi,
                                const struct action *action)
{
    double round_seconds = action->count * dataset_launch_seconds(&multi->dataset);
    double left = budget_of(multi) - multi->dataset.spent_seconds;
    return round_seconds > 0 ? (size_t)fmax(1, fmin(action->rounds, ceil(left / round_seconds)))
                             : action->rounds;
}

/* A block ends at its first timeout, so the commits that have had none go first. */
static void order_by_timeouts(const struct action *action, size_t rounds, const char **commits)
{
    for (int late = 0; late < 2; late++) {
        for (size_t i = 0; i < action->count; i++) {
            for (size_t round = 0; round < rounds && (action->commits[i]->timeouts > 0) == late;
                 round++) {
                *commits++ = action->commits[i]->id;
            }
        }
    }
}

/* Rounds come in mirrored twos (ABBA or BAAB, at random), which cancels a steady drift. */
static struct search_task_spec *ask_for_block(struct search *search, const struct action *action)
{
    const struct multi_series_search *multi = &search->multi;
    struct random random = {multi->options.seed ^ (multi->dataset.block_count << 32)};
    size_t rounds = affordable_rounds(multi, action);
    const char **commits =
        ARENA_ARRAY(&search->decision_arena, const char *, rounds * action->count);
    bool backwards = false;
    for (size_t round = 0; round < rounds; round++) {
        backwards = round % 2 ? !backwards : random_below(&random, 2);
        for (size_t i = 0; i < action->count; i++) {
            commits[round * action->count + i] =
                action->commits[backwards ? action->count - 1 - i : i]->id;
        }
    }
    if (multi->seeks_timeouts) {
        order_by_timeouts(action, rounds, commits);
    }
    const char **hosts = ARENA_ARRAY(&search->decision_arena, const char *, action->host_count);
    for (size_t i = 0; i < action->host_count; i++) {
        hosts[i] = multi->dataset.hosts[action->hosts[i]].name;
    }
    struct search_task_spec *spec =
        ARENA_ARRAY(&search->decision_arena, struct search_task_spec, 1);
    *spec = (struct search_task_spec){
        .kind = SEARCH_TASK_BLOCK,
        .clean = action->clean || multi->dataset.clean_only,
        .commits = commits,
        .commit_count = rounds * action->count,
        .purpose = action->stage == SEARCH_STAGE_CONFIRMING ? SEARCH_PURPOSE_CONFIRMATION
                                                            : SEARCH_PURPOSE_SEARCH,
        .tag = DATASET_TAG_ALL,
        .placement = action->placement,
        .hosts = hosts,
        .host_count = action->host_count,
    };
    search->decision.task_specs = spec;
    search->decision.task_spec_count = 1;
    return spec;
}

static struct search_progress progress_of(const struct multi_series_search *multi,
                                          enum search_stage stage, const struct findings *lead)
{
    const struct dataset *dataset = &multi->dataset;
    size_t candidates = multi->lines.range.count - 1;
    double halvings = log2(candidates);
    if (lead) {
        candidates = lead->candidates_left;
        halvings = lead->halvings_left;
    }
    struct search_progress progress = {stage, candidates ? candidates : 1, .ratio = NAN};
    if (lead && !multi->seeks_timeouts) {
        progress.series = (size_t)(lead - multi->findings);
        progress.ratio = lead->overall.ratio;
    }
    if (dataset->launch_count) {
        double per_halving = fmax(USUAL_LAUNCHES_PER_HALVING,
                                  (double)dataset->launch_count / (dataset->build_count + 4));
        double launches = per_halving * (halvings + 2);
        double left =
            halvings * dataset_build_seconds(dataset) + launches * dataset_launch_seconds(dataset);
        progress.seconds_left = fmin(left, budget_of(multi) - dataset->spent_seconds);
        progress.fraction_done =
            dataset->spent_seconds / fmax(1e-9, dataset->spent_seconds + progress.seconds_left);
    }
    return progress;
}

const struct search_decision *search_decide(struct search *search, const struct search_lab *lab)
{
    struct multi_series_search *multi = &search->multi;
    struct search_decision *decision = &search->decision;
    decision->task_spec_count = 0;
    /* Every outcome changes what is best to do next, so the search moves in whole rounds. */
    if (lab->pending_count) {
        return decision;
    }
    arena_clear(&search->decision_arena);
    multi->width = lab->width ? lab->width : 1;
    dataset_set_hosts(&multi->dataset, lab);
    struct action action = opening_action(multi);
    const struct findings *lead = NULL;
    if (!action.count) {
        lead = multi_series_lead(multi);
        /* The ends are rebuilt before the many launches that rule out a rare slowdown. */
        action = multi_series_closing_action(multi);
    }
    if (!action.count && lead) {
        action = lead->action;
    }
    if (!action.count || is_out_of_budget(multi)) {
        *decision = (struct search_decision){.progress = {SEARCH_STAGE_FINISHED, .fraction_done = 1}};
        return decision;
    }

    decision->progress = progress_of(multi, action.stage, lead);
    if (!action.rounds) {
        ask_for_builds(search, &action);
        return decision;
    }
    struct search_task_spec *spec = ask_for_block(search, &action);
    if (lead && !multi->seeks_timeouts) {
        choose_series(search, (size_t)(lead - multi->findings), spec);
    }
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
