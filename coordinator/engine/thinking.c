#include "coordinator/engine/thinking.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/builds.h"
#include "coordinator/engine/lanes.h"
#include "coordinator/engine/setback.h"
#include "coordinator/plan/plan.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/store/culprits.h"
#include "coordinator/store/evidence.h"

struct thought {
    struct job *job;
    struct plan *plan;
    struct doc *news;
    struct doc *situation;
    struct doc *outcome;
};

void thinking_tell_take(struct job *job, struct doc *fact)
{
    /* A plan that is yet to be made reads the store. */
    if (job->plan) {
        doc_add_take(job->news, fact);
    } else {
        doc_free(fact);
    }
    job->informed = false;
}

static void suspect(struct job *job, const char *commit)
{
    struct doc *fact = doc_add_map(job->news);
    doc_set_text(fact, "kind", "suspect");
    doc_set_text(fact, "commit", commit);
}

static bool bisects(const struct job *job)
{
    return doc_text_is(job->head, "kind", "bisect");
}

/* Each suspect makes a search start over from its facts, so none is passed on twice. */
void thinking_spread_suspicion(const struct job *job)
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
    struct doc *rows = store_facts(store, job->id);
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
        if (!doc_flag(job->tasks[at]->wish, "again")) {
            doc_add(pending, job->tasks[at]->wish);
        }
    }
    const char *pool = doc_as_text(doc_at(doc_get(job->spec, "pools"), 0));
    const char *build_pool = doc_text(job_lane(job, pool), "build_pool");
    struct scheduler_task building = task_needs(job, pool, SCHEDULER_BUILD);
    bool local = job->engine->local;
    int64_t width = doc_integer(doc_get(doc_get(job->spec, "request"), "options"), "width", 0);
    if (width == 0) {
        width = local ? 1 : advice_width(scheduler, job->id, build_pool);
    }
    struct doc *hosts = doc_set_map(situation, "hosts_by_pool");
    DOC_EACH (name, doc_get(job->spec, "pools")) {
        bool mixed =
            lanes_list_hosts(job, doc_as_text(name), doc_set_list(hosts, doc_as_text(name)));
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

static void think(void *context)
{
    struct thought *thought = context;
    DOC_EACH (fact, thought->news) {
        plan_learn(thought->plan, fact);
    }
    thought->outcome = plan_think(thought->plan, thought->situation);
}

static void grant_wishes(struct job *job, const struct doc *wishes)
{
    DOC_EACH (wish, wishes) {
        if (!doc_text_is(wish, "kind", "build")) {
            builds_claim(job, wish);
            task_add(job, wish);
        } else if (!builds_reuse(job, wish)) {
            task_add(job, wish);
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

static void act_on(struct job *job, const struct thought *thought)
{
    const struct doc *report = doc_get(thought->outcome, "report");
    const struct doc *failure = doc_get(report, "error");
    if (failure && setback_postpone(job, error_kind_named(doc_text(failure, "kind")),
                                    doc_text_or(failure, "message", ""))) {
        return;
    }
    job->setback_ms = 0;
    if (report) {
        conclude(job, report, doc_flag(thought->situation, "stop"));
        return;
    }
    if (!job->stopping) {
        grant_wishes(job, doc_get(thought->outcome, "wishes"));
    }
    if (job->informed && job->task_count == 0) {
        struct error error;
        error_fill(&error, ERROR_FAILED,
                   "the search has neither an answer nor a next step; this is a bug in Culprit");
        job_fail(job, &error);
        return;
    }
    if (doc_count(doc_get(thought->outcome, "progress")) > 0) {
        doc_set(job->head, "progress", doc_get(thought->outcome, "progress"));
    }
    job_schedule(job);
    job_touch(job, false);
    scheduler_set_thinking(job->engine->scheduler, job->id, false, engine_now_ms(job->engine));
    job_advance(job);
}

static void after_thinking(void *context, bool live)
{
    struct thought *thought = context;
    if (job_reclaim(thought->job) && live) {
        act_on(thought->job, thought);
    }
    doc_free(thought->outcome);
    doc_free(thought->situation);
    doc_free(thought->news);
    free(thought);
}

void thinking_start(struct job *job)
{
    struct engine *engine = job->engine;
    if (!job->plan) {
        make_plan(job);
    }
    struct thought *thought = memory_new(sizeof *thought);
    *thought = (struct thought){job, job->plan, job->news, describe_situation(job), NULL};
    job->news = doc_new_list();
    job->busy = true;
    job->informed = true;
    scheduler_set_thinking(engine->scheduler, job->id, true, engine_now_ms(engine));
    workers_add(engine->workers, (struct work){WORK_QUICK, think, after_thinking, thought});
}
