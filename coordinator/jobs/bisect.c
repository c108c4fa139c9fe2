/* A `bisect` job: feeds a pool's measurements to the search, and turns its decisions into tasks. */
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/jobs/followup.h"
#include "coordinator/jobs/profiling.h"

#define MOST_OVERHEAD 10

enum {
    MAX_EXPLAINED = 8 /* Culprits of one job. */
};

/* A merge or a submodule bump that the search has looked into. */
struct opening {
    char *failure;           /* Why its lines could not be read; or NULL. */
    struct commit_id *bases; /* The first commit of each line. */
    size_t line_count;
};

struct bisect {
    struct search *search;
    double budget_seconds; /* These three as they were when the search was made. */
    size_t restarts, suspects;
    enum search_stage stage;
    size_t candidates, inner_candidates; /* Of the range, and of the lines opened since. */
    size_t events_taken, series_taken;
    const struct planned_job *job;
    struct commit_id revert; /* The latest answer of find_revert. */
    struct table openings, reverts;
    struct table closed_rolls; /* By commit: struct inner_range. It outlasts a search. */
    struct weigher *weigher;
    size_t profiles_seen;
};

static void free_opening(void *item)
{
    struct opening *opening = item;
    if (opening) {
        free(opening->failure);
        free(opening->bases);
        free(opening);
    }
}

static void drop_search(struct bisect *bisect)
{
    search_free(bisect->search);
    table_clear(&bisect->openings, free_opening);
    followup_clear(&bisect->reverts);
    weigher_free(bisect->weigher);
    *bisect = (struct bisect){.closed_rolls = bisect->closed_rolls};
}

static void free_inner_range(void *item)
{
    struct inner_range *range = item;
    free(range->dependency);
    free(range);
}

static void clear(void *state)
{
    struct bisect *bisect = state;
    drop_search(bisect);
    table_clear(&bisect->closed_rolls, free_inner_range);
}

static void weigh_line(const struct bisect *bisect, const struct search_line *line)
{
    if (!bisect->weigher) {
        return;
    }
    weigher_add_line(bisect->weigher, line);
    for (size_t i = 1; i < line->count; i++) {
        search_set_weight(bisect->search, weigher_benchmark(bisect->weigher), line->commits[i].id,
                          weigher_weight(bisect->weigher, line->commits[i].id));
    }
}

static size_t look_inside(void *context, const char *commit, const struct search_line **lines)
{
    struct bisect *bisect = context;
    if (table_get(&bisect->closed_rolls, commit)) {
        return 0;
    }
    struct opening *opening = memory_new(sizeof *opening);
    struct error error = {0};
    if (!history_inside(bisect->job->history, commit, lines, &opening->line_count, &error)) {
        opening->failure = text_copy(error.message);
    }
    opening->bases = memory_array(opening->line_count + 1, sizeof *opening->bases);
    for (size_t i = 0; i < opening->line_count; i++) {
        bisect->inner_candidates += (*lines)[i].count - !(*lines)[i].baseless;
        memcpy(opening->bases[i].hex, (*lines)[i].commits[0].id, sizeof opening->bases[i].hex);
        weigh_line(bisect, &(*lines)[i]);
    }
    free_opening(table_remove(&bisect->openings, commit));
    table_put(&bisect->openings, commit, opening);
    return opening->line_count;
}

static struct search_revert find_revert(void *context, const char *commit, const char *outer)
{
    struct bisect *bisect = context;
    enum history_undoing undoing =
        history_find_revert(bisect->job->history, commit, outer,
                            bisect->job->pools->compare->commit.hex, &bisect->revert);
    return (struct search_revert){undoing == HISTORY_NOT_UNDONE ? NULL : bisect->revert.hex,
                                  undoing == HISTORY_REWRITTEN};
}

