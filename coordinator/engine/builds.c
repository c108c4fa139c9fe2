#include "coordinator/engine/builds.h"

#include "common/blobs.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/thinking.h"
#include "coordinator/store/evidence.h"

enum {
    /* A failure may have come from a download that was down, so it is not believed for ever. */
    FAILURE_LIFE_SECONDS = 24 * 3600
};

struct hash builds_key(const struct job *job, const char *pool, const struct doc *build)
{
    struct buffer name = {0};
    buffer_format(&name, "%s %s %s", doc_text_or(job_lane(job, pool), "family", ""),
                  doc_text_or(build, "commit", ""),
                  doc_flag(build, "clean") ? "clean" : "incremental");
    struct hash key = hash_bytes(name.bytes, name.size);
    buffer_clear(&name);
    return key;
}

static struct doc *look_up(const struct job *job, const char *pool, const struct doc *build)
{
    struct hash key = builds_key(job, pool, build);
    return store_build(job->engine->store, key.hex);
}

char *builds_artifact(const struct job *job, const char *pool, const struct doc *build)
{
    struct doc *row = look_up(job, pool, build);
    const char *artifact = doc_text(row, "artifact");
    char *found = blobs_size(job->engine->blobs, artifact) >= 0 ? text_copy(artifact) : NULL;
    doc_free(row);
    return found;
}

static bool is_endpoint(const struct job *job, const char *commit)
{
    const struct doc *pins = doc_get(job->spec, "pins");
    return doc_text_is(pins, "baseline", commit) || doc_text_is(pins, "compare", commit);
}

/* A broken endpoint fails the job, so it is always tried again. */
static bool is_usable(const struct job *job, const struct doc *row)
{
    const struct doc *fact = doc_get(row, "fact");
    if (doc_text(row, "artifact")) {
        return blobs_size(job->engine->blobs, doc_text(row, "artifact")) >= 0;
    }
    int64_t age_seconds = engine_now_ms(job->engine) / 1000 - doc_integer(fact, "time", 0);
    return fact && age_seconds < FAILURE_LIFE_SECONDS &&
           !is_endpoint(job, doc_text(fact, "commit"));
}

static struct doc *as_cached(const struct doc *fact, const char *pool)
{
    struct doc *cached = doc_copy_shallow(fact);
    doc_set_text(cached, "pool", pool);
    doc_set_flag(cached, "cached", true);
    return cached;
}

static char *known_key(const char *pool, const char *build_key)
{
    return text_format("%s %s", pool, build_key);
}

static bool is_known(const struct job *job, const char *pool, const char *build_key)
{
    char *key = known_key(pool, build_key);
    bool known = table_get_index(&job->known, key, &(size_t){0});
    free(key);
    return known;
}

void builds_note_known(struct job *job, const struct doc *fact, const char *build_key)
{
    char *key = known_key(doc_text(fact, "pool"), build_key);
    table_put_index(&job->known, key, 0);
    free(key);
    const char *agent = doc_text(fact, "agent");
    if (agent && doc_text_is(fact, "outcome", "built") && !doc_has_text(job->builders, agent)) {
        doc_add_text(job->builders, agent);
    }
}

static void record(struct job *job, const struct doc *fact, struct fact_origin origin)
{
    origin.failure = !doc_text_is(fact, "outcome", "built");
    store_add_fact(job->engine->store, job->id, fact, origin);
    builds_note_known(job, fact, origin.build_key);
}

bool builds_reuse(struct job *job, const struct doc *wish)
{
    const char *pool = doc_text(wish, "pool");
    struct doc *row = look_up(job, pool, wish);
    bool usable = is_usable(job, row);
    if (usable) {
        struct hash key = builds_key(job, pool, wish);
        struct doc *fact = as_cached(doc_get(row, "fact"), pool);
        record(job, fact, (struct fact_origin){.build_key = key.hex});
        thinking_tell_take(job, fact);
    }
    doc_free(row);
    return usable;
}

void builds_offer(struct job *job)
{
    DOC_EACH_MEMBER (lane, doc_get(job->spec, "lanes")) {
        struct doc *rows = store_family(job->engine->store, doc_text(lane.value, "family"));
        DOC_EACH (row, rows) {
            if (!is_known(job, lane.key, doc_text(row, "key")) && is_usable(job, row)) {
                doc_add_take(job->news, as_cached(doc_get(row, "fact"), lane.key));
            }
        }
        doc_free(rows);
    }
}

