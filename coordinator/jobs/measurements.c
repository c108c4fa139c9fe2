#include "coordinator/jobs/measurements.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/results.h"

enum {
    BUILD_TRIES = 2,
    /* Broken commits come in stretches, and a clean build of each would be expensive. So once a
     * clean build has failed as its incremental one did, so many more such failures are believed.
     */
    FAILURES_BELIEVED = 4,
    LAUNCH_TRIES = 2,
    /* A commit that has run before is flaky rather than broken, and gets more. */
    LAUNCH_TRIES_ONCE_IT_RAN = 5,
    /* Failures end blocks early, so a commit that fails too often may never yield a pair. */
    MANY_FAILURES = 12,
    SUCCESSES_FOR_EACH_FAILURE = 2,
};

/* One commit */

bool builds_match(const struct build *one, const struct build *other)
{
    return !one->builder || !other->builder ||
           (text_equal(one->builder, other->builder) &&
            llabs(one->made_ms - other->made_ms) <= BUILDS_MATCH_MS);
}

const struct build *commit_newest(const struct commit_state *state, bool clean)
{
    const struct build_list *builds = clean ? &state->clean : &state->incremental;
    return builds->count ? builds->made[builds->count - 1] : NULL;
}

const struct build *commit_best(const struct commit_state *state)
{
    return commit_newest(state, state->clean.count > 0);
}

bool commit_deserves_retry(const struct commit_state *state)
{
    size_t failures = state->clean.failures + state->incremental.failures;
    return failures > 0 && state->clean.count == 0 &&
           (state->clean.failures > 0 ? failures < BUILD_TRIES : state->incremental.count == 0);
}

const struct commit_state *commit_to_remake(const struct commit_state *one,
                                            const struct commit_state *other)
{
    const struct build *ones = commit_newest(one, true);
    const struct build *others = commit_newest(other, true);
    /* The newer build's machine is the likelier to be there still, and as it was. */
    bool first = one->remakes == other->remakes ? ones->made_ms <= others->made_ms
                                                : one->remakes < other->remakes;
    const struct commit_state *chosen = first ? one : other;
    return builds_match(ones, others) || chosen->remakes >= BUILDS_MAX_REMAKES ? NULL : chosen;
}

static void set_failure(struct commit_state *state, enum failure_kind kind, const char *reason,
                        const char *log)
{
    free(state->failure.reason);
    free(state->failure.log);
    state->failure = (struct commit_failure){kind, text_copy(reason), text_copy(log)};
}

/* Forgets all but the numbers of the copies that have been used. */
static void reset_commit(struct commit_state *state)
{
    const struct build_list *lists[] = {&state->clean, &state->incremental};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t k = 0; k < lists[i]->count; k++) {
            free(lists[i]->made[k]->content);
            free(lists[i]->made[k]->builder);
            free(lists[i]->made[k]);
        }
        free(lists[i]->made);
    }
    set_failure(state, FAILURE_NONE, NULL, NULL);
    observation_free(state->diagnosis);
    *state = (struct commit_state){
        .commit = state->commit,
        .clean.next_copy = state->clean.next_copy,
        .incremental.next_copy = state->incremental.next_copy,
    };
}

static void free_commit(void *state)
{
    reset_commit(state);
    free(state);
}

/* The pool */

void measurements_init(struct measurements *pool, const char *name, const struct doc *recipe,
                       const struct request *request, const char *baseline, const char *compare,
                       bool prebuilt)
{
    *pool = (struct measurements){
        .name = name,
        .recipe = recipe,
        .builds = !prebuilt && doc_get(recipe, "build"),
        .incremental = !prebuilt && doc_flag(recipe, "incremental"),
        .prebuilt = prebuilt,
        .diagnoses = doc_get(recipe, "diagnose"),
    };
    catalog_init(&pool->catalog, request, recipe);
    pool->baseline = measurements_commit(pool, baseline);
    pool->compare = measurements_commit(pool, compare);
}