static bool start(struct bisect *bisect, struct turn *turn)
{
    drop_search(bisect);
    struct search_history history = {
        .inside = look_inside, .revert_of = find_revert, .context = bisect};
    if (!turn_range(turn, &history.range)) {
        return false;
    }
    const struct planned_job *job = turn->job;
    struct search_options options = {
        .seed = (uint64_t)job->spec.seed,
        .expect = job->spec.request.options.expect,
        .min_effect = job->spec.request.options.min_effect,
        .budget_seconds = turn->budget_seconds,
        .improvements = job->spec.request.options.improvements,
        .first_parent = job->spec.request.options.first_parent || job->pools->prebuilt,
        .downloads = job->pools->prebuilt,
        .incremental = job->pools->incremental,
        .checkout_only = !job->pools->builds,
        .pass_or_fail = job->pools->catalog.meter == METER_PASS,
        .restarts = job->pools->restarts,
    };
    bisect->job = job;
    bisect->budget_seconds = turn->budget_seconds;
    bisect->restarts = job->pools->restarts;
    bisect->suspects = job->suspects;
    bisect->candidates = history.range.count - 1;
    bisect->search = search_new(&history, &options);
    return true;
}

/* A block's stored tag is twice the search's own, plus 1 if the search asked for clean builds. */

static int64_t pack_tag(const struct search_task_spec *task)
{
    return 2 * (int64_t)task->tag + task->clean;
}

static bool is_for_search(enum task_purpose purpose)
{
    return purpose == PURPOSE_SEARCH || purpose == PURPOSE_CONFIRMATION;
}

static enum search_purpose search_purpose_of(enum task_purpose purpose)
{
    return purpose == PURPOSE_CONFIRMATION ? SEARCH_PURPOSE_CONFIRMATION : SEARCH_PURPOSE_SEARCH;
}

/* Events in */

static struct search_launch launch_of(const struct sample_block *block, const struct sample *sample)
{
    return (struct search_launch){.commit = sample->state->commit.hex,
                                  .hash = sample->build->content,
                                  .seconds = sample->seconds + block->overhead_seconds};
}

static void take_block(struct bisect *bisect, const struct measurements *pool,
                       const struct sample_block *block)
{
    for (size_t i = 0; i < block->column_count; i++) {
        for (; bisect->series_taken <= block->columns[i]; bisect->series_taken++) {
            const struct series *series = &pool->catalog.series[bisect->series_taken];
            search_add_series(bisect->search, series->benchmark, series->higher_is_better);
        }
    }
    double *values = measurements_spread(pool, block);
    struct search_launch *launches = memory_array(block->sample_count + 1, sizeof *launches);
    size_t count = 0;
    for (; count < block->sample_count; count++) {
        launches[count] = launch_of(block, &block->samples[count]);
        launches[count].values = values + count * pool->catalog.count;
        launches[count].value_count = bisect->series_taken;
    }
    if (block->timeout.state) {
        launches[count] = launch_of(block, &block->timeout);
        launches[count++].timed_out = true;
    }
    struct search_block whole = {
        .machine = block->machine,
        .host = block->host,
        .purpose = search_purpose_of(block->purpose),
        .tag = (int)(block->tag / 2),
        .clean = block->tag % 2 || !pool->incremental,
        .launches = launches,
        .launch_count = count,
    };
    search_add_block(bisect->search, &whole);
    free(launches);
    free(values);
}

static void take_events(struct bisect *bisect, const struct measurements *pool)
{
    for (; bisect->events_taken < pool->event_count; bisect->events_taken++) {
        const struct event *event = &pool->events[bisect->events_taken];
        if (event->kind == EVENT_BUILD) {
            const struct build *made = event->build ? event->build : &(struct build){0};
            struct search_build build = {
                .commit = event->state->commit.hex,
                .hash = made->content,
                .builder = made->builder,
                .made_ms = made->made_ms,
                .seconds = event->seconds,
                .clean = event->clean,
                .cached = event->cached,
                .stale = made->stale,
            };
            search_add_build(bisect->search, &build);
        } else if (event->kind == EVENT_UNUSABLE) {
            search_add_unusable(bisect->search, event->state->commit.hex,
                                event->state->failure.kind == FAILURE_TIMES_OUT, event->seconds);
        } else if (is_for_search(event->block.purpose) && !event->block.mismatched) {
            take_block(bisect, pool, &event->block);
        }
    }
}

