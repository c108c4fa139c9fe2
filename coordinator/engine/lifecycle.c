#include "coordinator/engine/lifecycle.h"

#include <assert.h>
#include <inttypes.h>

#include "common/log.h"
#include "common/memory.h"
#include "coordinator/engine/builds.h"
#include "coordinator/engine/masking.h"
#include "coordinator/engine/stages.h"
#include "coordinator/report/conclusion.h"
#include "coordinator/store/jobs.h"

enum {
    MAX_RETRYING_MS = 24 * 3600 * 1000
};

#define TO(state) (1U << JOB_STATE_##state)

static const unsigned TRANSITIONS[] = {
    [JOB_STATE_LOADED] = TO(PINNING) | TO(BINDING) | TO(PLANNING) | TO(CLOSED),
    [JOB_STATE_PINNING] = TO(BINDING) | TO(RETRYING) | TO(CLOSED),
    [JOB_STATE_BINDING] = TO(PLANNING) | TO(CLOSED),
    [JOB_STATE_PLANNING] = TO(WORKING) | TO(RETRYING) | TO(CLOSED),
    [JOB_STATE_WORKING] = TO(PLANNING) | TO(BINDING) | TO(CLOSED),
    [JOB_STATE_RETRYING] = TO(PINNING) | TO(PLANNING) | TO(BINDING) | TO(CLOSED),
    [JOB_STATE_CLOSED] = 0,
};

static void set_state(struct job *job, enum job_state state)
{
    assert(TRANSITIONS[job->state] & (1U << state));
    if (job->state == JOB_STATE_PLANNING || state == JOB_STATE_PLANNING) {
        scheduler_set_planning(job->engine->scheduler, job->id, state == JOB_STATE_PLANNING,
                               engine_now_ms(job->engine));
    }
    job->state = state;
}

/* Into memory and out of it */

struct job *lifecycle_load(struct engine *engine, int64_t id, const struct doc *local)
{
    struct job_record record = job_record_take(store_head(engine->store, id));
    struct doc *spec = store_spec(engine->store, id);
    if (!record.stored || !spec) {
        job_record_clear(&record);
        doc_free(spec);
        return NULL;
    }
    local = engine->policy.user_environment ? local : NULL;
    struct job *job = memory_new(sizeof *job);
    *job = (struct job){
        .engine = engine,
        .id = id,
        .record = record,
        .spec = job_spec_decode(spec),
        .local = doc_share(local),
        .secrets = masking_of_job(engine, spec, local),
        .builders = doc_new_list(),
    };
    doc_free(spec);
    table_put(&engine->jobs, engine_key(id).text, job);

    struct stored_tasks tasks = store_load_tasks(engine->store, id);
    int64_t waiting_since_ms = 0;
    for (size_t at = 0; at < tasks.count; at++) {
        int64_t queued_ms = tasks.items[at].lease.agent ? 0 : tasks.items[at].queued_ms;
        if (queued_ms && (!waiting_since_ms || queued_ms < waiting_since_ms)) {
            waiting_since_ms = queued_ms;
        }
    }
    job_schedule(job, waiting_since_ms);
    for (size_t at = 0; at < tasks.count; at++) {
        task_restore(job, &tasks.items[at]);
    }
    stored_tasks_clear(&tasks);
    job_wake(job);
    return job;
}

void lifecycle_load_all(struct engine *engine)
{
    struct doc *unended = store_unended_jobs(engine->store);
    DOC_EACH (number, unended) {
        int64_t id = doc_as_integer(number, 0);
        struct job_record record = job_record_take(store_head(engine->store, id));
        struct job *job = record.paused ? NULL : lifecycle_load(engine, id, NULL);
        /* The user's environment is never stored, so only they can take the job up again. */
        if (job && engine->policy.user_environment) {
            job_signal(job, JOB_SIGNAL_PAUSE);
        }
        job_record_clear(&record);
    }
    doc_free(unended);
}

static void free_job(struct job *job)
{
    if (job->stage) {
        job->stage->free(job->stage);
    }
    planning_forget(job);
    builds_forget(job);
    table_clear(&job->failed_on, free);
    doc_free(job->builders);
    secrets_clear(&job->secrets);
    doc_free(job->local);
    job_spec_clear(&job->spec);
    job_record_clear(&job->record);
    free(job->failure);
    free(job->retry_reason);
    free(job->waiting_pool);
    free(job->tasks);
    free(job);
}

static void unload(struct job *job)
{
    struct engine *engine = job->engine;
    set_state(job, JOB_STATE_CLOSED);
    while (job->task_count > 0) {
        task_free(job->tasks[job->task_count - 1]);
    }
    scheduler_remove_job(engine->scheduler, job->id, engine_now_ms(engine));
    table_remove(&engine->jobs, engine_key(job->id).text);
    if (!job->stage || job->stage->has_run) {
        free_job(job);
    }
}

