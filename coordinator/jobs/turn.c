#include "coordinator/jobs/turn.h"

#include <assert.h>
#include <math.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    /* One launch may lack a result by chance, so the ends share none only after so many each. */
    LAUNCHES_TO_MISS = 2,
};

bool turn_is_over_budget(const struct turn *turn)
{
    return turn->budget_seconds > 0 && turn->input->spent_seconds >= turn->budget_seconds;
}

bool turn_range(struct turn *turn, struct search_line *line)
{
    const struct planned_job *job = turn->job;
    struct history_ends ends = {job->pools->baseline->commit.hex, job->pools->compare->commit.hex,
                                job->spec.request.baseline, job->spec.request.compare};
    struct error error = {0};
    if (!history_range(job->history, ends, line, &error)) {
        conclusion_fail(&turn->conclusion, error.kind, "%s", error.message);
        return false;
    }
    if (job->only) {
        *line = history_thin_range(job->history, job->only);
    } else if (job->likely) {
        history_favour(job->history, job->likely);
    }
    return true;
}

/* Asking for tasks */

/* The pending tasks, and then those of this turn. NULL beyond the last. */
static const struct task_spec *task_under_way(const struct turn *turn, size_t index)
{
    size_t pending = turn->input->pending_count;
    return index < pending                              ? turn->input->pending[index]
           : index - pending < turn->output->task_count ? turn->output->tasks[index - pending]
                                                        : NULL;
}

static void add_task(struct turn *turn, const struct task_spec *fields)
{
    struct plan_output *output = turn->output;
    *MEMORY_APPEND(output->tasks, output->task_count, output->task_capacity) =
        task_spec_new(fields);
}

/* For a build or a diagnosis, which is about one commit. */
static void add_task_once(struct turn *turn, struct task_spec fields, struct build_ref build)
{
    const struct task_spec *other = NULL;
    for (size_t i = 0; (other = task_under_way(turn, i)); i++) {
        const struct build_ref *theirs = other->build_count ? other->builds : &other->build;
        if (other->kind == fields.kind && text_equal(other->pool, fields.pool) &&
            text_equal(theirs->commit, build.commit) && theirs->prebuilt == build.prebuilt &&
            (fields.kind != TASK_BUILD || theirs->clean == build.clean)) {
            return;
        }
    }
    struct commit_id shown = history_shown(turn->job->history, build.commit);
    build.shown = text_equal(shown.hex, build.commit) ? NULL : shown.hex;
    fields.build = build;
    fields.builds = &build;
    fields.build_count = 1;
    add_task(turn, &fields);
}

/* Asks for the commit's next copy, made where `model` was; without one, where its newest was. */
static void add_build(struct turn *turn, struct measurements *pool, struct build_ref build,
                      const struct build *model, struct task_spec fields)
{
    const struct commit_state *state = measurements_commit(pool, build.commit);
    /* Stale outputs may be why its incremental build failed. */
    build.clean |=
        !pool->incremental || (state->incremental.failures > 0 && state->incremental.count == 0);
    build.prebuilt = pool->prebuilt;
    build.copy = (build.clean ? state->clean : state->incremental).next_copy;
    model = model ? model : commit_newest(state, build.clean);
    fields.kind = TASK_BUILD;
    fields.pool = pool->name;
    fields.seconds = pool->build_seconds;
    fields.builder = model ? model->builder : NULL;
    add_task_once(turn, fields, build);
}

void turn_build(struct turn *turn, struct measurements *pool, const char *commit, bool clean,
                bool restart)
{
    add_build(turn, pool, (struct build_ref){.commit = commit, .clean = clean}, NULL,
              (struct task_spec){.restart = restart});
}

void turn_build_like(struct turn *turn, struct measurements *pool, const char *commit,
                     const struct commit_state *model)
{
    add_build(turn, pool, (struct build_ref){.commit = commit, .clean = true},
              model ? commit_newest(model, true) : NULL,
              (struct task_spec){.remake = measurements_commit(pool, commit)->clean.count > 0});
}

bool turn_is_building(const struct turn *turn, const struct measurements *pool, const char *commit)
{
    for (size_t i = 0; i < turn->input->pending_count; i++) {
        const struct task_spec *task = turn->input->pending[i];
        if (task->kind == TASK_BUILD && text_equal(task->pool, pool->name) &&
            text_equal(task->build.commit, commit)) {
            return true;
        }
    }
    return false;
}

static bool never_builds(const struct commit_state *state)
{
    return state->failure.kind == FAILURE_BROKEN && !commit_deserves_retry(state);
}

bool turn_ensure_built(struct turn *turn, struct measurements *pool, const char *commit)
{
    const struct commit_state *state = measurements_commit(pool, commit);
    if (state->clean.count == 0 && !never_builds(state)) {
        turn_build(turn, pool, commit, true, false);
    }
    return state->clean.count > 0;
}

