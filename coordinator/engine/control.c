#include "coordinator/engine/control.h"

#include <inttypes.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/lifecycle.h"
#include "coordinator/engine/submit.h"
#include "coordinator/engine/task.h"
#include "coordinator/engine/view.h"
#include "coordinator/store/accounts.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/jobs.h"

/* Whether the job exists and the caller may act on it. Either way, the caller clears the record. */
static bool read_own_record(struct engine *engine, const struct member *caller, int64_t id,
                            const char *act, struct job_record *record, struct error *error)
{
    *record = job_record_take(view_head(engine, id, error));
    return record->stored &&
           (caller->admin || text_equal(record->team, caller->team) ||
            error_set(error, ERROR_DENIED,
                      "job %" PRId64 " is team %s's; only they or an admin may %s it", id,
                      record->team, act));
}

static void log_act(struct engine *engine, const struct member *caller, const char *act, int64_t id)
{
    char *subject = text_format("job %" PRId64, id);
    store_add_admin_act(engine->store, caller->name, act, subject);
    free(subject);
}

bool control_cancel(struct engine *engine, const struct member *caller, int64_t id,
                    struct error *error)
{
    struct job_record record;
    bool ok = read_own_record(engine, caller, id, "cancel", &record, error);
    struct job *job = !ok             ? NULL
                      : record.paused ? lifecycle_load(engine, id, NULL)
                                      : job_find(engine, id);
    job_record_clear(&record);
    if (job && !job->stopping) {
        log_act(engine, caller, "cancel", id);
        job_record_set_canceller(&job->record, caller->name);
        job->record.paused = false;
        task_remove_all(job);
        job->stopping = job->plan_due = true;
        job_wake(job);
    }
    return ok;
}

bool control_pause(struct engine *engine, const struct member *caller, int64_t id,
                   struct error *error)
{
    struct job_record record;
    bool ok = read_own_record(engine, caller, id, "pause", &record, error);
    job_record_clear(&record);
    struct job *job = ok ? job_find(engine, id) : NULL;
    if (job && !job->stopping) {
        log_act(engine, caller, "pause", id);
        job_signal(job, JOB_SIGNAL_PAUSE);
    }
    return ok;
}

static bool may_reopen(struct engine *engine, int64_t id, const char *team, const struct doc *local,
                       struct error *error)
{
    struct doc *stored = store_spec(engine->store, id);
    struct job_spec spec = job_spec_decode(stored);
    doc_free(stored);
    const char *toolchain = engine->policy.user_environment ? doc_text(local, "toolchain") : NULL;
    bool ok = true;
    for (size_t at = 0; ok && at < spec.pool_count; at++) {
        /* Builds from two toolchains differ by more than many a commit does. */
        if (toolchain && spec.bound && !text_equal(spec.pools[at].toolchain, toolchain)) {
            ok = error_set(error, ERROR_INPUT,
                           "the compilers on PATH, or variables such as CFLAGS, have changed "
                           "since this job began, so new builds could not be compared with its "
                           "old ones; resume it from the same environment, or start it again");
        }
        ok = ok && submit_check_quota(engine, team, spec.pools[at].pool, error);
    }
    job_spec_clear(&spec);
    return ok;
}

static struct job *reopen(struct engine *engine, int64_t id, struct job_record *record,
                          const struct doc *local)
{
    if (record->status == JOB_FAILED) {
        store_withdraw_observations(engine->store, id, true);
    }
    job_record_reopen(record);
    store_save_head(engine->store, job_record_encode(record));
    store_save_report(engine->store, id, NULL, NULL, NULL);
    log_info("job-resumed", "job=%" PRId64, id);
    struct job *job = lifecycle_load(engine, id, local);
    if (job) {
        job_touch(job, true);
    }
    return job;
}

static bool is_answer(enum job_status status)
{
    return status == JOB_FOUND || status == JOB_NOT_REPRODUCED || status == JOB_COMPARED ||
           status == JOB_CHECKED || status == JOB_MEASURED;
}

bool control_resume(struct engine *engine, const struct member *caller, const struct doc *request,
                    struct error *error)
{
    int64_t id = doc_integer(request, "job", 0);
    double budget_seconds = doc_number(request, "budget_seconds", 0);
    const struct doc *local = doc_get(request, "local");
    struct job_record record;
    bool ok = read_own_record(engine, caller, id, "resume", &record, error);
    struct job *job = ok ? job_find(engine, id) : NULL;
    if (job && job->signal == JOB_SIGNAL_PAUSE) {
        job->signal = JOB_SIGNAL_NONE;
    } else if (ok && !job && !is_answer(record.status)) {
        ok = may_reopen(engine, id, record.team, local, error);
        if (ok) {
            job = reopen(engine, id, &record, local);
            log_act(engine, caller, "resume", id);
        }
    }
    if (job && budget_seconds > 0) {
        job_spec_set_budget(&job->spec, budget_seconds);
        job_save_spec(job);
    }
    job_record_clear(&record);
    return ok;
}

static bool lacks_explanation(const struct doc *report)
{
    bool lacks =
        job_status_of(report) == JOB_COMPARED && !doc_get(doc_get(report, "why"), "profiler");
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        lacks |= doc_text(culprit, "commit") && !doc_get(doc_get(culprit, "why"), "profiler");
    }
    return lacks;
}

bool control_explain(struct engine *engine, const struct member *caller, const struct doc *request,
                     struct error *error)
{
    int64_t id = doc_integer(request, "job", 0);
    const struct doc *local = doc_get(request, "local");
    struct job_record record;
    bool ok = read_own_record(engine, caller, id, "explain", &record, error);
    struct doc *report = ok && !job_find(engine, id) ? store_report(engine->store, id) : NULL;
    bool names_commit = false;
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        names_commit |= doc_text(culprit, "commit") != NULL;
    }
    if (report && !names_commit && record.status != JOB_COMPARED) {
        ok = error_set(
            error, ERROR_INPUT,
            "job %" PRId64
            " (%s) has named no commit and compared nothing, so there is nothing to explain",
            id, job_status_name(record.status));
    } else if (lacks_explanation(report)) {
        ok = may_reopen(engine, id, record.team, local, error);
        struct job *job = ok ? reopen(engine, id, &record, local) : NULL;
        if (job) {
            job_spec_set_explained(&job->spec, report);
            job_save_spec(job);
        }
    }
    doc_free(report);
    job_record_clear(&record);
    return ok;
}
