#include "coordinator/engine/task.h"

#include "common/memory.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/store/accounts.h"

struct task *task_find(const struct engine *engine, int64_t id)
{
    return table_get(&engine->tasks, engine_key(id).text);
}

const struct pool_binding *task_binding(const struct task *task)
{
    return job_spec_binding(&task->job->spec, task->spec->pool);
}

struct scheduler_task task_needs(const struct job *job, const struct pool_binding *binding,
                                 enum scheduler_kind kind)
{
    bool builds = kind == SCHEDULER_BUILD;
    const char *pool = builds ? binding->build_pool : binding->bench_pool;
    return (struct scheduler_task){
        .job = job->id,
        .kind = kind,
        .pool = pool ? pool : "",
        .platform = builds ? binding->build_platform : binding->platform,
        .toolchain = builds && !job->engine->policy.user_environment ? binding->toolchain : NULL,
    };
}

struct scheduler_task task_own_needs(const struct task *task)
{
    const struct task_spec *spec = task->spec;
    struct scheduler_task needs = task_needs(
        task->job, task_binding(task),
        spec->kind == TASK_BUILD || spec->kind == TASK_LIST ? SCHEDULER_BUILD : SCHEDULER_MEASURE);
    /* The one machine's name may change between a job and its resumption. */
    if (task->job->engine->policy.one_machine) {
        return needs;
    }
    if (spec->builder) {
        needs.hosts = &spec->builder;
        needs.host_count = 1;
    } else if (spec->placement != PLACEMENT_ANYWHERE) {
        needs.hosts = spec->hosts;
        needs.host_count = spec->host_count;
    }
    needs.placement = spec->placement == PLACEMENT_ONLY        ? SCHEDULER_ONLY
                      : spec->placement == PLACEMENT_PREFERRED ? SCHEDULER_PREFERRED
                                                               : SCHEDULER_WHILE_READY;
    return needs;
}

int task_machines(const struct task *task)
{
    struct scheduler_task needs = task_own_needs(task);
    return advice_machines(task->job->engine->scheduler, &needs);
}

void task_enqueue(struct task *task)
{
    const struct job *job = task->job;
    const struct task_spec *spec = task->spec;
    struct hash *keys = memory_array(spec->build_count + 1, sizeof *keys);
    const char **names = memory_array(spec->build_count + 1, sizeof *names);
    struct scheduler_task description = task_own_needs(task);
    description.id = task->id;
    description.attempt = task->attempt;
    description.seconds = spec->seconds;
    description.builds = names;
    if (spec->kind == TASK_BUILD) {
        names[description.build_count++] = description.share_key = task->build_key.hex;
        description.prefer = doc_as_text(doc_at(job->builders, 0));
    }
    for (size_t at = 0; at < spec->build_count; at++) {
        keys[at] = pool_binding_build_key(task_binding(task), &spec->builds[at]);
        names[description.build_count++] = keys[at].hex;
        const struct failed_launch *failed = table_get(&job->failed_on, spec->builds[at].commit);
        description.avoid = failed ? failed->agent : description.avoid;
    }
    task->parked = false;
    scheduler_add_task(job->engine->scheduler, &description, engine_now_ms(job->engine));
    free((void *)names);
    free(keys);
}

void task_park(struct task *task)
{
    task->parked = true;
    scheduler_remove_task(task->job->engine->scheduler, task->id, engine_now_ms(task->job->engine));
}

static struct task *new_task(struct job *job, int64_t id, const struct doc *spec, int64_t attempt)
{
    struct engine *engine = job->engine;
    struct task *task = memory_new(sizeof *task);
    *task = (struct task){.id = id, .job = job, .spec = task_spec_decode(spec), .attempt = attempt};
    *MEMORY_APPEND(job->tasks, job->task_count, job->task_capacity) = task;
    table_put(&engine->tasks, engine_key(id).text, task);
    if (task->spec->kind == TASK_BUILD) {
        task->build_key = pool_binding_build_key(task_binding(task), &task->spec->build);
        task->next_twin = table_get(&engine->builders, task->build_key.hex);
        table_put(&engine->builders, task->build_key.hex, task);
    }
    task_enqueue(task);
    return task;
}

