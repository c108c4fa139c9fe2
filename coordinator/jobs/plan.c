#include "coordinator/jobs/plan.h"

#include <assert.h>
#include <math.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/source.h"
#include "coordinator/history/url.h"
#include "coordinator/jobs/audit.h"

static const struct job_planner *const PLANNERS[JOB_KIND_COUNT] = {
    [JOB_BISECT] = &BISECT_PLANNER,
    [JOB_COMPARE] = &COMPARE_PLANNER,
    [JOB_CHECK] = &CHECK_PLANNER,
    [JOB_MEASURE] = &MEASURE_PLANNER,
};

struct plan {
    struct planned_job job;
    const struct job_planner *planner;
    void *state; /* The planner's own. */
    struct observation *fatal;
};

/* Pinning */

static bool pin_harness(const char *mirrors, const struct doc *harness, struct source source,
                        struct pinned *pinned, struct error *error)
{
    source = (struct source){.repo = doc_text(harness, "repo"),
                             .local = source.local,
                             .submodule_urls = source.submodule_urls};
    if (!source.repo) {
        return error_set(error, ERROR_INPUT, "the recipe's `harness` needs a `repo`");
    }
    const char *revision = doc_text_or(harness, "rev", "HEAD");
    struct revision_range range = {.baseline = revision, .compare = revision};
    return source_pin(mirrors, &source, range, pinned, error) || error_wrap(error, "the harness");
}

struct doc *plan_prepare(const struct plan_sources *sources, const struct request *request,
                         struct error *error)
{
    const struct doc *recipe = sources->recipe;
    struct source source = {
        .repo = doc_text(recipe, "repo"),
        .local = sources->local,
        .refs = doc_get(recipe, "refs"),
        .submodule_urls = doc_get(recipe, "submodule_urls"),
        .pack = sources->pack,
        .pull = request->pull,
    };
    struct revision_range range = {
        .baseline = request->baseline,
        .compare = request->compare,
        .merge_base = request->merge_base,
        .any_pair = request->kind == JOB_COMPARE,
    };
    if (!source.repo || !range.baseline || !range.compare) {
        error_fill(error, ERROR_INPUT, "a job needs two revisions, and a `repo` in its recipe");
        return NULL;
    }
    const struct doc *harness = doc_get(recipe, "harness");
    struct pinned code = {0};
    struct pinned of_harness = {0};
    struct doc *pins = NULL;
    if (source_pin(sources->mirrors, &source, range, &code, error) &&
        (!harness || pin_harness(sources->mirrors, harness, source, &of_harness, error))) {
        /* Links are on every page and in every comment, so they must hold no password. */
        const char *url = doc_text_or(recipe, "commit_url", code.commit_url);
        char *public_url = url ? url_public(url) : NULL;
        pins = job_pins_encode(&(struct job_pins){code.repository, code.baseline.hex,
                                                  code.compare.hex, public_url,
                                                  of_harness.repository, of_harness.compare.hex});
        free(public_url);
    }
    pinned_clear(&of_harness);
    pinned_clear(&code);
    return pins;
}

/* Planning */

struct plan *plan_new(const char *mirrors, const struct doc *spec)
{
    struct plan *plan = memory_new(sizeof *plan);
    struct planned_job *job = &plan->job;
    job->spec = job_spec_decode(spec);
    const struct job_pins *pins = &job->spec.pins;
    job->pool_count = job->spec.pool_count;
    assert(job->pool_count > 0);
    job->pools = memory_array(job->pool_count, sizeof *job->pools);
    for (size_t i = 0; i < job->pool_count; i++) {
        const struct doc *own = job->spec.pools[i].recipe;
        measurements_init(&job->pools[i], job->spec.pools[i].pool, own, &job->spec.request,
                          pins->baseline, pins->compare,
                          doc_get(own, "prebuilt") && !doc_get(own, "build"));
    }
    const struct doc *recipe = job->pools->recipe;
    plan->planner = PLANNERS[job->spec.request.kind];
    if (job->spec.request.kind == JOB_BISECT && doc_get(recipe, "prebuilt")) {
        plan->planner = &PREBUILT_PLANNER;
        job->prebuilt = memory_new(sizeof *job->prebuilt);
        measurements_init(job->prebuilt, job->pools->name, recipe, &job->spec.request,
                          pins->baseline, pins->compare, true);
    }
    job->history = history_new(history_origin_of(mirrors, pins->repository, recipe),
                               doc_get(recipe, "ignore_paths"));
    history_set_dependencies(job->history, doc_get(recipe, "dependencies"));
    plan->planner = job->spec.explained ? &EXPLAIN_PLANNER : plan->planner;
    plan->state = plan->planner->state_bytes ? memory_new(plan->planner->state_bytes) : NULL;
    return plan;
}

