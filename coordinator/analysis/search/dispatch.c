#include "coordinator/analysis/search/dispatch.h"

#include <math.h>

#include "common/memory.h"
#include "common/random.h"
#include "common/text.h"

/* Task specs */

static struct search_task_spec *add_spec(struct dispatch *dispatch, const struct action *action,
                                         const char **commits, size_t count)
{
    struct search_task_spec *spec = &dispatch->specs[dispatch->decision->task_spec_count++];
    dispatch->free--;
    *spec = (struct search_task_spec){
        .kind = action->rounds ? SEARCH_TASK_BLOCK : SEARCH_TASK_BUILD,
        .clean = action->clean || dispatch->multi->dataset.clean_only,
        .restart = action->restart,
        .commits = commits,
        .commit_count = count,
        .purpose = action->stage == SEARCH_STAGE_CONFIRMING ? SEARCH_PURPOSE_CONFIRMATION
                                                            : SEARCH_PURPOSE_SEARCH,
        .tag = DATASET_TAG_ALL,
    };
    return spec;
}

/* If there are too few machines for all, those that are taken are spread evenly among them. */
static void add_builds(struct dispatch *dispatch, const struct action *action)
{
    size_t count = action->count < dispatch->free ? action->count : dispatch->free;
    for (size_t i = 0; i < count; i++) {
        size_t at = dispatch->overlaps ? (2 * i + 1) * action->count / (2 * count) : i;
        struct dataset_commit *commit =
            dataset_commit(&dispatch->multi->dataset, action->commits[at]->id);
        if (!commit->building) {
            const char **id = ARENA_ARRAY(dispatch->arena, const char *, 1);
            *id = commit->id;
            commit->building = true;
            add_spec(dispatch, action, id, 1);
        }
    }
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
static struct search_task_spec *add_block(struct dispatch *dispatch, const struct action *action)
{
    const struct multi_series_search *multi = dispatch->multi;
    size_t number = multi->dataset.block_count + dispatch->lab->pending_count +
                    dispatch->decision->task_spec_count;
    struct random random = {multi->options.seed ^ (number << 32)};
    double round_seconds = action->count * dataset_launch_seconds(&multi->dataset);
    size_t rounds =
        round_seconds > 0
            ? (size_t)fmax(1, fmin(action->rounds, ceil(dispatch->seconds_allowed / round_seconds)))
            : action->rounds;
    const char **commits = ARENA_ARRAY(dispatch->arena, const char *, rounds * action->count);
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
    const char **hosts = ARENA_ARRAY(dispatch->arena, const char *, action->host_count);
    for (size_t i = 0; i < action->host_count; i++) {
        hosts[i] = multi->dataset.hosts[action->hosts[i]].name;
    }
    struct search_task_spec *spec = add_spec(dispatch, action, commits, rounds * action->count);
    spec->placement = action->placement;
    spec->hosts = hosts;
    spec->host_count = action->host_count;
    return spec;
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

static bool could_share(const struct multi_series_search *multi, size_t lead, size_t other)
{
    return multi->stamps[other].samples == multi->dataset.series[other].sample_count &&
           !multi->stamps[other].pending_tag &&
           same_launches(&multi->findings[lead].action, &multi->findings[other].action);
}

/* Series that want the same launches share a block. If any host will do, they are divided among the
 * machines that are free. */
static void add_series_block(struct dispatch *dispatch, size_t lead, const struct action *action)
{
    struct multi_series_search *multi = dispatch->multi;
    const struct dataset_series *all = multi->dataset.series;
    size_t room = SIZE_MAX;
    if (dispatch->overlaps && action->placement == SEARCH_PLACE_ANYWHERE &&
        !multi_series_is_flooded(multi)) {
        size_t sharers = 0;
        for (size_t i = 0; i < multi->count; i++) {
            sharers += i != lead && could_share(multi, lead, i);
        }
        size_t hosts = dispatch->lab->host_count;
        room = sharers /
               (dispatch->free < hosts || hosts == SEARCH_MAX_HOSTS ? dispatch->free : hosts);
    }
    struct search_task_spec *spec = add_block(dispatch, action);
    size_t *series = ARENA_ARRAY(dispatch->arena, size_t, multi->count);
    spec->series = series;
    spec->tag = dataset_tag_of(lead);
    for (size_t i = 0; i < multi->count; i++) {
        bool joins = all[i].benchmark == all[lead].benchmark ||
                     (spec->series_count > 0 &&
                      all[i].benchmark == all[series[spec->series_count - 1]].benchmark &&
                      dispatch->overlaps);
        if (!joins && room > 0 && could_share(multi, lead, i)) {
            joins = true;
            room--;
        }
        if (joins) {
            series[spec->series_count++] = i;
            multi->stamps[i].pending_tag = spec->tag;
        }
    }
}

/* What is under way */

/* The pending tasks, and then those of this decision. NULL beyond the last. */
static const struct search_task_spec *under_way(const struct dispatch *dispatch, size_t index)
{
    size_t pending = dispatch->lab->pending_count;
    return index < pending ? &dispatch->lab->pending[index]
           : index - pending < dispatch->decision->task_spec_count
               ? &dispatch->specs[index - pending]
               : NULL;
}

/* `tag` may be -1, and `host` and `commit` NULL, for any. */
static size_t count_blocks(const struct dispatch *dispatch, int tag, const char *host,
                           const char *commit)
{
    size_t count = 0;
    const struct search_task_spec *spec = NULL;
    for (size_t i = 0; (spec = under_way(dispatch, i)); i++) {
        count += spec->kind == SEARCH_TASK_BLOCK && (tag < 0 || spec->tag == tag) &&
                 (!host || (spec->host_count > 0 && text_equal(spec->hosts[0], host))) &&
                 (!commit || text_equal(spec->commits[0], commit));
    }
    return count;
}

static void mark_builds(const struct dispatch *dispatch, bool building)
{
    const struct search_task_spec *spec = NULL;
    for (size_t i = 0; (spec = under_way(dispatch, i)); i++) {
        if (spec->kind == SEARCH_TASK_BUILD) {
            dataset_commit(&dispatch->multi->dataset, spec->commits[0])->building = building;
        }
    }
    for (size_t i = 0; i < dispatch->decision->cancelled_count; i++) {
        spec = &dispatch->lab->pending[dispatch->decision->cancelled[i]];
        dataset_commit(&dispatch->multi->dataset, spec->commits[0])->building = false;
    }
}

static void mark_series(const struct dispatch *dispatch)
{
    struct multi_series_search *multi = dispatch->multi;
    for (size_t i = 0; i < multi->count; i++) {
        int *tag = &multi->stamps[i].pending_tag;
        *tag = *tag ? *tag : dataset_tag_of(i);
        *tag = count_blocks(dispatch, *tag, NULL, NULL) ? *tag : 0;
    }
}

/* The commits among which a series is looking for its step. */
struct stretch {
    const struct line *line;
    struct dataset_commit *const *commits;
    size_t count;
};

static struct stretch stretch_of(const struct multi_series_search *multi,
                                 const struct findings *findings)
{
    for (size_t i = 0; i < findings->step_count; i++) {
        const struct findings_step *step = &findings->steps[i];
        if (step->reason == SEARCH_REASON_UNFINISHED && step->count > 1 && !step->merge) {
            return (struct stretch){step->via, step->commits, step->count};
        }
    }
    const struct line *range = &multi->lines.range;
    return (struct stretch){range, range->commits + 1, findings->step_count ? 0 : range->count - 1};
}

struct tally {
    size_t building, unlaunched, found;
};

static struct tally tally_of(const struct dataset *dataset, struct stretch stretch)
{
    struct tally tally = {0};
    for (size_t i = 0; i < stretch.count; i++) {
        const struct dataset_commit *commit = stretch.commits[i];
        tally.building += commit->building;
        tally.unlaunched += !commit->launched && dataset_builds_of(dataset, commit)->artifact;
        tally.found += commit->found;
    }
    return tally;
}

static bool overlap(struct stretch one, struct stretch other)
{
    return one.line == other.line && one.count && other.count &&
           one.commits < other.commits + other.count && other.commits < one.commits + one.count;
}

/* Several machines */

/* A series that others are close to will probably share their culprit, which it then need only
 * check. Until the builds that exist have told the series apart, each goes its own way, as it does
 * while machines idle. */
static bool should_wait(const struct dispatch *dispatch, const struct findings *findings,
                        struct stretch own, const struct stretch *active, size_t active_count)
{
    const struct action *action = &findings->action;
    if (action->stage != SEARCH_STAGE_NARROWING) {
        return false;
    }
    struct tally tally = tally_of(&dispatch->multi->dataset, own);
    bool central = false;
    for (size_t i = own.count / 4; i < own.count - own.count / 4; i++) {
        central |= own.commits[i] == action->commits[0];
    }
    /* A better place to measure is being built. */
    if (tally.building > 0 && (!action->rounds || (!central && !action->commits[0]->launched))) {
        return true;
    }
    bool crowded = 4 * dispatch->free <= dispatch->lab->width;
    bool follows =
        !action->rounds || (crowded && tally.found == 0 && 4 * own.count <= own.line->count);
    for (size_t i = 0; follows && i < active_count; i++) {
        if (overlap(own, active[i]) && (action->rounds || active[i].count < own.count)) {
            return true;
        }
    }
    return false;
}

/* Builds that only hedge against a step elsewhere would take machines from the other series. */
static struct action without_hedges(const struct action *action, struct stretch own)
{
    struct action within = *action;
    within.count = 0;
    for (size_t i = 0; i < action->count; i++) {
        for (size_t at = 0; at < own.count; at++) {
            if (own.commits[at] == action->commits[i]) {
                within.commits[within.count++] = action->commits[i];
            }
        }
    }
    return within.count > 0 ? within : *action;
}

static int by_priority(const void *left, const void *right)
{
    const struct findings *one = *(const struct findings *const *)left;
    const struct findings *other = *(const struct findings *const *)right;
    return multi_series_goes_before(one, other)   ? -1
           : multi_series_goes_before(other, one) ? 1
                                                  : (one > other) - (one < other);
}

static void serve_series(struct dispatch *dispatch)
{
    struct multi_series_search *multi = dispatch->multi;
    const struct findings **waiting =
        ARENA_ARRAY(dispatch->arena, const struct findings *, multi->count + 1);
    struct stretch *active = ARENA_ARRAY(dispatch->arena, struct stretch, multi->count + 1);
    size_t waiting_count = 0;
    size_t active_count = 0;
    bool flooded = multi_series_is_flooded(multi);
    for (size_t i = 0; i < multi->count; i++) {
        const struct findings *findings = &multi->findings[i];
        if (multi->stamps[i].pending_tag == dataset_tag_of(i) &&
            findings->action.stage == SEARCH_STAGE_NARROWING) {
            active[active_count++] = stretch_of(multi, findings);
        } else if (findings->action.count && (!flooded || findings == dispatch->lead)) {
            waiting[waiting_count++] = findings;
        }
    }
    qsort((void *)waiting, waiting_count, sizeof *waiting, by_priority);
    for (size_t i = 0; i < waiting_count && dispatch->free > 0; i++) {
        const struct action *action = &waiting[i]->action;
        size_t series = (size_t)(waiting[i] - multi->findings);
        struct stretch own = stretch_of(multi, waiting[i]);
        bool host_is_taken =
            action->rounds && action->host_count > 0 &&
            count_blocks(dispatch, -1, multi->dataset.hosts[action->hosts[0]].name, NULL);
        if (multi->stamps[series].pending_tag || action->restart ||
            (flooded && count_blocks(dispatch, -1, NULL, NULL)) ||
            should_wait(dispatch, waiting[i], own, active, active_count)) {
            continue;
        }
        if (action->stage == SEARCH_STAGE_NARROWING) {
            active[active_count++] = own;
        }
        if (action->rounds && !host_is_taken) {
            add_series_block(dispatch, series, action);
        } else if (!action->rounds) {
            struct action builds = waiting_count > 1 ? without_hedges(action, own) : *action;
            if (2 * dispatch->free >= builds.count || !under_way(dispatch, 0)) {
                add_builds(dispatch, &builds);
            } else {
                /* The machines that come free are kept for these builds. */
                dispatch->free = 0;
            }
        }
    }
}

/* Cuts a stretch into as many equal parts as the free machines allow. */
static void build_across(struct dispatch *dispatch, struct stretch stretch)
{
    struct action action = {.stage = SEARCH_STAGE_NARROWING};
    size_t parts = 1;
    while (2 * parts <= dispatch->free + 1 && 2 * parts <= stretch.count &&
           2 * parts <= ACTION_MAX_COMMITS) {
        parts *= 2;
    }
    for (size_t i = 1; i < parts; i++) {
        const struct dataset_commit *commit = stretch.commits[i * stretch.count / parts - 1];
        if (!dataset_builds_of(&dispatch->multi->dataset, commit)->tried) {
            action.commits[action.count++] = commit;
        }
    }
    add_builds(dispatch, &action);
}

/* While the lead measures the last build that it has, those that it may want next are made. */
static void build_ahead(struct dispatch *dispatch)
{
    struct multi_series_search *multi = dispatch->multi;
    const struct dataset *dataset = &multi->dataset;
    const struct findings *lead = dispatch->lead;
    struct stretch stretch = stretch_of(multi, lead);
    struct tally tally = tally_of(dataset, stretch);
    double launch_seconds =
        dataset_series_seconds(dataset, &dataset->series[lead - multi->findings]);
    if (!lead->action.rounds || lead->action.stage > SEARCH_STAGE_NARROWING ||
        lead->snr < dataset->parameters->plain_snr || tally.building > 0 || tally.unlaunched > 1 ||
        tally.found > 0 || dataset->has_weights ||
        dataset_build_seconds(dataset) >
            dataset->parameters->launches_to_build_ahead * launch_seconds) {
        return;
    }
    build_across(dispatch, stretch);
}

/* A series that takes many launches has its block run on further hosts too. */
static void copy_block(struct dispatch *dispatch)
{
    struct multi_series_search *multi = dispatch->multi;
    const struct dataset *dataset = &multi->dataset;
    size_t series = (size_t)(dispatch->lead - multi->findings);
    const struct action *action = &dispatch->lead->action;
    double hosts = fmin(1 + floor((double)dataset->series[series].sample_count /
                                  dataset->parameters->launches_per_extra_host),
                        dataset->parameters->max_hosts_of_series);
    bool at_ends = action->stage == SEARCH_STAGE_ENDPOINTS;
    int tag = dataset_tag_of(series);
    size_t choices = at_ends ? dataset->host_numbers.count : action->host_count;
    for (size_t i = 0; action->rounds && i < choices && dispatch->free > 0; i++) {
        size_t blocks = count_blocks(dispatch, tag, NULL, NULL);
        struct action copy = *action;
        copy.hosts[0] = at_ends ? i : action->hosts[i];
        copy.host_count = 1;
        copy.placement = SEARCH_PLACE_WHILE_READY;
        const struct dataset_host *host = &dataset->hosts[copy.hosts[0]];
        bool decided = false;
        for (size_t k = 0; at_ends && k < dispatch->lead->host_count; k++) {
            decided |= text_equal(dispatch->lead->hosts[k].name, host->name);
        }
        if (blocks > 0 && (double)blocks < hosts && host->ready && !decided &&
            !count_blocks(dispatch, -1, host->name, NULL)) {
            add_series_block(dispatch, series, &copy);
        }
    }
}

/* The first launch of each end only shows what benchmarks there are, so that they can be divided.
 */
static void open_side_by_side(struct dispatch *dispatch)
{
    const struct line *range = &dispatch->multi->lines.range;
    const struct dataset_commit *ends[] = {range->commits[0], range->commits[range->count - 1]};
    for (size_t i = 0; i < COUNT_OF(ends) && dispatch->free > 0; i++) {
        if (!ends[i]->launched && !count_blocks(dispatch, -1, NULL, ends[i]->id)) {
            add_block(dispatch, &(struct action){{ends[i]}, 1, 1, .stage = SEARCH_STAGE_ENDPOINTS});
        }
    }
    const struct dataset *dataset = &dispatch->multi->dataset;
    if (dataset->launch_count == 0 && dataset->timed_builds &&
        !dispatch->multi->options.checkout_only &&
        dataset_build_seconds(dataset) < dataset->parameters->seconds_to_build_blind) {
        build_across(dispatch, (struct stretch){range, range->commits + 1, range->count - 1});
    }
}

static bool is_wanted(const struct dispatch *dispatch, const struct dataset_commit *commit)
{
    const struct multi_series_search *multi = dispatch->multi;
    for (size_t i = 0; i < multi->count; i++) {
        const struct findings *findings = &multi->findings[i];
        const struct action *action = &findings->action;
        bool wanted = action->count && (findings->partial || findings->step_count == 0);
        for (size_t k = 0; k < action->count; k++) {
            wanted |= action->commits[k] == commit;
        }
        for (size_t k = 0; action->count && k < findings->step_count; k++) {
            for (size_t at = 0; at < findings->steps[k].count; at++) {
                wanted |= findings->steps[k].commits[at] == commit;
            }
        }
        if (wanted) {
            return true;
        }
    }
    return false;
}

/* Only a commit's first build is cancelled. A later one was asked for to test or to match it. */
static void cancel_pointless(struct dispatch *dispatch)
{
    struct dataset *dataset = &dispatch->multi->dataset;
    size_t *cancelled = ARENA_ARRAY(dispatch->arena, size_t, dispatch->lab->pending_count + 1);
    dispatch->decision->cancelled = cancelled;
    bool ends = !dispatch->first.count || dispatch->first.restart;
    for (size_t i = 0; i < dispatch->lab->pending_count; i++) {
        const struct search_task_spec *spec = &dispatch->lab->pending[i];
        const struct dataset_commit *commit = dataset_commit(dataset, spec->commits[0]);
        bool is_first_build =
            spec->kind == SEARCH_TASK_BUILD && !commit->clean.tried && !commit->incremental.tried;
        if (is_first_build ? ends || (dispatch->lead && !is_wanted(dispatch, commit))
                           : ends && spec->kind == SEARCH_TASK_BLOCK) {
            cancelled[dispatch->decision->cancelled_count++] = i;
        }
    }
}

static void add_first(struct dispatch *dispatch)
{
    const struct action *first = &dispatch->first;
    if (!first->rounds) {
        add_builds(dispatch, first);
    } else if (dispatch->lead) {
        add_series_block(dispatch, (size_t)(dispatch->lead - dispatch->multi->findings), first);
    } else if (dispatch->overlaps && dispatch->lab->host_count > 1 &&
               !dispatch->multi->seeks_timeouts) {
        open_side_by_side(dispatch);
    } else if (!count_blocks(dispatch, -1, NULL, NULL)) {
        add_block(dispatch, first);
    }
}

void dispatch_tasks(struct dispatch *dispatch)
{
    const struct search_lab *lab = dispatch->lab;
    const struct action *first = &dispatch->first;
    size_t width = lab->width ? lab->width : 1;
    dispatch->decision->task_specs = dispatch->specs =
        ARENA_ARRAY(dispatch->arena, struct search_task_spec, width);
    cancel_pointless(dispatch);
    size_t busy = lab->pending_count - dispatch->decision->cancelled_count;
    dispatch->free = width > busy ? width - busy : 0;
    /* Nothing that began before a fresh start may end after it. */
    if (!first->count || dispatch->free == 0 || (first->restart && busy > 0)) {
        return;
    }
    mark_builds(dispatch, true);
    mark_series(dispatch);
    bool shares = dispatch->overlaps && dispatch->lead && !first->restart;
    if (shares) {
        serve_series(dispatch);
        build_ahead(dispatch);
        copy_block(dispatch);
    }
    if (!shares || (busy == 0 && dispatch->decision->task_spec_count == 0)) {
        add_first(dispatch);
    }
    mark_builds(dispatch, false);
}
