#include "coordinator/engine/retry.h"

#include <inttypes.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/jobs/plan.h"

enum {
    PATIENCE_MS = 24 * 3600 * 1000
};

static bool may_pass(const struct job *job, enum error_kind kind)
{
    bool fetching =
        !doc_get(job->spec, "pins") && (kind == ERROR_FAILED || kind == ERROR_UNREACHABLE);
    return kind == ERROR_MACHINE || (fetching && doc_flag(job->head, "automatic"));
}

bool retry_postpone(struct job *job, enum error_kind kind, const char *message)
{
    int64_t now_ms = engine_now_ms(job->engine);
    if (job->engine->local || job->stopping || !may_pass(job, kind) ||
        (job->retry_since_ms && now_ms - job->retry_since_ms > PATIENCE_MS)) {
        return false;
    }
    job->retry_reason = secrets_mask(&job->secrets, message, SECRETS_MESSAGE);
    log_error("job-postponed", "job=%" PRId64 " %s", job->id, job->retry_reason);
    job->retry_since_ms = job->retry_since_ms ? job->retry_since_ms : now_ms;
    /* A plan that has reported is spent; the next is made from the store. */
    plan_free(job->plan);
    job->plan = NULL;
    doc_free(job->news);
    job->news = doc_new_list();
    job->informed = false;
    scheduler_set_planning(job->engine->scheduler, job->id, false, now_ms);
    job_touch(job, false);
    return true;
}

static void try_again(struct job *job)
{
    if (job->retry_reason) {
        free(job->retry_reason);
        job->retry_reason = NULL;
        job_advance(job);
    }
}

void retry_all(struct engine *engine)
{
    job_visit_all(engine, try_again);
}