/* Tasks out */

/* The caller frees its `commits`. */
static struct search_task_spec as_pending(const struct task_spec *task)
{
    const char **commits = memory_array(task->launch_count + 1, sizeof *commits);
    if (task->kind == TASK_BUILD) {
        commits[0] = task->build.commit;
        return (struct search_task_spec){.kind = SEARCH_TASK_BUILD,
                                         .clean = task->build.clean,
                                         .commits = commits,
                                         .commit_count = 1};
    }
    for (size_t i = 0; i < task->launch_count; i++) {
        commits[i] = task->builds[task->order[i]].commit;
    }
    return (struct search_task_spec){
        .kind = SEARCH_TASK_BLOCK,
        .clean = task->tag % 2,
        .commits = commits,
        .commit_count = task->launch_count,
        .purpose = search_purpose_of(task->purpose),
        .tag = (int)(task->tag / 2),
        .hosts = task->hosts,
        .host_count = task->host_count,
    };
}

static const struct search_decision *ask_search(struct bisect *bisect, struct turn *turn)
{
    const struct plan_input *input = turn->input;
    struct search_task_spec *pending = memory_array(input->pending_count + 1, sizeof *pending);
    const struct task_spec **tasks = memory_array(input->pending_count + 1, sizeof(void *));
    const char *hosts[SEARCH_MAX_HOSTS];
    struct search_lab lab = {
        .pending = pending, .width = turn->width, .hosts = hosts, .mixed = input->mixed_hosts};
    DOC_EACH (host, doc_get(input->hosts, turn->job->pools->name)) {
        if (lab.host_count < SEARCH_MAX_HOSTS) {
            hosts[lab.host_count++] = doc_as_text(host);
        }
    }
    for (size_t i = 0; i < input->pending_count; i++) {
        const struct task_spec *task = input->pending[i];
        if ((task->kind == TASK_BUILD || task->kind == TASK_MEASURE) &&
            is_for_search(task->purpose)) {
            tasks[lab.pending_count] = task;
            pending[lab.pending_count++] = as_pending(task);
        }
    }
    const struct search_decision *decision = search_decide(bisect->search, &lab);
    for (size_t i = 0; i < decision->cancelled_count; i++) {
        turn_cancel(turn, tasks[decision->cancelled[i]]);
    }
    free((void *)tasks);
    for (size_t i = 0; i < lab.pending_count; i++) {
        free((void *)pending[i].commits);
    }
    free(pending);
    return decision;
}

static void ask_for_block(struct turn *turn, const struct search_task_spec *task)
{
    static const enum task_placement PLACEMENTS[] = {
        [SEARCH_PLACE_ANYWHERE] = PLACEMENT_ANYWHERE,
        [SEARCH_PLACE_PREFERRED] = PLACEMENT_PREFERRED,
        [SEARCH_PLACE_WHILE_READY] = PLACEMENT_WHILE_READY,
        [SEARCH_PLACE_ONLY] = PLACEMENT_ONLY,
    };
    struct measurements *pool = turn->job->pools;
    /* A confirmation starts with one launch of each side. */
    bool confirms = task->purpose == SEARCH_PURPOSE_CONFIRMATION;
    if (confirms && !turn_ensure_matching(turn, pool, task->commits[0], task->commits[1])) {
        return;
    }
    size_t *benchmarks = memory_array(task->series_count + 1, sizeof *benchmarks);
    for (size_t i = 0; i < task->series_count; i++) {
        benchmarks[i] = pool->catalog.series[task->series[i]].benchmark;
    }
    struct block_request block = {
        .commits = task->commits,
        .launch_count = task->commit_count,
        .clean = task->clean,
        .benchmarks = benchmarks,
        .benchmark_count = task->series_count,
        .purpose = confirms ? PURPOSE_CONFIRMATION : PURPOSE_SEARCH,
        .tag = pack_tag(task),
        .placement = PLACEMENTS[task->placement],
        .hosts = task->hosts,
        .host_count = task->host_count,
    };
    turn_measure(turn, pool, &block);
    free(benchmarks);
}

