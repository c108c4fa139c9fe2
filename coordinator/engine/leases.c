#include "coordinator/engine/leases.h"

#include <inttypes.h>

#include "common/blobs.h"
#include "common/log.h"
#include "coordinator/engine/builds.h"
#include "coordinator/engine/lifecycle.h"
#include "coordinator/store/agents.h"

static struct scheduler_lease lease_of(const struct task *task)
{
    return (struct scheduler_lease){task->id, task->attempt, task->agent->member.name};
}

static void note_start(struct job *job, const struct agent *agent, int64_t now_ms)
{
    job_touch(job, job->record.status != JOB_RUNNING);
    job->record.status = JOB_RUNNING;
    job->record.started = job->record.started ? job->record.started : now_ms / 1000;

    struct doc *machine = doc_new_map();
    codec_set_text(machine, "agent", agent->member.name);
    codec_set_text(machine, "pool", agent->member.pool);
    doc_update_only(machine, agent->traits.stored,
                    (const char *const[]){"os", "arch", "cpu", NULL});
    store_add_machine(job->engine->store, job->id, machine);
    doc_free(machine);
}

static void grant(struct engine *engine, const struct scheduler_lease *lease, int64_t now_ms)
{
    struct task *task = task_find(engine, lease->task);
    struct agent *agent = agents_find(engine, lease->agent);
    task->attempt = lease->attempt;
    task->agent = agent;
    task->granted_ms = now_ms;
    agent->task = task;

    const char *with = task_binding(task)->with;
    bool has_files = !with || blobs_size(engine->blobs, with) >= 0;
    struct doc *message = has_files ? task_message_write(task) : NULL;
    if (message) {
        task_save_lease(task);
        note_start(task->job, agent, now_ms);
        struct doc *answer = doc_new_map();
        doc_set_take(answer, "task", message);
        agents_answer(engine, agent, answer, NULL);
        return;
    }
    task_end_lease(task);
    if (has_files) {
        builds_replace_lost(task);
    } else {
        struct error error;
        error_fill(
            &error, ERROR_FAILED,
            "the files that this job pinned with `with` are no longer stored; submit it again");
        lifecycle_fail(task->job, &error);
    }
    scheduler_ask(engine->scheduler, agent->member.name, now_ms);
}

void leases_hand_out(struct engine *engine)
{
    int64_t now_ms = engine_now_ms(engine);
    for (struct scheduler_lease lease; scheduler_next(engine->scheduler, now_ms, &lease);) {
        grant(engine, &lease, now_ms);
    }
}

struct task *leases_renew(struct engine *engine, const char *agent, const struct doc *request,
                          struct error *error)
{
    struct task_result named = task_result_decode(request);
    struct scheduler_lease lease = {named.task, named.attempt, agent};
    struct task *task = task_find(engine, lease.task);
    if (!task || !task->agent ||
        !scheduler_renew(engine->scheduler, &lease, engine_now_ms(engine))) {
        error_fill(error, ERROR_STALE, "task %" PRId64 " is no longer this agent's", lease.task);
        return NULL;
    }
    agents_note_seen(engine, task->agent);
    return task;
}

void leases_finish(struct task *task)
{
    struct engine *engine = task->job->engine;
    struct scheduler_lease lease = lease_of(task);
    health_note_success(engine->health, lease.agent);
    scheduler_finish(engine->scheduler, &lease, engine_now_ms(engine));
    task_end_lease(task);
}

static void requeue(struct task *task, bool elsewhere)
{
    if (task) {
        struct engine *engine = task->job->engine;
        struct scheduler_lease lease = lease_of(task);
        scheduler_give_back(engine->scheduler, &lease, elsewhere, engine_now_ms(engine));
        task_end_lease(task);
        task_save_lease(task);
    }
}

void leases_give_back(struct agent *agent)
{
    requeue(agent->task, false);
}

void leases_pass_on(struct agent *agent)
{
    requeue(agent->task, true);
}

bool leases_tried_widely(const struct task *task, const struct agent *agent)
{
    size_t tried = task->faulted_on.count + !table_get(&task->faulted_on, agent->member.name);
    return tried >= task->job->engine->policy.faulty_agents || tried >= (size_t)task_machines(task);
}

void leases_fault(struct agent *agent, const char *reason)
{
    struct task *task = agent->task;
    if (!task) {
        return;
    }
    const char *name = agent->member.name;
    struct job *job = task->job;
    struct engine *engine = job->engine;
    log_warning("task-fault", "job=%" PRId64 " task=%" PRId64 " agent=%s %s", job->id, task->id,
                name, reason);
    const char *commit = task->spec->kind == TASK_BUILD ? task->spec->build.commit : NULL;
    job_log(job, (struct job_log_entry){task_kind_name(task->spec->kind), commit, name, "fault",
                                        reason});
    leases_pass_on(agent);
    table_put(&task->faulted_on, name, task);
    if (++task->faults >= engine->policy.max_faults && leases_tried_widely(task, agent)) {
        struct error error;
        error_fill(&error, ERROR_MACHINE,
                   "a task failed %d times through no fault of its commit, last on %s: %.600s. "
                   "Nothing is lost: mend that, then `culprit resume %" PRId64 "`",
                   task->faults, name, reason, job->id);
        lifecycle_fail(job, &error);
    }
    if (engine->policy.judges_agents &&
        health_note_fault(engine->health, name, reason, engine_now_ms(engine))) {
        agents_review(engine, agent);
    }
}
