#include "coordinator/engine/planning.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/builds.h"
#include "coordinator/engine/binding.h"
#include "coordinator/engine/retry.h"
#include "coordinator/jobs/plan.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/store/culprits.h"
#include "coordinator/store/evidence.h"

struct planning_run {
    struct job *job;
    struct plan *plan;
    struct doc *news;
    struct doc *situation;
    struct doc *outcome;
};

void planning_tell_take(struct job *job, struct doc *observation)
{
    /* A plan that is yet to be made reads the store. */
    if (job->plan) {
        doc_add_take(job->news, observation);
    } else {
        doc_free(observation);
    }
    job->informed = false;
}

static void suspect(struct job *job, const char *commit)
{
    struct doc *observation = doc_add_map(job->news);
    doc_set_text(observation, "kind", "suspect");
    doc_set_text(observation, "commit", commit);
}

static bool bisects(const struct job *job)
{
    return doc_text_is(job->head, "kind", "bisect");
}

/* Each suspect makes a search start over from its observations, so none is passed on twice. */
void planning_spread_suspicion(const struct job *job)
{
    struct doc *suspects = store_new_suspects(job->engine->store, job->id);
    DOC_EACH (commit, suspects) {
        TABLE_EACH (entry, &job->engine->jobs) {
            struct job *other = entry->value;
            if (other != job && other->plan && bisects(other) &&
                text_equal(job_repository(other), job_repository(job))) {
                suspect(other, doc_as_text(commit));
            }
        }
    }
    doc_free(suspects);
}

static void make_plan(struct job *job)
{
    struct store *store = job->engine->store;
    job->plan = plan_new(job->engine->mirrors, job->spec);
    struct doc *rows = store_observations(store, job->id);
    DOC_EACH (row, rows) {
        builds_recall(job, row);
    }
    builds_offer(job);
    DOC_EACH (row, rows) {
        doc_add(job->news, doc_get(row, "fact"));
    }
    doc_free(rows);
    if (bisects(job)) {
        struct doc *suspects = store_suspects(store, job_repository(job));
        DOC_EACH (commit, suspects) {
            suspect(job, doc_as_text(commit));
        }
        doc_free(suspects);
    }
}

static struct doc *describe_situation(const struct job *job)
{
    const struct scheduler *scheduler = job->engine->scheduler;
    struct doc *situation = doc_new_map();
    struct doc *pending = doc_set_list(situation, "pending");
    for (size_t at = 0; at < job->task_count; at++) {
        if (!doc_flag(job->tasks[at]->task_spec, "again")) {
            doc_add(pending, job->tasks[at]->task_spec);
        }
    }
    const char *pool = doc_as_text(doc_at(doc_get(job->spec, "pools"), 0));
    const char *build_pool = doc_text(job_binding(job, pool), "build_pool");
    struct scheduler_task building = task_needs(job, pool, SCHEDULER_BUILD);
    bool local = job->engine->local;
    int64_t width = doc_integer(doc_get(doc_get(job->spec, "request"), "options"), "width", 0);
    if (width == 0) {
        width = local ? 1 : advice_width(scheduler, job->id, build_pool);
    }
    struct doc *hosts = doc_set_map(situation, "hosts_by_pool");
    DOC_EACH (name, doc_get(job->spec, "pools")) {
        bool mixed =
            bindings_list_hosts(job, doc_as_text(name), doc_set_list(hosts, doc_as_text(name)));
        if (name_index == 0) {
            doc_set(situation, "hosts", doc_get(hosts, pool));
            doc_set_flag(situation, "mixed", mixed);
        }
    }
    doc_set_integer(situation, "width", width);
    doc_set_integer(situation, "builders", local ? 1 : advice_machines(scheduler, &building));
    doc_set_number(situation, "spent_seconds",
                   doc_number(doc_get(job->head, "cost"), "machine_seconds", 0) -
                       doc_number(job->spec, "written_off_seconds", 0));
    doc_update_only(situation, job->spec, (const char *const[]){"budget_seconds", NULL});
    doc_set_flag(situation, "stop", job->stopping);
    return situation;
}

static void run_plan(void *context)
{
    struct planning_run *run = context;
    DOC_EACH (observation, run->news) {
        plan_learn(run->plan, observation);
    }
    run->outcome = plan_decide(run->plan, run->situation);
}

static void grant_task_specs(struct job *job, const struct doc *task_specs)
{
    DOC_EACH (task_spec, task_specs) {
        if (!doc_text_is(task_spec, "kind", "build")) {
            builds_claim(job, task_spec);
            task_add(job, task_spec);
        } else if (!builds_reuse(job, task_spec)) {
            task_add(job, task_spec);
        }
    }
}

static void conclude(struct job *job, const struct doc *report, bool stopped)
{
    struct doc *final = doc_copy_shallow(report);
    if (stopped && !doc_text_is(report, "status", "found")) {
        doc_set_text(final, "status", "cancelled");
        doc_remove(final, "error");
    }
    job_end(job, final);
    doc_free(final);
}

static void act_on(struct job *job, const struct planning_run *run)
{
    const struct doc *report = doc_get(run->outcome, "report");
    const struct doc *failure = doc_get(report, "error");
    if (failure && retry_postpone(job, error_kind_named(doc_text(failure, "kind")),
                                    doc_text_or(failure, "message", ""))) {
        return;
    }
    job->retry_since_ms = 0;
    if (report) {
        conclude(job, report, doc_flag(run->situation, "stop"));
        return;
    }
    if (!job->stopping) {
        grant_task_specs(job, doc_get(run->outcome, "wishes"));
    }
    if (job->informed && job->task_count == 0) {
        struct error error;
        error_fill(&error, ERROR_FAILED,
                   "the search has neither an answer nor a next step; this is a bug in Culprit");
        job_fail(job, &error);
        return;
    }
    if (doc_count(doc_get(run->outcome, "progress")) > 0) {
        doc_set(job->head, "progress", doc_get(run->outcome, "progress"));
    }
    job_schedule(job);
    job_touch(job, false);
    scheduler_set_planning(job->engine->scheduler, job->id, false, engine_now_ms(job->engine));
    job_advance(job);
}

static void after_planning(void *context, bool live)
{
    struct planning_run *run = context;
    if (job_reclaim(run->job) && live) {
        act_on(run->job, run);
    }
    doc_free(run->outcome);
    doc_free(run->situation);
    doc_free(run->news);
    free(run);
}

void planning_start(struct job *job)
{
    struct engine *engine = job->engine;
    if (!job->plan) {
        make_plan(job);
    }
    struct planning_run *run = memory_new(sizeof *run);
    *run = (struct planning_run){job, job->plan, job->news, describe_situation(job), NULL};
    job->news = doc_new_list();
    job->busy = true;
    job->informed = true;
    scheduler_set_planning(engine->scheduler, job->id, true, engine_now_ms(engine));
    workers_add(engine->workers, (struct work){WORK_QUICK, run_plan, after_planning, run});
}
