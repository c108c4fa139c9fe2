#include "coordinator/engine/builds.h"

#include <math.h>

#include "common/blobs.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    /* A failure may have come from a download that was down, so it is not believed for ever. */
    FAILURE_LIFE_MS = 24 * 3600 * 1000
};

/* A job's own builds */

static struct hash key_of(const struct job *job, const char *pool, const struct build_ref *build)
{
    return pool_binding_build_key(job_spec_binding(&job->spec, pool), build);
}

/* Two pools may share a key, and yet the plan hears of each pool's builds apart. */
static struct own_build *own_build(const struct job *job, const char *pool, const char *key)
{
    char *name = text_format("%s %s", pool, key);
    struct own_build *own = table_get(&job->builds, name);
    free(name);
    return own;
}

const struct own_build *builds_find(const struct job *job, const char *pool,
                                    const struct build_ref *build)
{
    struct hash key = key_of(job, pool, build);
    const struct own_build *own = own_build(job, pool, key.hex);
    return own && blobs_size(job->engine->blobs, own->artifact) >= 0 ? own : NULL;
}

bool builds_is_endpoint(const struct job *job, const char *commit)
{
    return text_equal(job->spec.pins.baseline, commit) ||
           text_equal(job->spec.pins.compare, commit);
}

static void free_own_build(void *item)
{
    struct own_build *own = item;
    if (own) {
        free(own->artifact);
        doc_free(own->installed);
        free(own);
    }
}

static void remember(struct job *job, const struct observation *build, const char *key,
                     const char *artifact)
{
    char *name = text_format("%s %s", build->pool, key);
    if (artifact || !table_get(&job->builds, name)) {
        struct own_build own = {text_copy(artifact), doc_share(build->build.installed)};
        free_own_build(table_remove(&job->builds, name));
        table_put(&job->builds, name, memory_copy(&own, sizeof own));
    }
    free(name);
    if (build->agent && artifact && !doc_has_text(job->builders, build->agent)) {
        doc_add_text(job->builders, build->agent);
    }
}

void builds_recall(struct job *job, const struct stored_observation *stored)
{
    if (stored->build_key) {
        struct observation *build = observation_decode(stored->observation);
        remember(job, build, stored->build_key, stored->artifact);
        observation_free(build);
    }
}

void builds_forget(struct job *job)
{
    table_clear(&job->builds, free_own_build);
}

/* Stores an observation, and with `tell` hands it to the plan. */
static void record(struct job *job, const struct observation *observation,
                   struct observation_origin origin, bool tell)
{
    struct doc *encoded = observation_encode(observation);
    origin.failure = !origin.artifact;
    store_add_observation(job->engine->store, job->id, encoded, origin);
    if (origin.build_key) {
        remember(job, observation, origin.build_key, origin.artifact);
    }
    if (tell) {
        job_tell(job, encoded);
    }
    doc_free(encoded);
    if (observation->build.cached && !origin.artifact) {
        const char *log = observation->log ? observation->log : "";
        char *text = text_format("[Another job tried this build.]\n%s%s%s", log,
                                 *log && !text_ends(log, "\n") ? "\n" : "",
                                 observation->reason ? observation->reason : "");
        job_log(job,
                (struct job_log_entry){"build", observation->build.ref.commit, observation->agent,
                                       task_outcome_name(observation->build.outcome), text});
        free(text);
    }
}

/* Other jobs' builds */

/* A time still to come means that the clock was set back since. */
static bool is_stale(const struct job *job, const struct observation *build)
{
    int64_t began_ms = job->spec.began_ms ? job->spec.began_ms : 1000 * job->record.submitted;
    return build->build.made_ms < began_ms || build->build.made_ms > engine_now_ms(job->engine);
}

/* Another job's observation, as this one is to hear it. */
static struct observation as_cached(const struct job *job, const struct observation *build,
                                    const char *pool, bool remake)
{
    struct observation cached = *build;
    cached.pool = pool;
    cached.build.cached = true;
    cached.build.stale = is_stale(job, build);
    cached.build.restart = false;
    cached.build.remake = remake;
    return cached;
}

