#include "coordinator/engine/leases.h"

#include <inttypes.h>

#include "common/blobs.h"
#include "common/log.h"
#include "common/text.h"
#include "coordinator/engine/task_message.h"
#include "coordinator/engine/builds.h"
#include "coordinator/store/agents.h"

enum {
    /* A person can free a disk and resume; a lab has other machines, and time. */
    LOCAL_FAULTS = 3,
    LAB_FAULTS = 10,
    LAB_FAULTY_AGENTS = 3,
};

int64_t leases_length_ms(const struct engine *engine)
{
    return (int64_t)(1000 * doc_number(engine->settings, "lease", SCHEDULER_LEASE_MS / 1000.0));
}

static struct scheduler_lease lease_of(const struct task *task)
{
    return (struct scheduler_lease){task->id, task->attempt, task->agent->member.name};
}

static void note_machine(const struct job *job, const struct agent *agent)
{
    struct doc *machine = doc_new_map();
    doc_set_text(machine, "agent", agent->member.name);
    doc_set_text(machine, "pool", agent->member.pool);
    doc_update_only(machine, agent->traits, (const char *const[]){"os", "arch", "cpu", NULL});
    store_add_machine(job->engine->store, job->id, machine);
    doc_free(machine);
}

static void note_start(struct job *job, const struct agent *agent, int64_t now_ms)
{
    bool starts = !doc_text_is(job->head, "status", "running");
    doc_set_text(job->head, "status", "running");
    if (!doc_get(job->head, "started")) {
        doc_set_integer(job->head, "started", now_ms / 1000);
    }
    note_machine(job, agent);
    job_touch(job, starts);
}

static void fail_without_files(struct job *job)
{
    struct error error;
    error_fill(&error, ERROR_FAILED,
               "the files that this job pinned with `with` are no longer stored; submit it again");
    job_fail(job, &error);
}

static void grant(struct engine *engine, const struct scheduler_lease *lease, int64_t now_ms)
{
    struct task *task = task_find(engine, lease->task);
    struct agent *agent = agents_find(engine, lease->agent);
    task->attempt = lease->attempt;
    task->agent = agent;
    task->granted_ms = now_ms;
    agent->task = task;

    const char *with = doc_text(job_binding(task->job, task_pool(task)), "with");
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
        fail_without_files(task->job);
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

void leases_expire(struct engine *engine)
{
    int64_t now_ms = engine_now_ms(engine);
    for (struct scheduler_lease lease; scheduler_expire(engine->scheduler, now_ms, &lease);) {
        struct agent *agent = agents_find(engine, lease.agent);
        if (agent) {
            leases_fault(engine, agent, "the agent stopped answering");
            agents_note_gone(engine, agent);
        }
    }
}

struct task *leases_renew(struct engine *engine, const char *agent, const struct doc *request,
                          struct error *error)
{
    struct scheduler_lease lease = {doc_integer(request, "task", 0),
                                    doc_integer(request, "attempt", 0), agent};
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

static void requeue(struct engine *engine, struct task *task, bool elsewhere)
{
    if (task) {
        struct scheduler_lease lease = lease_of(task);
        scheduler_give_back(engine->scheduler, &lease, elsewhere, engine_now_ms(engine));
        task_end_lease(task);
        task_save_lease(task);
    }
}

void leases_give_back(struct engine *engine, struct agent *agent)
{
    requeue(engine, agent->task, false);
}

void leases_pass_on(struct engine *engine, struct agent *agent)
{
    requeue(engine, agent->task, true);
}

static void log_fault(struct task *task, const char *agent, const char *reason)
{
    log_warning("task-fault", "job=%" PRId64 " task=%" PRId64 " agent=%s %s", task->job->id,
                task->id, agent, reason);
    struct doc *entry = doc_new_map();
    doc_update_only(entry, task->task_spec, (const char *const[]){"kind", "commit", NULL});
    doc_set_text(entry, "agent", agent);
    doc_set_text(entry, "outcome", "fault");
    doc_set_text(entry, "text", reason);
    job_log_take(task->job, entry);
}

static bool are_enough_machines(const struct task *task, size_t tried)
{
    return tried >= LAB_FAULTY_AGENTS || tried >= (size_t)task_machines(task);
}

bool leases_tried_widely(const struct task *task)
{
    bool is_new = !doc_get(task->faulted_on, task->agent->member.name);
    return task->job->engine->local ||
           are_enough_machines(task, doc_count(task->faulted_on) + is_new);
}

/* Gives whether the task has had too many. */
static bool count_fault(struct task *task, const char *agent)
{
    if (!task->faulted_on) {
        task->faulted_on = doc_new_map();
    }
    doc_set_flag(task->faulted_on, agent, true);
    task->faults++;
    if (task->job->engine->local) {
        return task->faults >= LOCAL_FAULTS;
    }
    return task->faults >= LAB_FAULTS && are_enough_machines(task, doc_count(task->faulted_on));
}

void leases_fault(struct engine *engine, struct agent *agent, const char *reason)
{
    struct task *task = agent->task;
    const char *name = agent->member.name;
    if (!task) {
        return;
    }
    log_fault(task, name, reason);
    leases_pass_on(engine, agent);
    if (count_fault(task, name)) {
        struct error error;
        error_fill(&error, ERROR_MACHINE,
                   "a task failed %d times through no fault of its commit, last on %s: %.600s. "
                   "Nothing is lost: mend that, then `culprit resume %" PRId64 "`",
                   task->faults, name, reason, task->job->id);
        job_fail(task->job, &error);
    }
    if (!engine->local && health_note_fault(engine->health, name, reason, engine_now_ms(engine))) {
        agents_review(engine, agent);
    }
}
