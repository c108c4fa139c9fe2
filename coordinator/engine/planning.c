#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/builds.h"
#include "coordinator/engine/stages.h"
#include "coordinator/jobs/plan.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/store/culprits.h"

struct planning {
    struct stage stage;
    struct plan *plan;
    struct doc *news;
    struct plan_input input;
    struct plan_output output;
};

static void add_suspects(struct job *job, const struct doc *commits)
{
    DOC_EACH (commit, commits) {
        struct observation suspect = {.kind = OBSERVATION_SUSPECT, .commit = doc_as_text(commit)};
        doc_add_take(job->news, observation_encode(&suspect));
    }
}

/* Each suspect makes a search start over from its observations, so none is passed on twice. */
void planning_spread_suspects(const struct job *job)
{
    struct doc *suspects = store_new_suspects(job->engine->store, job->id);
    if (doc_count(suspects) > 0) {
        TABLE_EACH (entry, &job->engine->jobs) {
            struct job *other = entry->value;
            if (other != job && other->plan && other->record.kind == JOB_BISECT &&
                text_equal(other->spec.pins.repository, job->spec.pins.repository)) {
                add_suspects(other, suspects);
            }
        }
    }
    doc_free(suspects);
}

static void make_plan(struct job *job)
{
    struct store *store = job->engine->store;
    job->plan = plan_new(job->engine->mirrors, job->spec.stored);
    job->news = doc_new_list();
    struct stored_observations stored = store_load_observations(store, job->id);
    for (size_t at = 0; at < stored.count; at++) {
        builds_recall(job, &stored.items[at]);
    }
    builds_offer(job);
    for (size_t at = 0; at < stored.count; at++) {
        doc_add(job->news, stored.items[at].observation);
    }
    stored_observations_clear(&stored);
    if (job->record.kind == JOB_BISECT) {
        struct doc *suspects = store_suspects(store, job->spec.pins.repository);
        add_suspects(job, suspects);
        doc_free(suspects);
    }
}

void planning_forget(struct job *job)
{
    plan_free(job->plan);
    doc_free(job->news);
    job->plan = NULL;
    job->news = NULL;
}

static struct plan_input describe_job(const struct job *job)
{
    const struct scheduler *scheduler = job->engine->scheduler;
    const struct pool_binding *first = &job->spec.pools[0];
    struct scheduler_task building = task_needs(job, first, SCHEDULER_BUILD);
    bool one_machine = job->engine->policy.one_machine;
    struct plan_input input = {
        .pending = memory_array(job->task_count, sizeof(void *)),
        .width = (size_t)job->spec.request.options.width,
        .builders = one_machine ? 1 : (size_t)advice_machines(scheduler, &building),
        .hosts = doc_new_map(),
        .spent_seconds = job->record.machine_seconds - job->spec.written_off_seconds,
        .budget_seconds = job->spec.budget_seconds,
        .stop = job->stopping,
    };
    if (input.width == 0) {
        input.width =
            one_machine ? 1
                        : (size_t)advice_width(scheduler, job->id,
                                               job->record.kind == JOB_COMPARE ? first->bench_pool
                                                                               : first->build_pool);
    }
    for (size_t at = 0; at < job->task_count; at++) {
        if (!job->tasks[at]->spec->again) {
            input.pending[input.pending_count++] = task_spec_decode(job->tasks[at]->spec->stored);
        }
    }
    for (const struct pool_binding *binding = first; !one_machine && binding->pool; binding++) {
        bool mixed = agents_list_hosts(job, binding, doc_set_list(input.hosts, binding->pool));
        input.mixed_hosts |= mixed && binding == first;
    }
    return input;
}

static void run_plan(struct stage *stage)
{
    struct planning *planning = (struct planning *)stage;
    DOC_EACH (encoded, planning->news) {
        struct observation *observation = observation_decode(encoded);
        plan_observe(planning->plan, observation);
        observation_free(observation);
    }
    plan_next(planning->plan, &planning->input, &planning->output);
}

static void finish_planning(struct stage *stage, struct job *job, struct stage_outcome *outcome)
{
    const struct planning *planning = (struct planning *)stage;
    const struct plan_output *output = &planning->output;
    if (output->report) {
        *outcome = (struct stage_outcome){doc_copy_shallow(output->report), output->error};
        if (planning->input.stop && job_status_of(output->report) != JOB_FOUND) {
            doc_set_text(outcome->report, "status", job_status_name(JOB_CANCELLED));
            doc_remove(outcome->report, "error");
        }
        return;
    }
    for (size_t at = job->task_count; at-- > 0;) {
        for (size_t k = 0; k < output->cancelled_count; k++) {
            if (job->tasks[at]->spec->stored == output->cancelled[k]->stored) {
                task_remove(job->tasks[at]);
                break;
            }
        }
    }
    for (size_t at = 0; at < output->task_count && !job->stopping; at++) {
        const struct task_spec *spec = output->tasks[at];
        builds_claim(job, spec);
        if (spec->kind != TASK_BUILD || !builds_reuse(job, spec)) {
            task_add(job, spec);
        }
    }
    if (!job->plan_due && job->task_count == 0) {
        error_fill(&outcome->error, ERROR_FAILED,
                   "the search has neither an answer nor a next step; this is a bug in Culprit");
    }
    if (output->progress.stage) {
        job_record_set_progress(&job->record, &output->progress);
    }
    job_schedule(job, 0);
    job_touch(job, false);
}

static void free_planning(struct stage *stage)
{
    struct planning *planning = (struct planning *)stage;
    plan_output_clear(&planning->output);
    plan_input_clear(&planning->input);
    doc_free(planning->news);
    free(planning);
}

struct stage *planning_new(struct job *job)
{
    if (!job->plan) {
        make_plan(job);
    }
    struct planning *planning = memory_new(sizeof *planning);
    *planning = (struct planning){
        .stage = {WORK_QUICK, run_plan, finish_planning, free_planning, false},
        .plan = job->plan,
        .news = job->news,
        .input = describe_job(job),
    };
    job->news = doc_new_list();
    job->plan_due = false;
    return &planning->stage;
}
