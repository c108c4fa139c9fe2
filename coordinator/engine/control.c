#include "coordinator/engine/control.h"

#include <inttypes.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/job.h"
#include "coordinator/engine/quota.h"
#include "coordinator/engine/view.h"
#include "coordinator/store/accounts.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/jobs.h"

/* The job's head, if the caller may act on it. The caller frees it. */
static struct doc *owned_head(struct engine *engine, const struct member *caller, int64_t id,
                              const char *act, struct error *error)
{
    struct doc *head = view_head(engine, id, error);
    if (!head || caller->admin || doc_text_is(head, "team", caller->team)) {
        return head;
    }
    error_fill(error, ERROR_DENIED, "job %" PRId64 " is team %s's; only they or an admin may %s it",
               id, doc_text_or(head, "team", ""), act);
    doc_free(head);
    return NULL;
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
    struct doc *head = owned_head(engine, caller, id, "cancel", error);
    if (!head) {
        return false;
    }
    struct job *job = doc_flag(head, "paused") ? job_load(engine, id, NULL) : job_find(engine, id);
    doc_free(head);
    if (job && !job->stopping) {
        log_act(engine, caller, "cancel", id);
        doc_set_text(job->head, "cancelled_by", caller->name);
        doc_remove(job->head, "paused");
        job_drop_tasks(job);
        job->stopping = true;
        job->informed = false;
        job_advance(job);
    }
    return true;
}

bool control_pause(struct engine *engine, const struct member *caller, int64_t id,
                   struct error *error)
{
    struct doc *head = owned_head(engine, caller, id, "pause", error);
    struct job *job = head ? job_find(engine, id) : NULL;
    if (job && !job->stopping) {
        log_act(engine, caller, "pause", id);
        job_pause(job);
    }
    doc_free(head);
    return head != NULL;
}

/* Builds from two toolchains differ by more than many a commit does. */
static bool check_toolchain(const struct doc *spec, const struct doc *local, struct error *error)
{
    DOC_EACH_MEMBER (binding, doc_get(spec, "lanes")) {
        const char *now = doc_text(local, "toolchain");
        if (now && !doc_text_is(binding.value, "toolchain", now)) {
            return error_set(error, ERROR_INPUT,
                             "the compilers on PATH, or variables such as CFLAGS, have changed "
                             "since this job began, so new builds could not be compared with its "
                             "old ones; resume it from the same environment, or start it again");
        }
    }
    return true;
}

static void set_budget(struct job *job, const struct doc *request)
{
    if (doc_number(request, "budget_seconds", 0) > 0) {
        struct doc *budget = doc_new_map();
        doc_set(budget, "budget_seconds", doc_get(request, "budget_seconds"));
        job_extend_spec(job, budget);
        doc_free(budget);
    }
}

static bool reopen(struct engine *engine, struct doc *head, const struct doc *request,
                   struct error *error)
{
    static const char *const ENDING[] = {"paused", "ended", "verdict", "culprits", "cancelled_by"};
    int64_t id = doc_integer(head, "job", 0);
    const struct doc *local = engine->local ? doc_get(request, "local") : NULL;
    struct doc *spec = store_spec(engine->store, id);
    bool ok = check_toolchain(spec, local, error) &&
              quota_admit(engine, doc_text(head, "team"), doc_get(head, "pools"), error);
    doc_free(spec);
    if (!ok) {
        return false;
    }
    if (doc_text_is(head, "status", "failed")) {
        store_withdraw_observations(engine->store, id, true);
    }
    for (size_t at = 0; at < COUNT_OF(ENDING); at++) {
        doc_remove(head, ENDING[at]);
    }
    doc_set_text(head, "status", "queued");
    store_save_head(engine->store, head);
    store_save_report(engine->store, id, NULL, NULL, NULL);
    log_info("job-resumed", "job=%" PRId64, id);
    struct job *job = job_load(engine, id, local);
    if (job) {
        set_budget(job, request);
        job_touch(job, true);
        job_advance(job);
    }
    return true;
}

static bool has_answer(const struct doc *head)
{
    static const char *const ANSWERED[] = {"found", "not-reproduced", "compared", "checked"};
    for (size_t at = 0; at < COUNT_OF(ANSWERED); at++) {
        if (doc_text_is(head, "status", ANSWERED[at])) {
            return true;
        }
    }
    return false;
}

bool control_resume(struct engine *engine, const struct member *caller, const struct doc *request,
                    struct error *error)
{
    int64_t id = doc_integer(request, "job", 0);
    struct doc *head = owned_head(engine, caller, id, "resume", error);
    struct job *job = head ? job_find(engine, id) : NULL;
    bool ok = head != NULL;
    if (job) {
        set_budget(job, request);
    } else if (head && !has_answer(head)) {
        ok = reopen(engine, head, request, error);
        if (ok) {
            log_act(engine, caller, "resume", id);
        }
    }
    doc_free(head);
    return ok;
}
