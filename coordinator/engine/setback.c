#include "coordinator/engine/setback.h"

#include <inttypes.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/plan/plan.h"

enum {
    PATIENCE_MS = 24 * 3600 * 1000
};

static bool may_pass(const struct job *job, enum error_kind kind)
{
    bool fetching =
        !doc_get(job->spec, "pins") && (kind == ERROR_FAILED || kind == ERROR_UNREACHABLE);
    return kind == ERROR_MACHINE || (fetching && doc_flag(job->head, "automatic"));
}

bool setback_postpone(struct job *job, enum error_kind kind, const char *message)
{
    int64_t now_ms = engine_now_ms(job->engine);
    if (job->engine->local || job->stopping || !may_pass(job, kind) ||
        (job->setback_ms && now_ms - job->setback_ms > PATIENCE_MS)) {
        return false;
    }
    job->setback = secrets_mask(&job->secrets, message, SECRETS_MESSAGE);
    log_error("job-postponed", "job=%" PRId64 " %s", job->id, job->setback);
    job->setback_ms = job->setback_ms ? job->setback_ms : now_ms;
    /* A plan that has reported is spent; the next is made from the store. */
    plan_free(job->plan);
    job->plan = NULL;
    doc_free(job->news);
    job->news = doc_new_list();
    job->informed = false;
    scheduler_set_thinking(job->engine->scheduler, job->id, false, now_ms);
    job_touch(job, false);
    return true;
}

static void retry(struct job *job)
{
    if (job->setback) {
        free(job->setback);
        job->setback = NULL;
        job_advance(job);
    }
}

void setback_retry_all(struct engine *engine)
{
    job_visit_all(engine, retry);
}