static bool is_building_clean(const struct turn *turn)
{
    for (size_t i = 0; i < turn->input->pending_count; i++) {
        if (turn->input->pending[i]->kind == TASK_BUILD && turn->input->pending[i]->build.clean) {
            return true;
        }
    }
    return false;
}

static void ask_for_tasks(struct turn *turn, const struct search_decision *decision)
{
    struct measurements *pool = turn->job->pools;
    size_t matched = 0;
    for (size_t i = 0; i < decision->task_spec_count; i++) {
        const struct search_task_spec *task = &decision->task_specs[i];
        const char *commit = task->commits[0];
        if (task->kind == SEARCH_TASK_BLOCK) {
            ask_for_block(turn, task);
        } else if (task->restart || task->purpose != SEARCH_PURPOSE_CONFIRMATION || !task->clean ||
                   measurements_commit(pool, commit)->clean.count > 0) {
            turn_build(turn, pool, commit, task->clean, task->restart);
        } else if ((matched++ == 0 && !is_building_clean(turn)) || turn->input->builders <= 1) {
            /* The clean builds that confirm a step must match, so they are made one by one. */
            turn_build_like(turn, pool, commit, pool->latest_clean);
        }
    }
}

/* Takes up the ends' profiles once they are there. */
static void take_weights(struct bisect *bisect, struct turn *turn)
{
    const struct planned_job *job = turn->job;
    struct search_line range;
    if (!bisect->weigher && bisect->profiles_seen < job->pools->profile_count) {
        bisect->profiles_seen = job->pools->profile_count;
        bisect->weigher = weigher_new(job);
        if (bisect->weigher && turn_range(turn, &range)) {
            weigh_line(bisect, &range);
        }
    }
}

/* Before the first build between the ends, tells whether builds wait for the ends' profiles. */
static bool waits_for_weights(const struct bisect *bisect, struct turn *turn,
                              const struct search_decision *decision)
{
    struct measurements *pool = turn->job->pools;
    const struct search_progress *progress = &decision->progress;
    bool builds = false;
    for (size_t i = 0; i < decision->task_spec_count; i++) {
        builds |= decision->task_specs[i].kind == SEARCH_TASK_BUILD;
    }
    if (pool->profile_count > 0 || progress->stage != SEARCH_STAGE_NARROWING ||
        isnan(progress->ratio) || !builds) {
        return false;
    }
    for (size_t i = 0; i < turn->input->pending_count; i++) {
        if (turn->input->pending[i]->kind == TASK_PROFILE) {
            return true;
        }
    }
    struct profiled_step step = {
        {pool->baseline->commit.hex, pool->compare->commit.hex}, progress->series, progress->ratio};
    size_t candidates = progress->candidates_left < bisect->candidates ? progress->candidates_left
                                                                       : bisect->candidates;
    return !profiling_is_done(turn, pool, &step, PROFILE_TO_WEIGH, candidates);
}

