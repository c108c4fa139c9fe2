#include "coordinator/engine/task.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/builds.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/store/accounts.h"
#include "coordinator/store/tasks.h"

struct task *task_find(const struct engine *engine, int64_t id)
{
    return table_get(&engine->tasks, engine_key(id).text);
}

bool task_builds(const struct task *task)
{
    return doc_text_is(task->task_spec, "kind", "build");
}

const char *task_pool(const struct task *task)
{
    return doc_text_or(task->task_spec, "pool", "");
}

struct scheduler_task task_needs(const struct job *job, const char *pool, enum scheduler_kind kind)
{
    const struct doc *binding = job_binding(job, pool);
    bool builds = kind == SCHEDULER_BUILD;
    return (struct scheduler_task){
        .job = job->id,
        .kind = kind,
        .pool = doc_text_or(binding, builds ? "build_pool" : "bench_pool", ""),
        .platform = doc_text(binding, builds ? "build_platform" : "platform"),
        /* A local agent takes the user's environment, and so the user's toolchain. */
        .toolchain = builds && !job->engine->local ? doc_text(binding, "toolchain") : NULL,
    };
}

struct scheduler_task task_own_needs(const struct task *task)
{
    struct scheduler_task needs = task_needs(
        task->job, task_pool(task), task_builds(task) ? SCHEDULER_BUILD : SCHEDULER_MEASURE);
    needs.hosts = task->hosts;
    needs.host_count = task->host_count;
    needs.placement = doc_text_is(task->task_spec, "placement", "only")        ? SCHEDULER_ONLY
                      : doc_text_is(task->task_spec, "placement", "preferred") ? SCHEDULER_PREFERRED
                                                                          : SCHEDULER_WHILE_READY;
    return needs;
}

int task_machines(const struct task *task)
{
    struct scheduler_task needs = task_own_needs(task);
    return advice_machines(task->job->engine->scheduler, &needs);
}

/* Without a lab there is one machine, whose name may change between a job and its resumption. */
static void note_hosts(struct task *task)
{
    const struct doc *hosts = doc_get(task->task_spec, "hosts");
    const char *builder = doc_text(doc_get(task->task_spec, "like"), "builder");
    task->hosts = memory_array(doc_count(hosts) + 1, sizeof *task->hosts);
    if (task->job->engine->local) {
        return;
    }
    if (builder) {
        task->hosts[task->host_count++] = builder;
    }
    DOC_EACH (host, doc_get(task->task_spec, "placement") ? hosts : NULL) {
        task->hosts[task->host_count++] = doc_as_text(host);
    }
}

void task_enqueue(struct task *task)
{
    const struct job *job = task->job;
    const struct doc *builds = doc_get(task->task_spec, "builds");
    struct hash *keys = memory_array(doc_count(builds) + 1, sizeof *keys);
    const char **names = memory_array(doc_count(builds) + 1, sizeof *names);
    struct scheduler_task description = task_own_needs(task);
    description.id = task->id;
    description.attempt = task->attempt;
    description.seconds = doc_number(task->task_spec, "seconds", 0);
    description.builds = names;
    if (task_builds(task)) {
        names[description.build_count++] = description.share_key = task->build_key.hex;
        description.prefer = doc_as_text(doc_at(job->builders, 0));
    }
    DOC_EACH (build, builds) {
        keys[build_index] = builds_key(job, task_pool(task), build);
        names[description.build_count++] = keys[build_index].hex;
        description.avoid =
            doc_text_or(job->failed_on, doc_text_or(build, "commit", ""), description.avoid);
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

static struct task *new_task(struct job *job, int64_t id, const struct doc *task_spec, int64_t attempt)
{
    struct engine *engine = job->engine;
    struct task *task = memory_new(sizeof *task);
    *task = (struct task){.id = id, .job = job, .task_spec = doc_share(task_spec), .attempt = attempt};
    *MEMORY_APPEND(job->tasks, job->task_count, job->task_capacity) = task;
    table_put(&engine->tasks, engine_key(id).text, task);
    if (task_builds(task)) {
        task->build_key = builds_key(job, task_pool(task), task_spec);
        task->next_twin = table_get(&engine->builders, task->build_key.hex);
        table_put(&engine->builders, task->build_key.hex, task);
    }
    note_hosts(task);
    task_enqueue(task);
    return task;
}

void task_add(struct job *job, const struct doc *task_spec)
{
    int64_t id = store_add_task(job->engine->store, job->id, task_spec);
    /* A store that has failed gives no new numbers, and the engine is about to halt. */
    if (id > 0 && !task_find(job->engine, id)) {
        new_task(job, id, task_spec, 0);
    }
}

void task_restore(struct job *job, const struct doc *row)
{
    struct engine *engine = job->engine;
    struct task *task = new_task(job, doc_integer(row, "id", 0), doc_get(row, "wish"),
                                 doc_integer(row, "attempt", 0));
    struct agent *agent = agents_find(engine, doc_text(row, "agent"));
    struct scheduler_lease lease = {task->id, task->attempt, agent ? agent->member.name : NULL};
    if (agent && scheduler_restore_lease(engine->scheduler, &lease, engine_now_ms(engine))) {
        agent->task = task;
        task->agent = agent;
        task->granted_ms = doc_integer(row, "granted_ms", 0);
        task->blobs = doc_copy(doc_get(row, "blobs"));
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
    if (task_builds(task)) {
        unlink_twin(task);
    }
    size_t kept = 0;
    for (size_t at = 0; at < job->task_count; at++) {
        if (job->tasks[at] != task) {
            job->tasks[kept++] = job->tasks[at];
        }
    }
    job->task_count = kept;
    free((void *)task->hosts);
    doc_free(task->faulted_on);
    doc_free(task->task_spec);
    free(task);
}

void task_remove(struct task *task)
{
    task_end_lease(task);
    store_remove_task(task->job->engine->store, task->id);
    task_free(task);
}

void task_end_lease(struct task *task)
{
    struct engine *engine = task->job->engine;
    if (!task->agent) {
        return;
    }
    int64_t now_ms = engine_now_ms(engine);
    if (now_ms > task->granted_ms) {
        store_add_charge(engine->store, task->job->head, task->agent->member.pool, now_ms,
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