bool turn_ensure_matching(struct turn *turn, struct measurements *pool, const char *one,
                          const char *other)
{
    const struct commit_state *first = measurements_commit(pool, one);
    const struct commit_state *second = measurements_commit(pool, other);
    if (never_builds(first) || never_builds(second)) {
        return false;
    }
    if (first->clean.count == 0 && second->clean.count == 0) {
        turn_build(turn, pool, one, true, false);
        /* Made at once, the two would come from different machines. */
        if (turn->input->builders <= 1) {
            turn_build(turn, pool, other, true, false);
        }
        return false;
    }
    const struct commit_state *wanted = first->clean.count == 0 ? first
                                        : second->clean.count == 0
                                            ? second
                                            : commit_to_remake(first, second);
    if (wanted) {
        turn_build_like(turn, pool, wanted->commit.hex, wanted == first ? second : first);
    }
    return !wanted;
}

void turn_measure(struct turn *turn, struct measurements *pool, const struct block_request *block)
{
    struct build_ref *builds = memory_array(block->launch_count + 1, sizeof *builds);
    struct commit_id *shown = memory_array(block->launch_count + 1, sizeof *shown);
    size_t *order = memory_array(block->launch_count + 1, sizeof *order);
    size_t count = 0;
    for (size_t i = 0; i < block->launch_count; i++) {
        const char *commit = block->commits[i];
        while (order[i] < count && !text_equal(builds[order[i]].commit, commit)) {
            order[i]++;
        }
        if (order[i] == count) {
            const struct commit_state *state = measurements_commit(pool, commit);
            const struct build *build =
                commit_newest(state, block->clean || state->incremental.count == 0);
            assert(build);
            shown[count] = history_shown(turn->job->history, commit);
            builds[count] = (struct build_ref){
                commit, build->clean, build->copy,
                text_equal(shown[count].hex, commit) ? NULL : shown[count].hex, pool->prebuilt};
            count++;
        }
    }
    /* Until both ends have run, more benchmarks may turn up. */
    bool settled =
        pool->baseline->launched && (pool->compare->launched || pool->compare->failure.kind);
    struct doc *benchmarks =
        catalog_wanted(&pool->catalog, block->benchmarks, block->benchmark_count, settled);
    add_task(turn, &(struct task_spec){
                       .kind = TASK_MEASURE,
                       .pool = pool->name,
                       .seconds = pool->launch_seconds * (double)block->launch_count,
                       .builds = builds,
                       .build_count = count,
                       .benchmarks = benchmarks,
                       .order = order,
                       .launch_count = block->launch_count,
                       .purpose = block->purpose,
                       .tag = block->tag,
                       .placement = block->placement,
                       .hosts = block->hosts,
                       .host_count = block->host_count,
                   });
    doc_free(benchmarks);
    free(order);
    free(shown);
    free(builds);
}

static bool is_block_of(const struct task_spec *task, const struct measurements *pool,
                        enum task_purpose purpose)
{
    return task->kind == TASK_MEASURE && task->purpose == purpose &&
           text_equal(task->pool, pool->name);
}

size_t turn_count_blocks(const struct turn *turn, const struct measurements *pool,
                         enum task_purpose purpose, const char *host, size_t *launches)
{
    size_t count = 0;
    const struct task_spec *task = NULL;
    for (size_t i = 0; (task = task_under_way(turn, i)); i++) {
        if (is_block_of(task, pool, purpose) &&
            (!host || (task->host_count > 0 && text_equal(task->hosts[0], host)))) {
            count++;
            *(launches ? launches : &(size_t){0}) += task->launch_count;
        }
    }
    return count;
}

void turn_cancel(struct turn *turn, const struct task_spec *task)
{
    struct plan_output *output = turn->output;
    *MEMORY_APPEND(output->cancelled, output->cancelled_count, output->cancelled_capacity) = task;
}

void turn_cancel_blocks(struct turn *turn, const struct measurements *pool,
                        enum task_purpose purpose)
{
    for (size_t i = 0; i < turn->input->pending_count; i++) {
        if (is_block_of(turn->input->pending[i], pool, purpose)) {
            turn_cancel(turn, turn->input->pending[i]);
        }
    }
}

void turn_list(struct turn *turn, const struct measurements *pool)
{
    if (!task_under_way(turn, 0)) {
        add_task(turn, &(struct task_spec){.kind = TASK_LIST, .pool = pool->name});
    }
}

void turn_diagnose(struct turn *turn, struct measurements *pool, const char *commit,
                   const struct doc *benchmarks)
{
    const struct build *build = commit_best(measurements_commit(pool, commit));
    struct task_spec fields = {.kind = TASK_DIAGNOSE,
                               .pool = pool->name,
                               .seconds = pool->launch_seconds,
                               .benchmarks = benchmarks};
    add_task_once(turn, fields,
                  (struct build_ref){commit, build->clean, build->copy, NULL, pool->prebuilt});
}