static void drop_events(struct measurements *pool)
{
    for (size_t i = 0; i < pool->event_count; i++) {
        struct sample_block *block = &pool->events[i].block;
        for (size_t k = 0; k < block->sample_count; k++) {
            free(block->samples[k].values);
        }
        free(block->samples);
        free(block->columns);
        free(block->host);
    }
    pool->event_count = 0;
}

void measurements_clear(struct measurements *pool)
{
    for (size_t i = 0; i < pool->profile_count; i++) {
        observation_free(pool->profiles[i]);
    }
    free(pool->profiles);
    observation_free(pool->listing);
    drop_events(pool);
    free(pool->events);
    table_clear(&pool->commits, free_commit);
    catalog_clear(&pool->catalog);
    doc_free(pool->audit);
    *pool = (struct measurements){0};
}

struct commit_state *measurements_commit(struct measurements *pool, const char *commit)
{
    struct commit_state *state = table_get(&pool->commits, commit);
    if (!state) {
        state = memory_new(sizeof *state);
        snprintf(state->commit.hex, sizeof state->commit.hex, "%s", commit);
        table_put(&pool->commits, commit, state);
    }
    return state;
}

static void add_event(struct measurements *pool, struct event event)
{
    *MEMORY_APPEND(pool->events, pool->event_count, pool->event_capacity) = event;
}

static void add_to_mean(double *mean, size_t *count, double seconds)
{
    *mean += (seconds - *mean) / (double)++*count;
}

static bool is_end(const struct measurements *pool, const struct commit_state *state)
{
    return state == pool->baseline || state == pool->compare;
}

static struct build_list *builds_of(struct measurements *pool, const struct build_ref *ref)
{
    struct commit_state *state = measurements_commit(pool, ref->commit);
    return ref->clean || !pool->incremental ? &state->clean : &state->incremental;
}

/* The newest with that number, since a pruned copy is made again under its old one; or NULL. */
static const struct build *find_build(struct measurements *pool, const struct build_ref *ref)
{
    const struct build_list *builds = builds_of(pool, ref);
    for (size_t i = builds->count; i-- > 0;) {
        if (builds->made[i]->copy == ref->copy) {
            return builds->made[i];
        }
    }
    return NULL;
}

/* Builds */

/* Two builds of one commit have disagreed, so nothing that was built or measured so far counts. */
static void restart(struct measurements *pool, int64_t made_ms)
{
    drop_events(pool);
    TABLE_EACH (entry, &pool->commits) {
        reset_commit(entry->value);
    }
    pool->latest_clean = NULL;
    pool->compared_unmatched = false;
    pool->failures_to_believe = 0;
    pool->restarts++;
    pool->restarted_ms = made_ms;
}

/* Tells whether the failure becomes an event. If not, the build is asked for again. */
static bool accept_failure(struct measurements *pool, struct commit_state *state, bool clean,
                           const struct observation *observation)
{
    struct build_list *builds = clean ? &state->clean : &state->incremental;
    builds->failures++;
    if (builds->count > 0 || state->clean.count > 0) {
        return true;
    }
    /* Stale outputs can fail an incremental build, so it is usually made again clean. */
    if (!clean) {
        bool believed = pool->failures_to_believe > 0 && !is_end(pool, state);
        pool->failures_to_believe -= believed;
        return believed;
    }
    if (state->incremental.failures > 0) {
        pool->failures_to_believe = FAILURES_BELIEVED;
    }
    /* The search cannot skip an end, or a commit that is built clean to confirm a step. */
    if ((is_end(pool, state) || state->incremental.count > 0) && commit_deserves_retry(state)) {
        return false;
    }
    set_failure(state, FAILURE_BROKEN, observation->reason, observation->log);
    return true;
}