void builds_claim(struct job *job, const struct doc *wish)
{
    const char *pool = doc_text(wish, "pool");
    DOC_EACH (build, doc_get(wish, "builds")) {
        struct hash key = builds_key(job, pool, build);
        struct doc *row = is_known(job, pool, key.hex) ? NULL : look_up(job, pool, build);
        if (row) {
            struct doc *fact = as_cached(doc_get(row, "fact"), pool);
            record(job, fact, (struct fact_origin){.build_key = key.hex});
            doc_free(fact);
        }
        doc_free(row);
    }
}

static const struct doc *build_with_key(const struct task *task, const char *key)
{
    DOC_EACH (build, doc_get(task->wish, "builds")) {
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
    struct doc *fact = doc_new_map();
    doc_set_text(fact, "kind", "block");
    doc_update_only(fact, task->wish,
                    (const char *const[]){"pool", "purpose", "tag", "benchmarks", NULL});
    doc_set_list(fact, "series");
    struct doc *launch = doc_add_map(doc_set_list(fact, "launches"));
    doc_update(launch, build);
    doc_set_text(launch, "status", "skipped");
    doc_set_text(launch, "reason", "its build was pruned, and it no longer builds");
    doc_update_only(launch, failure, (const char *const[]){"log", NULL});
    struct job *job = task->job;
    store_add_fact(job->engine->store, job->id, fact,
                   (struct fact_origin){.task = task->id, .failure = true});
    task_remove(task);
    thinking_tell_take(job, fact);
}

static void release_parked(struct job *job, const char *key, const struct doc *fact)
{
    for (size_t at = job->task_count; at-- > 0;) {
        struct task *task = job->tasks[at];
        const struct doc *build = task->parked ? build_with_key(task, key) : NULL;
        if (build && doc_text_is(fact, "outcome", "built")) {
            task_enqueue(task);
        } else if (build) {
            give_up_on(task, build, fact);
        }
    }
}

static void conclude_one(struct task *task, struct doc *fact_taken)
{
    struct job *job = task->job;
    struct hash key = task->build_key;
    bool again = doc_flag(task->wish, "again");
    if (!again) {
        record(
            job, fact_taken,
            (struct fact_origin){.task = task->id, .attempt = task->attempt, .build_key = key.hex});
    }
    task_remove(task);
    release_parked(job, key.hex, fact_taken);
    if (again) {
        doc_free(fact_taken);
    } else {
        thinking_tell_take(job, fact_taken);
    }
    job_advance(job);
}

void builds_conclude(struct task *task, struct doc *fact, const char *artifact, bool lasting)
{
    struct engine *engine = task->job->engine;
    struct hash key = task->build_key;
    doc_set_text(fact, "kind", "build");
    doc_update_only(fact, task->wish, (const char *const[]){"pool", "commit", "clean", NULL});
    doc_set_integer(fact, "time", engine_now_ms(engine) / 1000);
    if (lasting) {
        store_save_build(engine->store, key.hex,
                         doc_text(job_lane(task->job, task_pool(task)), "family"), artifact, fact);
    }
    conclude_one(task, doc_share(fact));
    /* Another job may have a longer time limit, or other rights to a submodule. */
    for (struct task *twin; lasting && (twin = table_get(&engine->builders, key.hex));) {
        conclude_one(twin, as_cached(fact, task_pool(twin)));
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

void builds_replace_lost(struct task *task)
{
    struct job *job = task->job;
    const char *pool = task_pool(task);
    task_park(task);
    DOC_EACH (build, doc_get(task->wish, "builds")) {
        char *artifact = builds_artifact(job, pool, build);
        struct hash key = builds_key(job, pool, build);
        if (!artifact && !is_being_built(job, key.hex)) {
            struct doc *wish = doc_copy_shallow(build);
            doc_set_text(wish, "kind", "build");
            doc_set_text(wish, "pool", pool);
            doc_set_flag(wish, "again", true);
            task_add(job, wish);
            doc_free(wish);
        }
        free(artifact);
    }
}