static void show_progress(const struct bisect *bisect, struct search_progress searched,
                          struct job_progress *progress)
{
    static const char *const STAGES[] = {
        [SEARCH_STAGE_ENDPOINTS] = "measuring the ends",
        [SEARCH_STAGE_NARROWING] = "narrowing",
        [SEARCH_STAGE_CONFIRMING] = "confirming",
        [SEARCH_STAGE_FINISHED] = "examining the culprit",
    };
    /* A search that was just replayed knows no progress until its pending tasks are answered. */
    if (searched.stage == SEARCH_STAGE_ENDPOINTS && searched.candidates_left == 0) {
        return;
    }
    progress->stage = STAGES[searched.stage];
    if (searched.stage != SEARCH_STAGE_FINISHED) {
        progress->candidates = bisect->candidates + bisect->inner_candidates;
        progress->candidates_left = searched.candidates_left;
    }
    /* The search knows what launches take, but not warm-ups, unpacking or the like. */
    const struct measurements *pool = bisect->job->pools;
    double overhead = pool->spent_seconds / fmax(pool->timed_seconds, 1e-9);
    progress->seconds_left = searched.seconds_left * fmin(fmax(overhead, 1), MOST_OVERHEAD);
    progress->fraction = searched.fraction_done;
}

/* The verdict */

struct commit_list {
    const char **commits;
    size_t count, capacity;
};

static void list_if_retried(struct measurements *pool, const char *commit, struct commit_list *list)
{
    if (commit_deserves_retry(measurements_commit(pool, commit))) {
        *MEMORY_APPEND(list->commits, list->count, list->capacity) = commit;
    }
}

/* A range is put down to broken commits only once each has failed twice, and in a clean build.
 * Tells whether some are being tried again. */
static bool retries_failures(const struct bisect *bisect, struct turn *turn,
                             const struct search_verdict *verdict)
{
    struct measurements *pool = turn->job->pools;
    if (pool->prebuilt) {
        return false;
    }
    for (size_t i = 0; i < verdict->unusable_count; i++) {
        if (turn_is_building(turn, pool, verdict->unusable[i])) {
            return true;
        }
    }
    struct commit_list list = {0};
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        if (!culprit->sought || conclusion_blames(culprit)) {
            continue;
        }
        /* A branch cannot be searched without the commit at which it forked. */
        const struct opening *merge =
            table_get(&bisect->openings, culprit->candidates[culprit->candidate_count - 1]);
        for (size_t k = 0; merge && k < merge->line_count; k++) {
            list_if_retried(pool, merge->bases[k].hex, &list);
        }
        for (size_t k = 0; k < culprit->candidate_count; k++) {
            list_if_retried(pool, culprit->candidates[k], &list);
        }
    }
    /* They are spread evenly, since each one that builds may clear those on one side of it. */
    size_t width = list.count < turn->width ? list.count : turn->width;
    for (size_t i = 1; i <= width; i++) {
        turn_build(turn, pool, list.commits[i * list.count / (width + 1)], true, false);
    }
    free(list.commits);
    return list.count > 0;
}

/* Where a dependency's commits do not build with only the pin moved, the roll is the answer. So it
 * is closed, for a new search to confirm as a whole. Tells whether any was. */
static bool closes_rolls(struct bisect *bisect, const struct search_verdict *verdict)
{
    struct history *history = bisect->job->history;
    bool any = false;
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        const char *last = culprit->candidates[culprit->candidate_count - 1];
        const char *dependency = history_dependency(history, culprit->candidates[0]);
        if (culprit->reason != SEARCH_REASON_UNUSABLE || !dependency ||
            history_dependency(history, last) || table_get(&bisect->closed_rolls, last)) {
            continue;
        }
        struct inner_range range = {
            text_copy(dependency), history_shown(history, culprit->candidates[0]),
            history_shown(history, culprit->candidates[culprit->candidate_count - 2]),
            culprit->candidate_count - 1};
        table_put(&bisect->closed_rolls, last, memory_copy(&range, sizeof range));
        any = true;
    }
    return any;
}

static bool launches_newest(const struct sample_block *block, const struct commit_state *end)
{
    for (size_t i = 0; i < block->sample_count; i++) {
        const struct sample *sample = &block->samples[i];
        if (sample->state == end && text_equal(sample->build->content, commit_best(end)->content)) {
            return true;
        }
    }
    return false;
}

