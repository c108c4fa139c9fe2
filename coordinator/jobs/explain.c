/* `culprit explain`: adds a `why` to the report of a job that has ended. */
#include <math.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/jobs/profiling.h"

static struct measurements *pool_of(const struct planned_job *job, const struct doc *effect)
{
    for (size_t i = 0; i < job->pool_count; i++) {
        if (doc_text_is(effect, "pool", job->pools[i].name)) {
            return &job->pools[i];
        }
    }
    return job->prebuilt && job->pools->catalog.count == 0 ? job->prebuilt : job->pools;
}

static bool find_series(const struct measurements *pool, const struct doc *effect, size_t *series)
{
    for (*series = 0; *series < pool->catalog.count; ++*series) {
        if (doc_text_is(effect, "benchmark", pool->catalog.series[*series].name) &&
            doc_text_is(effect, "metric", pool->catalog.series[*series].metric)) {
            return true;
        }
    }
    return false;
}

/* A comparison's largest regression, or else its largest change of any kind. */
static const struct doc *largest_effect(const struct doc *effects)
{
    const struct doc *largest = NULL;
    double best = -INFINITY;
    DOC_EACH (effect, effects) {
        double size = atan(fabs(log(doc_number(effect, "ratio", NAN))));
        size += doc_text_is(effect, "change", "regression")    ? 4
                : doc_text_is(effect, "change", "improvement") ? 2
                                                               : 0;
        largest = size > best ? effect : largest;
        best = fmax(best, size);
    }
    return largest;
}

/* With `writes` it sets the holder's `why`; without, it tells whether it is ready to. */
static bool explain(struct turn *turn, struct doc *holder, const struct doc *effect,
                    const char *before, const char *after, bool writes)
{
    struct measurements *pool = pool_of(turn->job, effect);
    struct profiled_step step = {{before, after}, .ratio = doc_number(effect, "ratio", NAN)};
    if (!before || !after || doc_get(doc_get(holder, "why"), "profiler") ||
        !find_series(pool, effect, &step.series)) {
        return true;
    }
    if (writes) {
        profiling_explain(turn, pool, &step, turn->job->spec.request.kind == JOB_BISECT, holder);
        return true;
    }
    return profiling_is_done(turn, pool, &step, PROFILE_ON_REQUEST, 0);
}

static bool explain_all(struct turn *turn, struct doc *report, bool writes)
{
    const struct job_pins *pins = &turn->job->spec.pins;
    bool ready = turn->job->spec.request.kind != JOB_COMPARE ||
                 explain(turn, report, largest_effect(doc_get(report, "effects")), pins->baseline,
                         pins->compare, writes);
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        ready &= explain(turn, culprit, doc_at(doc_get(culprit, "effects"), 0),
                         doc_text(culprit, "parent"), doc_text(culprit, "commit"), writes);
    }
    return ready;
}

static void decide(void *state, struct turn *turn)
{
    (void)state;
    struct doc *report = doc_copy(turn->job->spec.explained);
    turn->output->progress.stage = "profiling";
    if (explain_all(turn, report, false)) {
        conclusion_reopen(&turn->conclusion, report);
        explain_all(turn, report, true);
    }
    doc_free(report);
}

const struct job_planner EXPLAIN_PLANNER = {.decide = decide};