void turn_profile(struct turn *turn, struct measurements *pool, const char *const commits[2],
                  size_t benchmark, int64_t tag, const struct profile_terms *terms)
{
    const struct task_spec *task = NULL;
    for (size_t i = 0; (task = task_under_way(turn, i)); i++) {
        if (task->kind == TASK_PROFILE && task->tag == tag && text_equal(task->pool, pool->name) &&
            text_equal(task->builds[1].commit, commits[1])) {
            return;
        }
    }
    struct build_ref builds[2];
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        const struct build *build = commit_best(measurements_commit(pool, commits[i]));
        builds[i] = (struct build_ref){commits[i], build->clean, build->copy, NULL, pool->prebuilt};
    }
    /* A change may show on some hosts only. The latest block ran on one of those. */
    const char *host = NULL;
    for (size_t i = pool->event_count; !host && i-- > 0;) {
        host = pool->events[i].block.host;
    }
    struct doc *benchmarks = catalog_wanted(&pool->catalog, &benchmark, 1, true);
    add_task(turn, &(struct task_spec){.kind = TASK_PROFILE,
                                       .pool = pool->name,
                                       .seconds = terms->seconds,
                                       .builds = builds,
                                       .build_count = COUNT_OF(builds),
                                       .benchmarks = benchmarks,
                                       .tag = tag,
                                       .placement = host ? PLACEMENT_PREFERRED : PLACEMENT_ANYWHERE,
                                       .hosts = &host,
                                       .host_count = host != NULL,
                                       .profile = *terms});
    doc_free(benchmarks);
}

/* The ends */

/* The ends at which each series has had a value. With `until_shared`, it stops at the first that
 * has had both, and gives NULL. The caller frees it. */
static unsigned char *find_presence(const struct measurements *pool, bool until_shared)
{
    unsigned char *presence = memory_new(pool->catalog.count + 1);
    for (size_t i = 0; i < pool->event_count; i++) {
        const struct sample_block *block = &pool->events[i].block;
        for (size_t k = 0; k < block->sample_count; k++) {
            const struct sample *sample = &block->samples[k];
            unsigned end = (sample->state == pool->baseline ? PRESENT_AT_BASELINE : 0) |
                           (sample->state == pool->compare ? PRESENT_AT_COMPARE : 0);
            for (size_t at = 0; end && at < block->column_count; at++) {
                presence[block->columns[at]] |= isnan(sample->values[at]) ? 0 : end;
                if (until_shared && presence[block->columns[at]] == PRESENT_AT_BOTH) {
                    free(presence);
                    return NULL;
                }
            }
        }
    }
    return presence;
}

struct pool_facts turn_pool_facts(const struct turn *turn, const struct measurements *pool)
{
    const struct build *before = commit_best(pool->baseline);
    const struct build *after = commit_best(pool->compare);
    return (struct pool_facts){
        .name = pool->name,
        .one_of_several = turn->job->pool_count > 1,
        .recipe = pool->recipe,
        .meter = pool->catalog.meter,
        .series = pool->catalog.series,
        .series_count = pool->catalog.count,
        .benchmark_count = pool->catalog.benchmark_count,
        .presence = find_presence(pool, false),
        .unmatched = catalog_unmatched(&pool->catalog),
        .ends_launched = pool->baseline->launched && pool->compare->launched,
        .ends_measured = pool->baseline->measured && pool->compare->measured,
        .identical_artifacts = pool->baseline != pool->compare && before && after &&
                               text_equal(before->content, after->content),
        .restarted = pool->restarts > 0,
        .compared_unmatched = pool->compared_unmatched,
        .flaky_launches = pool->flaky_launches,
    };
}

void pool_facts_clear(struct pool_facts *facts)
{
    free(facts->presence);
    doc_free(facts->unmatched);
}

static bool ends_share_nothing(const struct turn *turn, const struct measurements *pool)
{
    size_t launches = turn->job->spec.request.kind == JOB_CHECK ? 1 : LAUNCHES_TO_MISS;
    if (pool->baseline->successes < launches || pool->compare->successes < launches) {
        return false;
    }
    unsigned char *presence = find_presence(pool, true);
    bool none = presence != NULL;
    free(presence);
    return none;
}

bool turn_check_ends(struct turn *turn, const struct measurements *pool,
                     enum failure_kind tolerated)
{
    struct conclusion *conclusion = &turn->conclusion;
    const struct catalog *catalog = &pool->catalog;
    if (catalog->overflowed) {
        conclusion_fail_for_too_many(conclusion, catalog->limit);
        return false;
    }
    if (catalog->count == 0 && pool->baseline->launched && pool->compare->launched) {
        conclusion_fail_for_none_selected(conclusion, catalog->passed_names,
                                          catalog->passed_metrics);
        return false;
    }
    enum failure_kind first = pool->baseline->failure.kind;
    enum failure_kind last = pool->compare->failure.kind;
    bool at_first =
        first && (first != FAILURE_NO_VALUES || first != tolerated || last == tolerated);
    bool at_last = last && last != tolerated;
    if (!at_first && !at_last &&
        (tolerated == FAILURE_NO_VALUES || !ends_share_nothing(turn, pool))) {
        return true;
    }
    struct pool_facts facts = turn_pool_facts(turn, pool);
    if (at_first || at_last) {
        conclusion_fail_at_end(conclusion, &facts, at_first,
                               &(at_first ? pool->baseline : pool->compare)->failure);
    } else {
        conclusion_fail_for_none_shared(conclusion, &facts);
    }
    pool_facts_clear(&facts);
    return false;
}