/* Only a block that holds both ends shows whether they run their own code (see audit.h), and the
 * search may rule a change out without one, as when their artifacts are the same. Tells whether
 * such a block is under way. */
static bool launches_both_ends(struct turn *turn)
{
    struct measurements *pool = turn->job->pools;
    if (pool->baseline->clean.count == 0 || pool->compare->clean.count == 0 ||
        pool->compare->failure.kind) {
        return false;
    }
    for (size_t i = 0; i < pool->event_count; i++) {
        const struct sample_block *block = &pool->events[i].block;
        if (launches_newest(block, pool->baseline) && launches_newest(block, pool->compare)) {
            return false;
        }
    }
    const char *ends[] = {pool->baseline->commit.hex, pool->compare->commit.hex};
    struct block_request block = {
        .commits = ends, .launch_count = COUNT_OF(ends), .clean = true, .purpose = PURPOSE_CHECK};
    if (!turn_count_blocks(turn, pool, PURPOSE_CHECK, NULL, NULL)) {
        turn_measure(turn, pool, &block);
    }
    return true;
}

static double timeout_share(const struct commit_state *state)
{
    return state->starts ? (double)state->timeouts / (double)state->starts : 0;
}

static void describe_culprit(const struct bisect *bisect, const struct search_culprit *culprit,
                             struct culprit_facts *facts)
{
    struct measurements *pool = bisect->job->pools;
    const struct commit_state *first = measurements_commit(pool, culprit->candidates[0]);
    const struct commit_state *before = measurements_commit(pool, culprit->before);
    const struct commit_state *after = measurements_commit(pool, culprit->after);
    const struct opening *opening = table_get(&bisect->openings, culprit->candidates[0]);
    size_t failures_before = before->clean.failures + before->incremental.failures;
    size_t failures_after = after->clean.failures + after->incremental.failures;
    *facts = (struct culprit_facts){
        .failure = first->failure,
        .launched = first->launched,
        .prebuilt = pool->prebuilt,
        .opened = opening != NULL,
        .lines = opening ? opening->line_count : 0,
        .open_failure = opening ? opening->failure : NULL,
        .not_rebuilt = failures_after > failures_before ? culprit->after
                       : failures_before > 0            ? culprit->before
                                                        : NULL,
        .inner = table_get(&bisect->closed_rolls, culprit->candidates[0]),
        .timeouts_before = timeout_share(before),
        .timeouts_after = timeout_share(after),
    };
    followup_describe(&bisect->reverts, pool, culprit, facts);
}

/* False for a culprit that is not to be explained. */
static bool step_of(const struct search_verdict *verdict, size_t index, struct profiled_step *step)
{
    const struct search_culprit *culprit = &verdict->culprits[index];
    bool explained =
        conclusion_blames(culprit) && culprit->effect_count > 0 && index < MAX_EXPLAINED;
    if (explained) {
        *step = (struct profiled_step){
            {culprit->before, culprit->after}, culprit->effects->series, culprit->effects->ratio};
    }
    return explained;
}

static bool profiles_are_done(struct turn *turn, const struct search_verdict *verdict)
{
    bool done = true;
    struct profiled_step step;
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        if (step_of(verdict, i, &step) && !verdict->culprits[i].timeouts) {
            done &= profiling_is_done(turn, turn->job->pools, &step, PROFILE_TO_EXPLAIN, 0);
        }
    }
    return done;
}

static void explain_culprits(const struct bisect *bisect, struct turn *turn,
                             const struct search_verdict *verdict)
{
    struct profiled_step step;
    DOC_EACH (entry, doc_get(turn->conclusion.report, "culprits")) {
        const struct search_culprit *culprit = &verdict->culprits[entry_index];
        if (step_of(verdict, entry_index, &step)) {
            profiling_explain(turn, turn->job->pools, &step, true, entry);
        } else if (culprit->candidate_count > 1) {
            weigher_list(bisect->weigher, culprit->candidates, culprit->candidate_count,
                         &turn->conclusion, entry);
        }
    }
}