/* A broken endpoint fails the job, so it is always tried again. */
static bool is_usable(const struct job *job, const struct observation *build, const char *artifact)
{
    if (artifact) {
        return blobs_size(job->engine->blobs, artifact) >= 0;
    }
    return engine_now_ms(job->engine) - build->build.made_ms < FAILURE_LIFE_MS &&
           !builds_is_endpoint(job, build->build.ref.commit);
}

/* Whether another job's build will do for the task spec. */
static bool answers(const struct job *job, const struct observation *build,
                    const struct task_spec *spec)
{
    bool built = build->build.outcome == OUTCOME_BUILT;
    if (spec->again) {
        return built;
    }
    if (spec->restart ||
        (spec->builder && !(built && text_equal(build->build.builder, spec->builder)))) {
        return false;
    }
    return (spec->build.copy == 0 && !spec->builder) || !is_stale(job, build);
}

void builds_offer(struct job *job)
{
    job->offered_ms = engine_now_ms(job->engine);
    for (size_t pool = 0; pool < job->spec.pool_count; pool++) {
        const struct pool_binding *binding = &job->spec.pools[pool];
        struct stored_observations newest_first =
            store_load_family(job->engine->store, binding->family);
        for (size_t at = newest_first.count; at-- > 0;) {
            const struct stored_observation *row = &newest_first.items[at];
            struct observation *build = observation_decode(row->observation);
            if (row->artifact && !own_build(job, binding->pool, row->build_key) &&
                is_usable(job, build, row->artifact)) {
                struct observation cached = as_cached(job, build, binding->pool, false);
                doc_add_take(job->news, observation_encode(&cached));
            }
            observation_free(build);
        }
        stored_observations_clear(&newest_first);
    }
}

/* Makes the store's build the job's own, if there is one that will do. `spec` is the task spec that
 * it would answer, or NULL if the plan has been offered the build already. */
static bool adopt(struct job *job, const char *pool, const char *key, const struct task_spec *spec)
{
    struct stored_observations found = store_load_build(job->engine->store, key);
    struct observation *build = found.count ? observation_decode(found.items->observation) : NULL;
    const char *artifact = build ? found.items->artifact : NULL;
    bool will_do = spec ? build && is_usable(job, build, artifact) && answers(job, build, spec)
                        : artifact != NULL;
    if (will_do) {
        struct observation cached = as_cached(job, build, pool, spec && spec->remake);
        /* It may have replaced the one that was offered. */
        record(job, &cached, (struct observation_origin){.build_key = key, .artifact = artifact},
               spec || build->build.made_ms >= job->offered_ms);
    }
    observation_free(build);
    stored_observations_clear(&found);
    return will_do;
}

void builds_claim(struct job *job, const struct task_spec *spec)
{
    for (size_t at = 0; at < spec->build_count; at++) {
        struct hash key = key_of(job, spec->pool, &spec->builds[at]);
        if (!own_build(job, spec->pool, key.hex)) {
            adopt(job, spec->pool, key.hex, NULL);
        }
    }
}

bool builds_reuse(struct job *job, const struct task_spec *spec)
{
    struct hash key = key_of(job, spec->pool, &spec->build);
    return adopt(job, spec->pool, key.hex, spec);
}

/* The end of a build */

/* The plan believes that the commit builds, so it hears that its launch was skipped. */
static void skip_launch(struct task *task, const struct build_ref *build, const char *log)
{
    struct observed_launch launch = {.build = *build,
                                     .status = LAUNCH_SKIPPED,
                                     .reason = "its build was pruned, and it no longer builds",
                                     .log = log};
    struct observation block = {
        .kind = OBSERVATION_BLOCK,
        .pool = task->spec->pool,
        .block = {.purpose = task->spec->purpose,
                  .tag = task->spec->tag,
                  .launches = &launch,
                  .launch_count = 1},
    };
    if (task->spec->kind == TASK_PROFILE) {
        const struct build_ref *sides = task->spec->builds;
        block.kind = OBSERVATION_PROFILE;
        block.reason = launch.reason;
        block.prebuilt = build->prebuilt;
        block.profile = (struct profile_observation){
            task->spec->tag, {sides[0].commit, sides[1].commit}, .instructions = {NAN, NAN}};
    }
    record(task->job, &block, (struct observation_origin){.task = task->id}, true);
    task_remove(task);
}

