#include "coordinator/engine/builds.h"

#include <inttypes.h>

#include "common/blobs.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/planning.h"
#include "coordinator/store/evidence.h"

enum {
    /* A failure may have come from a download that was down, so it is not believed for ever. */
    FAILURE_LIFE_SECONDS = 24 * 3600
};

struct hash builds_key(const struct job *job, const char *pool, const struct doc *build)
{
    struct buffer name = {0};
    buffer_format(&name, "%s %s %s", doc_text_or(job_binding(job, pool), "family", ""),
                  doc_text_or(build, "commit", ""),
                  doc_flag(build, "clean") ? "clean" : "incremental");
    if (doc_integer(build, "copy", 0) > 0) {
        buffer_format(&name, " %" PRId64, doc_integer(build, "copy", 0));
    }
    struct hash key = hash_bytes(name.bytes, name.size);
    buffer_clear(&name);
    return key;
}

static struct doc *look_up(const struct job *job, const char *pool, const struct doc *build)
{
    struct hash key = builds_key(job, pool, build);
    return store_build(job->engine->store, key.hex);
}

/* {artifact, installed}. It is empty if the job knows that the build fails, and NULL if it knows
 * nothing. */
static const struct doc *own_build(const struct job *job, const char *pool, const char *build_key)
{
    return doc_get(doc_get(job->builds, pool), build_key);
}

const char *builds_artifact(const struct job *job, const char *pool, const struct doc *build)
{
    struct hash key = builds_key(job, pool, build);
    const char *artifact = doc_text(own_build(job, pool, key.hex), "artifact");
    return blobs_size(job->engine->blobs, artifact) >= 0 ? artifact : NULL;
}

const struct doc *builds_installed(const struct job *job, const char *pool, const struct doc *build)
{
    struct hash key = builds_key(job, pool, build);
    return doc_get(own_build(job, pool, key.hex), "installed");
}

bool builds_is_endpoint(const struct job *job, const char *commit)
{
    const struct doc *pins = doc_get(job->spec, "pins");
    return doc_text_is(pins, "baseline", commit) || doc_text_is(pins, "compare", commit);
}

/* A broken endpoint fails the job, so it is always tried again. */
static bool is_usable(const struct job *job, const struct doc *row)
{
    const struct doc *observation = doc_get(row, "fact");
    if (doc_text(row, "artifact")) {
        return blobs_size(job->engine->blobs, doc_text(row, "artifact")) >= 0;
    }
    int64_t age_seconds = engine_now_ms(job->engine) / 1000 - doc_integer(observation, "time", 0);
    return observation && age_seconds < FAILURE_LIFE_SECONDS &&
           !builds_is_endpoint(job, doc_text(observation, "commit"));
}

/* A time still to come means that the clock was set back since. */
static bool is_stale(const struct job *job, const struct doc *observation)
{
    int64_t made_ms = doc_integer(observation, "made_ms", 0);
    return made_ms <
               doc_integer(job->spec, "began_ms", 1000 * doc_integer(job->head, "submitted", 0)) ||
           made_ms > engine_now_ms(job->engine);
}

/* Another job's observation, as this one is to hear it. `wish` is the one that it answers, or NULL. */
static struct doc *as_cached(const struct job *job, const struct doc *observation, const char *pool,
                             const struct doc *task_spec)
{
    struct doc *cached = doc_copy_shallow(observation);
    doc_remove(cached, "restart");
    doc_remove(cached, "remake");
    doc_update_only(cached, task_spec, (const char *const[]){"remake", NULL});
    doc_set_text(cached, "pool", pool);
    doc_set_flag(cached, "cached", true);
    if (is_stale(job, observation)) {
        doc_set_flag(cached, "stale", true);
    }
    return cached;
}

static void remember(struct job *job, const struct doc *observation, const char *build_key,
                     const char *artifact)
{
    const char *pool = doc_text_or(observation, "pool", "");
    if (!doc_get(job->builds, pool)) {
        doc_set_map(job->builds, pool);
    }
    if (artifact || !own_build(job, pool, build_key)) {
        struct doc *own = doc_set_map(doc_get(job->builds, pool), build_key);
        doc_set_text(own, "artifact", artifact);
        doc_set(own, "installed", doc_get(observation, "installed"));
    }
    const char *agent = doc_text(observation, "agent");
    if (agent && artifact && !doc_has_text(job->builders, agent)) {
        doc_add_text(job->builders, agent);
    }
}

void builds_recall(struct job *job, const struct doc *row)
{
    if (doc_text(row, "build_key")) {
        remember(job, doc_get(row, "fact"), doc_text(row, "build_key"), doc_text(row, "artifact"));
    }
}