void plan_free(struct plan *plan)
{
    if (!plan) {
        return;
    }
    if (plan->state) {
        plan->planner->clear(plan->state);
        free(plan->state);
    }
    for (size_t i = 0; i < plan->job.pool_count; i++) {
        measurements_clear(&plan->job.pools[i]);
    }
    if (plan->job.prebuilt) {
        measurements_clear(plan->job.prebuilt);
    }
    free(plan->job.prebuilt);
    free(plan->job.pools);
    history_free(plan->job.history);
    job_spec_clear(&plan->job.spec);
    observation_free(plan->fatal);
    free(plan);
}

void plan_observe(struct plan *plan, const struct observation *observation)
{
    struct planned_job *job = &plan->job;
    if (observation->kind == OBSERVATION_SUSPECT) {
        history_add_suspect(job->history, observation->commit);
        job->suspects++;
    } else if (observation->kind == OBSERVATION_FATAL && !plan->fatal) {
        plan->fatal = observation_decode(observation->stored);
    }
    if (job->prebuilt && observation_is_of_prebuilt(observation)) {
        measurements_observe(job->prebuilt, observation);
        return;
    }
    for (size_t i = 0; i < job->pool_count; i++) {
        if (text_equal(observation->pool, job->pools[i].name)) {
            measurements_observe(&job->pools[i], observation);
        }
    }
}

void plan_next(struct plan *plan, const struct plan_input *input, struct plan_output *output)
{
    struct planned_job *job = &plan->job;
    *output = (struct plan_output){.progress = {.seconds_left = NAN, .fraction = NAN}};
    struct turn turn = {
        .job = job,
        .input = input,
        .output = output,
        .width = input->width > 1 ? input->width : 1,
        .budget_seconds = input->budget_seconds > 0 ? input->budget_seconds
                                                    : job->spec.request.options.budget_seconds,
    };
    struct conclusion *conclusion = &turn.conclusion;
    *conclusion = (struct conclusion){
        .job = job->spec.id,
        .request = &job->spec.request,
        .baseline = job->pools->baseline->commit.hex,
        .compare = job->pools->compare->commit.hex,
        .history = job->history,
        .cancelled = input->stop,
        .spent_seconds = input->spent_seconds,
        .budget_seconds = turn.budget_seconds,
    };
    if (job->spec.explained && !plan->fatal) {
        plan->planner->decide(plan->state, &turn);
        history_rest(job->history);
        output->report = conclusion_finish(conclusion);
        return;
    }
    if (plan->fatal) {
        const char *reason = plan->fatal->reason ? plan->fatal->reason : "the job cannot go on";
        codec_set_text(conclusion_fail(conclusion, ERROR_FAILED, "%s", reason), "log",
                       plan->fatal->log);
    } else if (!audit_stops(&turn)) {
        plan->planner->decide(plan->state, &turn);
    }
    audit_review(&turn);
    history_rest(job->history);
    if (job->spec.warning) {
        conclusion_advise(conclusion, "%s", job->spec.warning);
    }
    output->error = conclusion->error;
    output->report = conclusion_finish(conclusion);
    while (output->report && output->task_count > 0) {
        task_spec_free(output->tasks[--output->task_count]);
    }
}