static const struct build_ref *build_with_key(const struct task *task, const char *key)
{
    for (size_t at = 0; at < task->spec->build_count; at++) {
        struct hash own = pool_binding_build_key(task_binding(task), &task->spec->builds[at]);
        if (text_equal(own.hex, key)) {
            return &task->spec->builds[at];
        }
    }
    return NULL;
}

static void conclude_one(struct task *task, const struct observation *outcome, const char *key,
                         const char *artifact)
{
    struct job *job = task->job;
    if (artifact || !task->spec->again) {
        record(job, outcome,
               (struct observation_origin){task->id, task->attempt, key, artifact, false}, true);
    }
    for (size_t at = job->task_count; at-- > 0;) {
        struct task *other = job->tasks[at];
        const struct build_ref *awaited = other->parked ? build_with_key(other, key) : NULL;
        if (awaited && artifact) {
            task_enqueue(other);
        } else if (awaited) {
            skip_launch(other, awaited, outcome->log);
        }
    }
}

void builds_conclude(struct task *task, struct observation outcome, const char *artifact,
                     bool lasting)
{
    struct engine *engine = task->job->engine;
    const struct task_spec *spec = task->spec;
    const struct pool_binding *binding = task_binding(task);
    const char *key = task->build_key.hex;
    outcome.kind = OBSERVATION_BUILD;
    outcome.pool = spec->pool;
    outcome.build.ref = spec->build;
    outcome.build.restart = spec->restart;
    outcome.build.remake = spec->remake;
    outcome.build.made_ms = engine_now_ms(engine);
    if (spec->restart) {
        store_forget_family(engine->store, binding->family);
    }
    /* A failure does not replace a build that has worked, and a job that was resumed under other
     * variables builds what its family does not describe. */
    lasting = lasting && (artifact || !(spec->again || spec->builder)) &&
              (!binding->environment || text_equal(outcome.build.builder, binding->environment));
    if (lasting) {
        struct doc *encoded = observation_encode(&outcome);
        store_save_build(engine->store, key, binding->family, artifact, encoded);
        doc_free(encoded);
    }
    conclude_one(task, &outcome, key, artifact);
    /* Otherwise twins try for themselves: they may have a longer time limit, or other rights. */
    for (struct task *twin = table_get(&engine->builders, key), *next; lasting && twin;
         twin = next) {
        next = twin->next_twin;
        if (twin != task && answers(twin->job, &outcome, twin->spec)) {
            struct observation cached =
                as_cached(twin->job, &outcome, twin->spec->pool, twin->spec->remake);
            conclude_one(twin, &cached, key, artifact);
            task_remove(twin);
        }
    }
    task_remove(task);
}

/* Gives whether the job has the build at once. */
static bool replace(struct job *job, const char *pool, const struct build_ref *build)
{
    struct task_spec *spec = task_spec_new(
        &(struct task_spec){.kind = TASK_BUILD, .pool = pool, .build = *build, .again = true});
    bool reused = builds_reuse(job, spec);
    bool under_way = false;
    struct hash key = key_of(job, pool, build);
    for (size_t at = 0; at < job->task_count; at++) {
        under_way |= text_equal(job->tasks[at]->build_key.hex, key.hex);
    }
    if (!reused && !under_way) {
        task_add(job, spec);
    }
    task_spec_free(spec);
    return reused;
}

void builds_replace_lost(struct task *task)
{
    const struct task_spec *spec = task->spec;
    bool whole = true;
    task_park(task);
    for (size_t at = 0; at < spec->build_count; at++) {
        whole &= builds_find(task->job, spec->pool, &spec->builds[at]) ||
                 replace(task->job, spec->pool, &spec->builds[at]);
    }
    if (whole) {
        task_enqueue(task);
    }
}