static void record(struct job *job, const struct doc *observation, struct observation_origin origin)
{
    origin.failure = !origin.artifact;
    store_add_observation(job->engine->store, job->id, observation, origin);
    remember(job, observation, origin.build_key, origin.artifact);
}

static void log_cached_failure(struct job *job, const struct doc *observation)
{
    struct doc *entry = doc_new_map();
    doc_update_only(entry, observation, (const char *const[]){"kind", "commit", "agent", "outcome", NULL});
    const char *log = doc_text_or(observation, "log", "");
    doc_set_format(entry, "text", "[Another job tried this build.]\n%s%s%s", log,
                   *log && !text_ends(log, "\n") ? "\n" : "", doc_text_or(observation, "reason", ""));
    job_log_take(job, entry);
}

/* Gives the job's own copy of the observation. */
static struct doc *adopt(struct job *job, const char *pool, const struct doc *row,
                         const struct doc *task_spec)
{
    struct doc *observation = as_cached(job, doc_get(row, "fact"), pool, task_spec);
    record(job, observation,
           (struct observation_origin){.build_key = doc_text(row, "key"),
                                .artifact = doc_text(row, "artifact")});
    if (!doc_text(row, "artifact")) {
        log_cached_failure(job, observation);
    }
    return observation;
}

/* Whether another job's build will do. */
static bool answers(const struct job *job, const struct doc *observation, const struct doc *task_spec)
{
    bool built = doc_text_is(observation, "outcome", "built");
    const char *builder = doc_text(doc_get(task_spec, "like"), "builder");
    if (doc_flag(task_spec, "again")) {
        return built;
    }
    if (doc_flag(task_spec, "restart") ||
        (builder && !(built && doc_text_is(observation, "builder", builder)))) {
        return false;
    }
    return (doc_integer(task_spec, "copy", 0) == 0 && !builder) || !is_stale(job, observation);
}

bool builds_reuse(struct job *job, const struct doc *task_spec)
{
    const char *pool = doc_text(task_spec, "pool");
    struct doc *row = look_up(job, pool, task_spec);
    bool usable = is_usable(job, row) && answers(job, doc_get(row, "fact"), task_spec);
    if (usable) {
        planning_tell_take(job, adopt(job, pool, row, task_spec));
    }
    doc_free(row);
    return usable;
}

void builds_offer(struct job *job)
{
    job->offered_ms = engine_now_ms(job->engine);
    DOC_EACH_MEMBER (binding, doc_get(job->spec, "lanes")) {
        struct doc *newest_first = store_family(job->engine->store, doc_text(binding.value, "family"));
        for (size_t at = doc_count(newest_first); at-- > 0;) {
            const struct doc *row = doc_at(newest_first, at);
            if (doc_text(row, "artifact") && !own_build(job, binding.key, doc_text(row, "key")) &&
                is_usable(job, row)) {
                doc_add_take(job->news, as_cached(job, doc_get(row, "fact"), binding.key, NULL));
            }
        }
        doc_free(newest_first);
    }
}

void builds_claim(struct job *job, const struct doc *task_spec)
{
    const char *pool = doc_text(task_spec, "pool");
    DOC_EACH (build, doc_get(task_spec, "builds")) {
        struct hash key = builds_key(job, pool, build);
        struct doc *row = own_build(job, pool, key.hex) ? NULL : look_up(job, pool, build);
        struct doc *observation = doc_text(row, "artifact") ? adopt(job, pool, row, NULL) : NULL;
        /* It may have replaced the one that was offered. */
        if (observation && doc_integer(observation, "made_ms", 0) >= job->offered_ms) {
            planning_tell_take(job, doc_share(observation));
        }
        doc_free(observation);
        doc_free(row);
    }
}

static const struct doc *build_with_key(const struct task *task, const char *key)
{
    DOC_EACH (build, doc_get(task->task_spec, "builds")) {
        struct hash own = builds_key(task->job, task_pool(task), build);
        if (text_equal(own.hex, key)) {
            return build;
        }
    }
    return NULL;
}

/* The plan believes that the commit builds, so it hears that its launch was skipped. */
static void give_up_on(struct task *task, const struct doc *build, const struct doc *failure)
{
    struct doc *observation = doc_new_map();
    doc_set_text(observation, "kind", "block");
    doc_update_only(observation, task->task_spec,
                    (const char *const[]){"pool", "purpose", "tag", "benchmarks", NULL});
    doc_set_list(observation, "series");
    struct doc *launch = doc_add_map(doc_set_list(observation, "launches"));
    doc_update(launch, build);
    doc_set_text(launch, "status", "skipped");
    doc_set_text(launch, "reason", "its build was pruned, and it no longer builds");
    doc_update_only(launch, failure, (const char *const[]){"log", NULL});
    struct job *job = task->job;
    store_add_observation(job->engine->store, job->id, observation,
                   (struct observation_origin){.task = task->id, .failure = true});
    task_remove(task);
    planning_tell_take(job, observation);
}

