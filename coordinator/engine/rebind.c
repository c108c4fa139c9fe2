#include "coordinator/engine/rebind.h"

#include <inttypes.h>

#include "common/log.h"
#include "coordinator/engine/task.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/jobs.h"

static bool lacks_only_its_kind(const struct task *task)
{
    const struct scheduler *scheduler = task->job->engine->scheduler;
    struct scheduler_task bound = task_own_needs(task);
    struct scheduler_task unbound = {.kind = bound.kind, .pool = bound.pool};
    return !advice_can_serve(scheduler, &bound, &(struct error){0}) &&
           advice_machines(scheduler, &unbound) > 0;
}

static bool needs_rebind(const struct job *job)
{
    const struct task *queued = NULL;
    for (size_t at = 0; at < job->task_count; at++) {
        if (job->tasks[at]->agent) {
            return false;
        }
        queued = job->tasks[at]->parked ? queued : job->tasks[at];
    }
    return queued && !job->busy && lacks_only_its_kind(queued);
}

static void begin_again(struct job *job)
{
    static const char WHY[] =
        "no agent has the job's toolchain and platform, or runs on its machines, any more, so it "
        "begins again on those there are";
    struct engine *engine = job->engine;
    int64_t id = job->id;
    log_warning("job-restarted", "job=%" PRId64 " %s", id, WHY);
    struct doc *entry = doc_new_map();
    doc_set_text(entry, "kind", "job");
    doc_set_text(entry, "outcome", "restarted");
    doc_set_text(entry, "text", WHY);
    job_log_take(job, entry);

    job_drop_tasks(job);
    store_withdraw_observations(engine->store, id, false);
    struct doc *spec = doc_copy_shallow(job->spec);
    doc_remove(spec, "lanes");
    doc_remove(spec, "recipes");
    doc_set(spec, "written_off_seconds", doc_get(doc_get(job->head, "cost"), "machine_seconds"));
    store_save_spec(engine->store, id, spec);
    doc_free(spec);
    store_save_head(engine->store, job->head);
    job_unload(job);
    job = job_load(engine, id, NULL);
    if (job) {
        job_advance(job);
    }
}

static void check_job(struct job *job)
{
    bool needed_rebind = job->needs_rebind;
    job->needs_rebind = needs_rebind(job);
    if (job->needs_rebind && needed_rebind) {
        begin_again(job);
    }
}

void rebind_jobs(struct engine *engine)
{
    job_visit_all(engine, check_job);
}