static void decide(void *state, struct turn *turn);

static void conclude(struct bisect *bisect, struct turn *turn)
{
    const struct search_verdict *verdict = search_verdict(bisect->search);
    bool may_go_on = !turn->input->stop && !turn_is_over_budget(turn) && !verdict->out_of_budget;
    if (may_go_on &&
        (retries_failures(bisect, turn, verdict) ||
         (verdict->status == SEARCH_STATUS_NOT_REPRODUCED && launches_both_ends(turn)))) {
        return;
    }
    if (may_go_on && closes_rolls(bisect, verdict)) {
        drop_search(bisect);
        decide(bisect, turn);
        return;
    }
    bool profiled = profiles_are_done(turn, verdict);
    if (!followup_is_done(&bisect->reverts, turn, verdict) || !profiled) {
        return;
    }
    const struct measurements *pool = turn->job->pools;
    struct pool_facts pool_facts = turn_pool_facts(turn, pool);
    struct culprit_facts *culprits = memory_array(verdict->culprit_count + 1, sizeof *culprits);
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        describe_culprit(bisect, &verdict->culprits[i], &culprits[i]);
    }
    struct bisect_facts facts = {
        .pool = &pool_facts,
        .verdict = verdict,
        .culprits = culprits,
        .candidates = bisect->candidates,
        .compare_measured = pool->compare->measured,
        .compare_times_out = pool->compare->failure.kind == FAILURE_TIMES_OUT,
        /* Any other job's own command needs no lab, or holds the recipe that its user sent. */
        .spec = turn->job->spec.project ? turn->job->spec.stored : NULL,
    };
    conclusion_of_bisect(&turn->conclusion, &facts);
    explain_culprits(bisect, turn, verdict);
    free(culprits);
    pool_facts_clear(&pool_facts);
}

/* A new search walks the range again and replays all events, so new suspects wait until they could
 * choose a build. */
static bool needs_new_search(const struct bisect *bisect, const struct turn *turn)
{
    const struct measurements *pool = turn->job->pools;
    return !bisect->search || bisect->budget_seconds != turn->budget_seconds ||
           bisect->restarts != pool->restarts ||
           (bisect->suspects != turn->job->suspects && bisect->stage < SEARCH_STAGE_CONFIRMING &&
            pool->baseline->launched && turn->input->pending_count == 0);
}

static void decide(void *state, struct turn *turn)
{
    struct bisect *bisect = state;
    if ((needs_new_search(bisect, turn) && !start(bisect, turn)) ||
        !turn_check_ends(turn, turn->job->pools, FAILURE_TIMES_OUT)) {
        return;
    }
    take_events(bisect, turn->job->pools);
    take_weights(bisect, turn);
    const struct search_decision *decision = ask_search(bisect, turn);
    bisect->stage = decision->progress.stage;
    show_progress(bisect, decision->progress, &turn->output->progress);
    /* The search does not count warm-ups or transfers, so it may think that some budget is left. */
    if (bisect->stage == SEARCH_STAGE_FINISHED || turn->input->stop || turn_is_over_budget(turn)) {
        conclude(bisect, turn);
        return;
    }
    if (waits_for_weights(bisect, turn, decision)) {
        turn->output->progress.stage = "profiling the ends";
        return;
    }
    ask_for_tasks(turn, decision);
    /* Thousands of jobs may be waiting for their first machine, so until then no search is kept. */
    if (turn->input->spent_seconds == 0 && turn->output->task_count > 0) {
        drop_search(bisect);
    }
}

const struct job_planner BISECT_PLANNER = {sizeof(struct bisect), clear, decide};
