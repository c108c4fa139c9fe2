#include "coordinator/engine/job.h"

#include <inttypes.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/binding.h"
#include "coordinator/engine/masking.h"
#include "coordinator/engine/prepare.h"
#include "coordinator/engine/task.h"
#include "coordinator/engine/planning.h"
#include "coordinator/history/url.h"
#include "coordinator/jobs/plan.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"

enum {
    LISTED_CULPRITS = 5
};

struct job *job_find(const struct engine *engine, int64_t id)
{
    return table_get(&engine->jobs, engine_key(id).text);
}

const struct doc *job_binding(const struct job *job, const char *pool)
{
    return doc_get(doc_get(job->spec, "lanes"), pool);
}

const struct doc *job_recipe(const struct job *job, const char *pool)
{
    return doc_get(doc_get(job->spec, "recipes"), pool);
}

const char *job_repository(const struct job *job)
{
    return doc_text(doc_get(job->spec, "pins"), "repository");
}

static void schedule(const struct job *job, int64_t waiting_since_ms)
{
    struct scheduler_job description = {
        .id = job->id,
        .team = doc_text(job->head, "team"),
        .user = doc_text(job->head, "user"),
        .automatic = doc_flag(job->head, "automatic"),
        .raised = doc_flag(job->head, "raised"),
        .submitted_ms = 1000 * doc_integer(job->head, "submitted", 0),
        .done = doc_number(doc_get(job->head, "progress"), "fraction", 0),
        .waiting_since_ms = waiting_since_ms,
        .spent_seconds = doc_number(doc_get(job->head, "cost"), "machine_seconds", 0),
    };
    scheduler_set_job(job->engine->scheduler, &description);
}

void job_schedule(const struct job *job)
{
    schedule(job, 0);
}

/* When the longest wait among a job's stored tasks began; 0 if none waits. */
static int64_t waiting_since_ms(const struct doc *tasks)
{
    int64_t since_ms = 0;
    DOC_EACH (row, tasks) {
        int64_t queued_ms = doc_get(row, "agent") ? 0 : doc_integer(row, "queued_ms", 0);
        if (queued_ms && (!since_ms || queued_ms < since_ms)) {
            since_ms = queued_ms;
        }
    }
    return since_ms;
}

struct job *job_load(struct engine *engine, int64_t id, const struct doc *local)
{
    struct doc *head = store_head(engine->store, id);
    struct doc *spec = store_spec(engine->store, id);
    if (!head || !spec) {
        doc_free(head);
        doc_free(spec);
        return NULL;
    }
    struct job *job = memory_new(sizeof *job);
    *job = (struct job){
        .engine = engine,
        .id = id,
        .head = head,
        .spec = spec,
        .local = doc_share(local),
        .secrets = masking_of_job(engine, spec, local),
        .news = doc_new_list(),
        .builds = doc_new_map(),
        .failed_on = doc_new_map(),
        .builders = doc_new_list(),
    };
    table_put(&engine->jobs, engine_key(id).text, job);
    struct doc *tasks = store_tasks(engine->store, id);
    schedule(job, waiting_since_ms(tasks));
    DOC_EACH (row, tasks) {
        task_restore(job, row);
    }
    doc_free(tasks);
    return job;
}

static void free_job(struct job *job)
{
    plan_free(job->plan);
    doc_free(job->builds);
    doc_free(job->builders);
    doc_free(job->failed_on);
    doc_free(job->news);
    secrets_clear(&job->secrets);
    doc_free(job->local);
    doc_free(job->spec);
    doc_free(job->head);
    free(job->retry_reason);
    free(job->waiting_pool);
    free(job->tasks);
    free(job);
}

void job_unload(struct job *job)
{
    struct engine *engine = job->engine;
    while (job->task_count > 0) {
        task_free(job->tasks[job->task_count - 1]);
    }
    scheduler_remove_job(engine->scheduler, job->id, engine_now_ms(engine));
    table_remove(&engine->jobs, engine_key(job->id).text);
    table_remove(&engine->touched, engine_key(job->id).text);
    job->unloaded = true;
    if (!job->busy) {
        free_job(job);
    }
}

/* For loops that may free jobs. Gives their numbers. */
static struct doc *list_jobs(const struct table *jobs, const char *waiting_pool)
{
    struct doc *numbers = doc_new_list();
    TABLE_EACH (entry, jobs) {
        const struct job *job = entry->value;
        if (!waiting_pool || text_equal(job->waiting_pool, waiting_pool)) {
            doc_add_take(numbers, doc_new_integer(job->id));
        }
    }
    return numbers;
}

static void visit_jobs(struct engine *engine, struct doc *numbers, void (*visit)(struct job *))
{
    DOC_EACH (number, numbers) {
        struct job *job = job_find(engine, doc_as_integer(number, 0));
        if (job) {
            visit(job);
        }
    }
    doc_free(numbers);
}

void job_visit_all(struct engine *engine, void (*visit)(struct job *job))
{
    visit_jobs(engine, list_jobs(&engine->jobs, NULL), visit);
}

void job_drop_tasks(struct job *job)
{
    while (job->task_count > 0) {
        task_remove(job->tasks[job->task_count - 1]);
    }
}

void job_advance_waiting(struct engine *engine, const char *pool)
{
    visit_jobs(engine, list_jobs(&engine->jobs, pool), job_advance);
}

bool job_reclaim(struct job *job)
{
    job->busy = false;
    if (job->unloaded) {
        free_job(job);
        return false;
    }
    return true;
}