/* Gives NULL if the build was known already. */
static const struct build *accept_success(struct measurements *pool, struct commit_state *state,
                                          bool clean, const struct build_observation *seen)
{
    if (clean && state->clean.count == 0 && state->incremental.failures > 0) {
        pool->failures_to_believe = 0;
    }
    pool->latest_clean = clean ? state : pool->latest_clean;
    const char *content = seen->content ? seen->content : state->commit.hex;
    const struct build *known = find_build(pool, &seen->ref);
    if (known && known->made_ms == seen->made_ms && text_equal(known->content, content)) {
        return NULL;
    }
    struct build *build = memory_new(sizeof *build);
    *build = (struct build){
        .copy = seen->ref.copy,
        .clean = clean,
        .content = text_copy(content),
        .builder = text_copy(seen->builder),
        .made_ms = seen->made_ms,
        .stale = seen->stale,
    };
    /* Other jobs' builds arrive in any order. */
    struct build_list *builds = builds_of(pool, &seen->ref);
    size_t at = builds->count;
    *MEMORY_APPEND(builds->made, builds->count, builds->capacity) = build;
    for (; at > 0 && builds->made[at - 1]->made_ms > build->made_ms; at--) {
        builds->made[at] = builds->made[at - 1];
    }
    builds->made[at] = build;
    if (state->failure.kind == FAILURE_BROKEN) {
        set_failure(state, FAILURE_NONE, NULL, NULL);
    }
    return build;
}

static void observe_build(struct measurements *pool, const struct observation *observation)
{
    const struct build_observation *seen = &observation->build;
    struct commit_state *state = measurements_commit(pool, seen->ref.commit);
    struct build_list *builds = builds_of(pool, &seen->ref);
    if (builds->next_copy <= seen->ref.copy) {
        builds->next_copy = seen->ref.copy + 1;
    }
    state->remakes += seen->remake;
    if (!seen->cached) {
        pool->spent_seconds += observation->seconds;
        pool->timed_seconds += observation->seconds;
        if (seen->restart) {
            restart(pool, seen->made_ms);
        }
    } else if (seen->made_ms < pool->restarted_ms) {
        return;
    }
    struct event event = {.kind = EVENT_BUILD,
                          .state = state,
                          .seconds = observation->seconds,
                          .clean = builds == &state->clean,
                          .cached = seen->cached};
    if (seen->outcome != OUTCOME_BUILT) {
        if (accept_failure(pool, state, event.clean, observation)) {
            add_event(pool, event);
        }
        return;
    }
    event.build = accept_success(pool, state, event.clean, seen);
    if (event.build) {
        add_to_mean(&pool->build_seconds, &pool->builds_timed, event.seconds);
        add_event(pool, event);
    }
}

/* Launches */

/* Where a column's values lie in the observed launches, and what brings them to the series' unit.
 */
struct column_source {
    size_t position;
    double factor;
};

static struct column_source *choose_columns(struct measurements *pool,
                                            const struct block_observation *seen,
                                            struct sample_block *block)
{
    /* A series that neither end has cannot have changed between them. */
    bool may_add = false;
    for (size_t i = 0; i < seen->launch_count; i++) {
        const struct observed_launch *launch = &seen->launches[i];
        may_add |= launch->status == LAUNCH_OK && !launch->warmup &&
                   is_end(pool, measurements_commit(pool, launch->build.commit));
    }
    struct column_source *sources = memory_array(seen->series_count + 1, sizeof *sources);
    block->columns = memory_array(seen->series_count + 1, sizeof *block->columns);
    for (size_t i = 0; i < seen->series_count; i++) {
        size_t index = 0;
        if (catalog_find(&pool->catalog, &seen->series[i], may_add, &index)) {
            const char *from = seen->series[i].unit;
            const char *to = pool->catalog.series[index].unit;
            sources[block->column_count] =
                (struct column_source){i, text_equal(from, to) ? 1 : results_unit_factor(from, to)};
            block->columns[block->column_count++] = index;
        }
    }
    return sources;
}

static bool has_had_its_tries(const struct commit_state *state)
{
    bool hangs_sometimes = state->timeouts > 0 && state->starts > state->failures;
    size_t tries = state->measured || hangs_sometimes ? LAUNCH_TRIES_ONCE_IT_RAN : LAUNCH_TRIES;
    return state->failures_in_a_row >= tries ||
           (state->failures >= MANY_FAILURES &&
            state->successes < state->failures * SUCCESSES_FOR_EACH_FAILURE);
}