static void release_parked(struct job *job, const char *key, const struct doc *observation)
{
    for (size_t at = job->task_count; at-- > 0;) {
        struct task *task = job->tasks[at];
        const struct doc *build = task->parked ? build_with_key(task, key) : NULL;
        if (build && doc_text_is(observation, "outcome", "built")) {
            task_enqueue(task);
        } else if (build) {
            give_up_on(task, build, observation);
        }
    }
}

static void conclude_one(struct task *task, const struct doc *observation, const char *artifact)
{
    struct job *job = task->job;
    struct hash key = task->build_key;
    if (artifact || !doc_flag(task->task_spec, "again")) {
        record(job, observation,
               (struct observation_origin){.task = task->id,
                                    .attempt = task->attempt,
                                    .build_key = key.hex,
                                    .artifact = artifact});
        planning_tell_take(job, doc_share(observation));
    }
    task_remove(task);
    release_parked(job, key.hex, observation);
    job_advance(job);
}

static struct task *answered_twin(const struct engine *engine, const char *key,
                                  const struct doc *observation)
{
    struct task *twin = table_get(&engine->builders, key);
    while (twin && !answers(twin->job, observation, twin->task_spec)) {
        twin = twin->next_twin;
    }
    return twin;
}

void builds_conclude(struct task *task, struct doc *observation, const char *artifact, bool lasting)
{
    struct engine *engine = task->job->engine;
    const struct doc *binding = job_binding(task->job, task_pool(task));
    struct hash key = task->build_key;
    doc_set_text(observation, "kind", "build");
    doc_update_only(
        observation, task->task_spec,
        (const char *const[]){"pool", "commit", "clean", "copy", "restart", "remake", NULL});
    doc_set_integer(observation, "time", engine_now_ms(engine) / 1000);
    doc_set_integer(observation, "made_ms", engine_now_ms(engine));
    if (doc_flag(task->task_spec, "restart")) {
        store_forget_family(engine->store, doc_text(binding, "family"));
    }
    /* A failure does not replace a build that has worked, and a job that was resumed under other
     * variables builds what its family does not describe. */
    lasting = lasting &&
              (artifact || !(doc_flag(task->task_spec, "again") || doc_get(task->task_spec, "like"))) &&
              (!doc_text(binding, "environment") ||
               doc_text_is(observation, "builder", doc_text(binding, "environment")));
    if (lasting) {
        store_save_build(engine->store, key.hex, doc_text(binding, "family"), artifact, observation);
    }
    conclude_one(task, observation, artifact);
    /* Another job may have a longer time limit, or other rights to a submodule. */
    for (struct task *twin; lasting && (twin = answered_twin(engine, key.hex, observation));) {
        struct doc *cached = as_cached(twin->job, observation, task_pool(twin), twin->task_spec);
        if (!artifact) {
            log_cached_failure(twin->job, cached);
        }
        conclude_one(twin, cached, artifact);
        doc_free(cached);
    }
}

static bool is_being_built(const struct job *job, const char *key)
{
    for (size_t at = 0; at < job->task_count; at++) {
        if (text_equal(job->tasks[at]->build_key.hex, key)) {
            return true;
        }
    }
    return false;
}

/* Gives whether the job has the build at once. */
static bool replace(struct job *job, const char *pool, const struct doc *build)
{
    struct doc *task_spec = doc_copy_shallow(build);
    doc_set_text(task_spec, "kind", "build");
    doc_set_text(task_spec, "pool", pool);
    doc_set_flag(task_spec, "again", true);
    struct hash key = builds_key(job, pool, build);
    bool reused = builds_reuse(job, task_spec);
    if (!reused && !is_being_built(job, key.hex)) {
        task_add(job, task_spec);
    }
    doc_free(task_spec);
    return reused;
}

void builds_replace_lost(struct task *task)
{
    struct job *job = task->job;
    const char *pool = task_pool(task);
    bool whole = true;
    task_park(task);
    DOC_EACH (build, doc_get(task->task_spec, "builds")) {
        whole &= builds_artifact(job, pool, build) || replace(job, pool, build);
    }
    if (whole) {
        task_enqueue(task);
    }
    job_advance(job);
}