/* For a job that ends without its plan's report. Scripts still find the lists that they read. */
static struct doc *empty_report(const struct job *job, const char *status, const char *verdict)
{
    struct doc *report = doc_new_map();
    doc_set_text(report, "status", status);
    doc_set_text(report, "verdict", verdict);
    doc_set_list(report, "culprits");
    if (doc_text_is(job->head, "kind", "compare")) {
        doc_set_list(report, "effects");
        doc_set_list(report, "summary");
    }
    return report;
}

static void end_unstarted(struct job *job)
{
    struct doc *report = empty_report(job, "cancelled", "Cancelled before it began.");
    job_end(job, report);
    doc_free(report);
}

void job_advance(struct job *job)
{
    struct error error;
    if (job->stopping && !doc_get(job->spec, "lanes")) {
        end_unstarted(job);
    } else if (job->busy || (job->retry_reason && !job->stopping)) {
        return;
    } else if (!doc_get(job->spec, "pins")) {
        prepare_start(job);
    } else if (!doc_get(job->spec, "lanes") && !binding_choose(job, &error)) {
        job_fail(job, &error);
    } else if (doc_get(job->spec, "lanes") && !job->informed) {
        planning_start(job);
    }
}

void job_touch(struct job *job, bool save)
{
    job->unsaved |= save;
    table_put(&job->engine->touched, engine_key(job->id).text, job);
}

static void count_change(struct job *job)
{
    doc_set_integer(job->head, "revision", doc_integer(job->head, "revision", 0) + 1);
    /* The scheduler ranks a job by its progress, also just after a restart. */
    double fraction = doc_number(doc_get(job->head, "progress"), "fraction", 0);
    if (job->unsaved || fraction != job->saved_fraction) {
        store_save_head(job->engine->store, job->head);
        job->saved_fraction = fraction;
        job->unsaved = false;
    }
}

static void announce(struct job *job)
{
    table_remove(&job->engine->touched, engine_key(job->id).text);
    count_change(job);
    struct doc *head = doc_share(job->head);
    engine_note_job(job->engine, head);
    doc_free(head);
}

void job_flush_changes(struct engine *engine)
{
    /* An observer may submit a job. */
    while (engine->touched.count > 0) {
        visit_jobs(engine, list_jobs(&engine->touched, NULL), announce);
    }
}

void job_extend_spec(struct job *job, const struct doc *members)
{
    struct doc *spec = doc_copy_shallow(job->spec);
    doc_update(spec, members);
    /* Links are on every page and in every comment, so they must hold no password. */
    struct doc *pins = doc_get(members, "pins");
    if (doc_text(pins, "commit_url")) {
        char *url = url_public(doc_text(pins, "commit_url"));
        doc_set_text(pins, "commit_url", url);
        free(url);
    }
    doc_free(job->spec);
    job->spec = spec;
    store_save_spec(job->engine->store, job->id, spec);
}

void job_log_take(struct job *job, struct doc *entry)
{
    store_add_log(job->engine->store, job->id, engine_now_ms(job->engine) / 1000, entry);
    doc_free(entry);
}

/* Observers hear of it when the job is out of memory, so that what they look up is final. */
static void put_away(struct job *job)
{
    struct engine *engine = job->engine;
    job_drop_tasks(job);
    job->unsaved = true;
    count_change(job);
    struct doc *head = doc_share(job->head);
    job_unload(job);
    engine_note_job(engine, head);
    doc_free(head);
}

static void summarize(struct doc *head, const struct doc *report)
{
    doc_update_only(head, report, (const char *const[]){"status", "verdict", NULL});
    if (!doc_get(report, "verdict") && doc_get(report, "error")) {
        doc_set(head, "verdict", doc_get(doc_get(report, "error"), "message"));
    }
    doc_remove(head, "progress");
    doc_remove(head, "paused");
    struct doc *culprits = doc_set_list(head, "culprits");
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        bool undone = doc_get(culprit, "undone_by") || doc_get(culprit, "undoes");
        if (!undone && doc_count(culprits) < LISTED_CULPRITS) {
            doc_update_only(doc_add_map(culprits), culprit,
                            (const char *const[]){"commit", "title", "author", NULL});
        }
    }
}

void job_end(struct job *job, const struct doc *unmasked)
{
    struct engine *engine = job->engine;
    struct doc *report = secrets_mask_report(&job->secrets, unmasked);
    summarize(job->head, report);
    doc_set_integer(job->head, "ended", engine_now_ms(engine) / 1000);
    store_save_report(engine->store, job->id, report, job_repository(job),
                      doc_as_text(doc_at(doc_get(job->spec, "pools"), 0)));
    log_info("job-ended", "job=%" PRId64 " status=%s %s", job->id,
             doc_text_or(report, "status", ""), doc_text_or(report, "verdict", ""));
    doc_free(report);
    planning_spread_suspicion(job);
    put_away(job);
}

void job_fail(struct job *job, const struct error *error)
{
    struct doc *report = empty_report(job, "failed", error->message);
    struct doc *failure = doc_set_map(report, "error");
    doc_set_text(failure, "kind",
                 error_exit_code(error) == 2 ? "input" : error_kind_name(error->kind));
    doc_set_text(failure, "message", error->message);
    job_end(job, report);
    doc_free(report);
}

void job_pause(struct job *job)
{
    log_info("job-paused", "job=%" PRId64, job->id);
    doc_set_text(job->head, "status", "queued");
    doc_set_flag(job->head, "paused", true);
    put_away(job);
}