static void save_change(struct job *job)
{
    job->record.revision++;
    /* The scheduler ranks a job by its progress, also just after a restart. */
    const struct doc *encoded = job_record_encode(&job->record);
    if (job->unsaved || job->record.fraction_done != job->saved_fraction) {
        store_save_head(job->engine->store, encoded);
        job->saved_fraction = job->record.fraction_done;
        job->unsaved = false;
    }
}

/* Observers hear of it when the job is out of memory, so that what they look up is final. */
static void close_job(struct job *job)
{
    struct engine *engine = job->engine;
    task_remove_all(job);
    job->unsaved = true;
    save_change(job);
    struct doc *record = doc_share(job->record.stored);
    unload(job);
    ENGINE_TELL_OBSERVERS(engine, job_changed, record)
    doc_free(record);
}

static void end_take(struct job *job, struct doc *unmasked)
{
    struct engine *engine = job->engine;
    task_remove_all(job);
    /* An explanation that fails or is cancelled takes nothing from the answer. */
    const struct doc *earlier = job->spec.explained;
    bool keeps = earlier && job_status_of(unmasked) != job_status_of(earlier);
    struct doc *report = secrets_mask_report(&job->secrets, keeps ? earlier : unmasked);
    if (earlier) {
        job_spec_set_explained(&job->spec, NULL);
        job_save_spec(job);
    }
    job_record_conclude(&job->record, report, engine_now_ms(engine) / 1000);
    store_save_report(engine->store, job->id, report, job->spec.pins.repository,
                      job->spec.pools[0].pool);
    log_info("job-ended", "job=%" PRId64 " status=%s %s", job->id,
             job_status_name(job->record.status), doc_text_or(report, "verdict", ""));
    doc_free(report);
    doc_free(unmasked);
    planning_spread_suspects(job);
    close_job(job);
}

static void end_in_failure(struct job *job, const struct error *error)
{
    struct conclusion conclusion = {.request = &job->spec.request};
    conclusion_fail(&conclusion, error_exit_code(error) == 2 ? ERROR_INPUT : error->kind, "%s",
                    error->message);
    doc_set_text(conclusion.report, "verdict", error->message);
    end_take(job, conclusion_finish(&conclusion));
}

void lifecycle_fail(struct job *job, const struct error *error)
{
    task_remove_all(job);
    job->failure = job->failure ? job->failure : memory_copy(error, sizeof *error);
    job_signal(job, JOB_SIGNAL_FAIL);
}

/* Steps. Each may close the job, or wake it for another. */

static void run_stage(void *context)
{
    struct stage *stage = ((struct job *)context)->stage;
    stage->run(stage);
}

/* At shutdown every job is closed first, so `live` says nothing more. */
static void after_stage(void *context, bool live)
{
    (void)live;
    struct job *job = context;
    job->stage->has_run = true;
    if (job->state == JOB_STATE_CLOSED) {
        free_job(job);
    } else {
        job_wake(job);
    }
}

/* Enters the first stage that the job's spec has not been through. */
static void begin_stage(struct job *job)
{
    struct error error = {0};
    if (job->spec.pinned && !job->spec.bound) {
        set_state(job, JOB_STATE_BINDING);
        job_wake(job);
        return;
    }
    job->stage = job->spec.pinned ? planning_new(job) : pinning_new(job, &error);
    if (!job->stage) {
        end_in_failure(job, &error);
        return;
    }
    set_state(job, job->spec.pinned ? JOB_STATE_PLANNING : JOB_STATE_PINNING);
    workers_add(job->engine->workers,
                (struct work){job->stage->queue, run_stage, after_stage, job});
}

/* A full disk may be cleared, and a git host may come back. Only a job that nobody waits for waits
 * for the latter. */
static bool is_worth_retrying(const struct job *job, enum error_kind kind)
{
    bool fetching =
        job->state == JOB_STATE_PINNING && (kind == ERROR_FAILED || kind == ERROR_UNREACHABLE);
    return job->engine->policy.waits_out_trouble && !job->stopping &&
           (kind == ERROR_MACHINE || (fetching && job->record.automatic)) &&
           (!job->retry_since_ms ||
            engine_now_ms(job->engine) - job->retry_since_ms <= MAX_RETRYING_MS);
}