static void count_failure(struct measurements *pool, struct commit_state *state,
                          const struct observed_launch *launch)
{
    static const enum failure_kind KINDS[] = {
        [LAUNCH_OK] = FAILURE_NO_VALUES,          [LAUNCH_SKIPPED] = FAILURE_SKIPPED,
        [LAUNCH_FAILED] = FAILURE_FAILS,          [LAUNCH_TIMEOUT] = FAILURE_TIMES_OUT,
        [LAUNCH_UNREADABLE] = FAILURE_UNREADABLE, [LAUNCH_WRONG_FORMAT] = FAILURE_WRONG_FORMAT,
    };
    enum failure_kind kind = KINDS[launch->status];
    /* An end that lacks only some of the benchmarks still serves for the others. */
    if (state->failure.kind ||
        (kind == FAILURE_NO_VALUES && state->measured && is_end(pool, state))) {
        return;
    }
    state->failures++;
    state->failures_in_a_row++;
    pool->flaky_launches += state->measured;
    /* One benchmark that crashes must not cost an end all the others. */
    bool crashed = kind == FAILURE_FAILS || kind == FAILURE_UNREADABLE;
    if (crashed && is_end(pool, state) && has_had_its_tries(state) &&
        catalog_run_apart(&pool->catalog)) {
        state->failures = state->failures_in_a_row = 0;
    }
    if (kind == FAILURE_SKIPPED || kind == FAILURE_WRONG_FORMAT || has_had_its_tries(state)) {
        set_failure(state, kind, launch->reason, launch->log);
        /* A launch that timed out is counted with its block. */
        size_t uncounted = kind == FAILURE_TIMES_OUT ? 0 : state->failures_in_a_row;
        add_event(pool, (struct event){.kind = EVENT_UNUSABLE,
                                       .state = state,
                                       .seconds = launch->seconds * (double)uncounted});
    }
}

static void observe_launch(struct measurements *pool, const struct observed_launch *launch,
                           const struct column_source *sources, struct sample_block *block)
{
    struct commit_state *state = measurements_commit(pool, launch->build.commit);
    struct sample sample = {state, find_build(pool, &launch->build), launch->seconds, NULL};
    state->starts++;
    state->timeouts += launch->status == LAUNCH_TIMEOUT;
    if (launch->status != LAUNCH_OK) {
        if (sample.build && launch->status == LAUNCH_TIMEOUT) {
            block->timeout = sample;
        }
        count_failure(pool, state, launch);
        return;
    }
    if (launch->warmup || !sample.build) {
        return;
    }
    state->launched = true;
    add_to_mean(&pool->launch_seconds, &pool->launches_timed, launch->seconds);
    sample.values = memory_array(block->column_count + 1, sizeof *sample.values);
    bool any_value = false;
    for (size_t i = 0; i < block->column_count; i++) {
        sample.values[i] = launch->values[sources[i].position] * sources[i].factor;
        any_value |= !isnan(sample.values[i]);
    }
    block->samples[block->sample_count++] = sample;
    if (!any_value) {
        count_failure(pool, state, launch);
        return;
    }
    state->measured = true;
    state->successes++;
    state->failures_in_a_row = 0;
}

static uint64_t machine_of(const char *agent)
{
    struct hash hash = hash_bytes(agent, strlen(agent));
    hash.hex[2 * sizeof(uint64_t)] = '\0';
    return strtoull(hash.hex, NULL, 16);
}

/* A block that a verdict rests on does not count while its builds can still be made to match. They
 * matched when it was asked for, but one may have been pruned and made elsewhere since. */