void task_add(struct job *job, const struct task_spec *spec)
{
    int64_t id = store_add_task(job->engine->store, job->id, spec->stored);
    /* A store that has failed gives no new numbers, and the engine is about to halt. */
    if (id > 0 && !task_find(job->engine, id)) {
        new_task(job, id, spec->stored, 0);
    }
}

void task_restore(struct job *job, const struct stored_task *stored)
{
    struct engine *engine = job->engine;
    struct task *task = new_task(job, stored->id, stored->spec, stored->lease.attempt);
    struct agent *agent = agents_find(engine, stored->lease.agent);
    struct scheduler_lease lease = {task->id, task->attempt, stored->lease.agent};
    if (agent && scheduler_restore_lease(engine->scheduler, &lease, engine_now_ms(engine))) {
        agent->task = task;
        task->agent = agent;
        task->granted_ms = stored->lease.granted_ms;
        task->blobs = doc_copy(stored->lease.blobs);
    }
}

static void unlink_twin(struct task *task)
{
    struct table *builders = &task->job->engine->builders;
    struct task *first = table_remove(builders, task->build_key.hex);
    struct task **link = &first;
    while (*link && *link != task) {
        link = &(*link)->next_twin;
    }
    *link = task->next_twin;
    if (first) {
        table_put(builders, task->build_key.hex, first);
    }
}

static void forget_agent(struct task *task)
{
    if (task->agent) {
        task->agent->task = NULL;
        task->agent = NULL;
    }
    doc_free(task->blobs);
    free(task->log);
    free(task->step);
    task->step = NULL;
    task->blobs = NULL;
    task->log = NULL;
}

void task_free(struct task *task)
{
    struct job *job = task->job;
    struct engine *engine = job->engine;
    forget_agent(task);
    scheduler_remove_task(engine->scheduler, task->id, engine_now_ms(engine));
    table_remove(&engine->tasks, engine_key(task->id).text);
    if (task->spec->kind == TASK_BUILD) {
        unlink_twin(task);
    }
    size_t kept = 0;
    for (size_t at = 0; at < job->task_count; at++) {
        if (job->tasks[at] != task) {
            job->tasks[kept++] = job->tasks[at];
        }
    }
    job->task_count = kept;
    table_clear(&task->faulted_on, NULL);
    task_spec_free(task->spec);
    free(task);
}

void task_remove(struct task *task)
{
    /* Work that is cut short has no result to say what it cost. */
    if (task->agent && engine_now_ms(task->job->engine) > task->granted_ms) {
        task->job->record.machine_seconds +=
            (double)(engine_now_ms(task->job->engine) - task->granted_ms) / 1000;
        job_touch(task->job, true);
    }
    task_end_lease(task);
    store_remove_task(task->job->engine->store, task->id);
    task_free(task);
}

void task_remove_all(struct job *job)
{
    while (job->task_count > 0) {
        task_remove(job->tasks[job->task_count - 1]);
    }
}

void task_end_lease(struct task *task)
{
    struct engine *engine = task->job->engine;
    if (!task->agent) {
        return;
    }
    int64_t now_ms = engine_now_ms(engine);
    if (now_ms > task->granted_ms) {
        store_add_charge(engine->store, task->job->record.stored, task->agent->member.pool, now_ms,
                         (double)(now_ms - task->granted_ms) / 1000);
    }
    engine->housekeeping.usage_changed = true;
    forget_agent(task);
    job_touch(task->job, false);
}

void task_save_lease(const struct task *task)
{
    struct stored_lease lease = {
        .attempt = task->attempt,
        .agent = task->agent ? task->agent->member.name : NULL,
        .granted_ms = task->granted_ms,
        .blobs = task->blobs,
    };
    store_save_lease(task->job->engine->store, task->id, &lease);
}

void task_allow_blob(struct task *task, const char *hash)
{
    if (!task->blobs) {
        task->blobs = doc_new_list();
    }
    if (!doc_has_text(task->blobs, hash)) {
        doc_add_text(task->blobs, hash);
    }
}