static void finish_stage(struct job *job)
{
    struct stage_outcome outcome = {0};
    job->stage->finish(job->stage, job, &outcome);
    job->stage->free(job->stage);
    job->stage = NULL;
    if (is_worth_retrying(job, outcome.error.kind)) {
        doc_free(outcome.report);
        job->retry_reason = secrets_mask(&job->secrets, outcome.error.message, SECRETS_MESSAGE);
        job->retry_since_ms =
            job->retry_since_ms ? job->retry_since_ms : engine_now_ms(job->engine);
        log_error("job-postponed", "job=%" PRId64 " %s", job->id, job->retry_reason);
        /* A plan that has reported cannot go on. */
        planning_forget(job);
        set_state(job, JOB_STATE_RETRYING);
        job_touch(job, false);
    } else if (outcome.report) {
        end_take(job, outcome.report);
    } else if (outcome.error.kind != ERROR_NONE) {
        end_in_failure(job, &outcome.error);
    } else if (job->state == JOB_STATE_PINNING) {
        begin_stage(job);
    } else {
        job->retry_since_ms = 0;
        set_state(job, JOB_STATE_WORKING);
        job_wake(job);
    }
}

/* New builds could not be compared with the job's old ones, so all that it has seen is withdrawn.
 */
static void rebind(struct job *job)
{
    static const char WHY[] =
        "no agent has the job's toolchain and platform, or runs on its machines, "
        "any more, so it begins again on those there are";
    log_warning("job-restarted", "job=%" PRId64 " %s", job->id, WHY);
    job_log(job, (struct job_log_entry){.kind = "job", .outcome = "restarted", .text = WHY});
    task_remove_all(job);
    store_withdraw_observations(job->engine->store, job->id, false);
    planning_forget(job);
    builds_forget(job);
    table_clear(&job->failed_on, free);
    doc_free(job->builders);
    job->builders = doc_new_list();
    job->lacked_agents = false;
    job_spec_unbind(&job->spec, job->record.machine_seconds);
    job_save_spec(job);
    job_touch(job, true);
    free(job->retry_reason);
    job->retry_reason = NULL;
    begin_stage(job);
}

static void step(struct job *job)
{
    enum job_signal signal = job->signal;
    job->signal = JOB_SIGNAL_NONE;
    if (signal == JOB_SIGNAL_FAIL) {
        end_in_failure(job, job->failure);
        return;
    }
    if (job->stopping && !job->spec.bound) {
        struct conclusion conclusion = {.request = &job->spec.request};
        conclusion_begin(&conclusion, job_status_name(JOB_CANCELLED), "Cancelled before it began.");
        end_take(job, conclusion_finish(&conclusion));
        return;
    }
    if (signal == JOB_SIGNAL_PAUSE && !job->stopping) {
        log_info("job-paused", "job=%" PRId64, job->id);
        job->record.status = JOB_QUEUED;
        job->record.paused = true;
        close_job(job);
        return;
    }
    if (signal == JOB_SIGNAL_REBIND && !job->stopping && !job->stage && job->spec.bound) {
        rebind(job);
        return;
    }

    struct error error = {0};
    switch (job->state) {
    case JOB_STATE_LOADED:
        begin_stage(job);
        break;
    case JOB_STATE_PINNING:
    case JOB_STATE_PLANNING:
        if (job->stage && job->stage->has_run) {
            finish_stage(job);
        }
        break;
    case JOB_STATE_BINDING:
        if (!binding_choose(job, &error)) {
            end_in_failure(job, &error);
        } else if (job->spec.bound) {
            begin_stage(job);
        }
        break;
    case JOB_STATE_WORKING:
        if (job->plan_due) {
            begin_stage(job);
        }
        break;
    case JOB_STATE_RETRYING:
        if (signal == JOB_SIGNAL_RETRY || job->stopping) {
            free(job->retry_reason);
            job->retry_reason = NULL;
            begin_stage(job);
        }
        break;
    case JOB_STATE_CLOSED:
        break;
    }
}

/* Visits the jobs whose numbers are in the set until it is empty. A visit may add to it. */
static void drain(struct engine *engine, struct table *set, void (*visit)(struct job *job))
{
    while (set->count > 0) {
        struct table batch = *set;
        *set = (struct table){0};
        TABLE_EACH (entry, &batch) {
            struct job *job = table_get(&engine->jobs, entry->key);
            if (job) {
                visit(job);
            }
        }
        table_clear(&batch, NULL);
    }
}

void lifecycle_step_woken(struct engine *engine)
{
    drain(engine, &engine->woken, step);
}

static void announce(struct job *job)
{
    save_change(job);
    ENGINE_TELL_OBSERVERS(job->engine, job_changed, job->record.stored)
}

void lifecycle_announce_touched(struct engine *engine)
{
    drain(engine, &engine->touched, announce);
}

void lifecycle_unload_all(struct engine *engine)
{
    TABLE_EACH (entry, &engine->jobs) {
        job_wake(entry->value);
    }
    drain(engine, &engine->woken, unload);
}