static void check_builds_match(struct measurements *pool, struct sample_block *block)
{
    if (block->purpose == PURPOSE_SEARCH || block->purpose == PURPOSE_CHECK) {
        return;
    }
    const struct sample *first = block->samples;
    for (const struct sample *sample = first; sample < first + block->sample_count; sample++) {
        if (first->build->clean && sample->build->clean && first->state != sample->state &&
            !builds_match(first->build, sample->build)) {
            block->mismatched = commit_to_remake(first->state, sample->state) != NULL;
            pool->compared_unmatched |= !block->mismatched;
        }
    }
}

/* `prepare` and restoring the folder take the machine's time too. Only blocks of builds that have
 * run before tell how much, since the others also unpack and warm up. */
static void learn_overhead(struct measurements *pool, const struct observation *observation)
{
    const struct block_observation *seen = &observation->block;
    double rest = observation->seconds;
    for (size_t i = 0; i < seen->launch_count; i++) {
        const struct observed_launch *launch = &seen->launches[i];
        if (launch->warmup || !measurements_commit(pool, launch->build.commit)->launched) {
            return;
        }
        rest -= launch->seconds;
    }
    if (seen->launch_count > 0) {
        add_to_mean(&pool->overhead_seconds, &pool->overheads_timed,
                    fmax(0, rest) / (double)seen->launch_count);
    }
}

static void observe_block(struct measurements *pool, const struct observation *observation)
{
    const struct block_observation *seen = &observation->block;
    learn_overhead(pool, observation);
    struct sample_block block = {
        .overhead_seconds = pool->overhead_seconds,
        .machine = machine_of(observation->agent ? observation->agent : ""),
        .host = text_copy(seen->host),
        .purpose = seen->purpose,
        .tag = seen->tag,
        .samples = memory_array(seen->launch_count + 1, sizeof *block.samples),
    };
    struct column_source *sources = choose_columns(pool, seen, &block);
    for (size_t i = 0; i < seen->launch_count; i++) {
        observe_launch(pool, &seen->launches[i], sources, &block);
    }
    free(sources);
    check_builds_match(pool, &block);
    for (size_t i = 0; i < block.sample_count; i++) {
        pool->timed_seconds += block.samples[i].seconds + block.overhead_seconds;
    }
    pool->spent_seconds += observation->seconds;
    add_event(pool, (struct event){.kind = EVENT_BLOCK, .block = block});
    /* One machine that cannot watch files does not undo what another saw. */
    if (seen->audit && (launch_audit_decode(seen->audit).watched_files ||
                        !launch_audit_decode(pool->audit).watched_files)) {
        doc_free(pool->audit);
        pool->audit = doc_share(seen->audit);
    }
}

void measurements_observe(struct measurements *pool, const struct observation *observation)
{
    if (observation->kind == OBSERVATION_BUILD) {
        observe_build(pool, observation);
    } else if (observation->kind == OBSERVATION_BLOCK) {
        observe_block(pool, observation);
    } else if (observation->kind == OBSERVATION_LISTING) {
        observation_free(pool->listing);
        pool->listing = observation_decode(observation->stored);
    } else if (observation->kind == OBSERVATION_PROFILE) {
        pool->spent_seconds += observation->seconds;
        *MEMORY_APPEND(pool->profiles, pool->profile_count, pool->profile_capacity) =
            observation_decode(observation->stored);
    } else if (observation->kind == OBSERVATION_DIAGNOSIS && observation->commit) {
        struct commit_state *state = measurements_commit(pool, observation->commit);
        observation_free(state->diagnosis);
        state->diagnosis = observation_decode(observation->stored);
    }
}

double *measurements_spread(const struct measurements *pool, const struct sample_block *block)
{
    size_t width = pool->catalog.count;
    double *rows = memory_array(block->sample_count * width + 1, sizeof *rows);
    for (size_t i = 0; i < block->sample_count; i++) {
        double *row = rows + i * width;
        for (size_t k = 0; k < width; k++) {
            row[k] = NAN;
        }
        for (size_t k = 0; k < block->column_count; k++) {
            row[block->columns[k]] = block->samples[i].values[k];
        }
    }
    return rows;
}
