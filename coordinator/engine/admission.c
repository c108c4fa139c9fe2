#include "coordinator/engine/admission.h"

#include <inttypes.h>
#include <string.h>

#include "common/hash.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/job.h"
#include "coordinator/engine/limits.h"
#include "coordinator/engine/request.h"
#include "coordinator/engine/view.h"
#include "coordinator/store/accounts.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/jobs.h"

bool admission_own_code(const struct engine *engine, const struct member *caller)
{
    const struct doc *team = doc_get(doc_get(engine->settings, "teams"), caller->team);
    return engine->local || (caller->kind == MEMBER_USER && doc_flag(team, "own_code"));
}

static bool check_rights(const struct engine *engine, const struct member *caller,
                         const struct doc *request, struct error *error)
{
    bool sends_code = doc_get(request, "recipe") || doc_count(doc_get(request, "overrides")) > 0 ||
                      doc_get(request, "with") || doc_get(request, "pack");
    return !sends_code || admission_own_code(engine, caller) ||
           error_set(
               error, ERROR_DENIED,
               "team %s may not send commands, files, environment or unpushed commits; name "
               "a --project and pushed revisions, or ask the lab's admin for `own_code: true`",
               caller->team);
}

static struct doc *new_head(const struct engine *engine, int64_t id, const struct member *caller,
                            const struct doc *spec)
{
    const struct doc *request = doc_get(spec, "request");
    struct doc *head = doc_new_map();
    doc_set_integer(head, "job", id);
    doc_set_text(head, "status", "queued");
    doc_update_only(head, request,
                    (const char *const[]){"kind", "baseline", "compare", "project", NULL});
    if (doc_get(request, "alert")) {
        doc_update_only(doc_set_map(head, "alert"), doc_get(request, "alert"),
                        (const char *const[]){"url", "title", NULL});
    }
    doc_set(head, "pools", doc_get(spec, "pools"));
    doc_set_text(head, "team", caller->team);
    doc_set_text(head, "user", caller->name);
    doc_set_integer(head, "submitted", engine_now_ms(engine) / 1000);
    struct doc *cost = doc_set_map(head, "cost");
    doc_set_integer(cost, "builds", 0);
    doc_set_integer(cost, "runs", 0);
    doc_set_number(cost, "machine_seconds", 0);
    return head;
}

static void start(struct engine *engine, int64_t id, const struct doc *local)
{
    struct job *job = job_load(engine, id, engine->local ? local : NULL);
    if (job) {
        job_touch(job, true);
        job_advance(job);
    }
}

static int64_t create(struct engine *engine, const struct member *caller, struct doc *spec,
                      const char *request_key, bool automatic)
{
    const struct doc *request = doc_get(spec, "request");
    int64_t id = store_add_job(engine->store, request_key);
    doc_set_integer(spec, "job", id);
    struct doc *head = new_head(engine, id, caller, spec);
    if (automatic) {
        doc_set_flag(head, "automatic", true);
    }
    store_save_head(engine->store, head);
    store_save_spec(engine->store, id, spec);
    store_add_term(engine->store, id, "blob", doc_text(request, "with"));
    store_add_term(engine->store, id, "blob", doc_text(request, "pack"));
    DOC_EACH (name, doc_get(doc_get(request, "options"), "benchmarks")) {
        store_add_term(engine->store, id, "benchmark", doc_as_text(name));
    }
    log_info("job-submitted", "job=%" PRId64 " kind=%s team=%s user=%s project=%s", id,
             doc_text(head, "kind"), caller->team, caller->name, doc_text_or(head, "project", "-"));
    doc_free(head);
    return id;
}

int64_t admission_submit(struct engine *engine, const struct member *caller,
                         const struct doc *request, bool automatic, struct error *error)
{
    const char *name = doc_text(request, "id");
    struct hash digest = name ? hash_bytes(name, strlen(name)) : hash_random();
    char *request_key = text_format("%s %s", caller->name, digest.hex);
    int64_t id = store_job_with_key(engine->store, request_key);
    if (id == 0 && check_rights(engine, caller, request, error)) {
        agents_reread_keys(engine);
        struct doc *spec = request_to_spec(engine, caller->team, request, automatic, error);
        if (spec) {
            id = create(engine, caller, spec, request_key, automatic);
            /* Only a store that has failed gives no number, and then no answer goes out. */
            error_fill(error, ERROR_UNREACHABLE, "the job could not be stored");
            start(engine, id, doc_get(request, "local"));
        }
        doc_free(spec);
    }
    free(request_key);
    return id;
}

/* The job's head, if the caller may act on it. The caller frees it. */
static struct doc *owned_head(struct engine *engine, const struct member *caller, int64_t id,
                              const char *act, struct error *error)
{
    struct doc *head = view_head(engine, id, error);
    if (!head || doc_text_is(head, "team", caller->team)) {
        return head;
    }
    if (caller->admin) {
        char *subject = text_format("job %" PRId64, id);
        store_add_admin_act(engine->store, caller->name, act, subject);
        free(subject);
        return head;
    }
    error_fill(error, ERROR_DENIED, "job %" PRId64 " is team %s's; only they or an admin may %s it",
               id, doc_text_or(head, "team", ""), act);
    doc_free(head);
    return NULL;
}

bool admission_cancel(struct engine *engine, const struct member *caller, int64_t id,
                      struct error *error)
{
    struct doc *head = owned_head(engine, caller, id, "cancel", error);
    if (!head) {
        return false;
    }
    struct job *job = doc_flag(head, "paused") ? job_load(engine, id, NULL) : job_find(engine, id);
    doc_free(head);
    if (job) {
        doc_remove(job->head, "paused");
        job_drop_tasks(job);
        job->stopping = true;
        job->informed = false;
        job_advance(job);
    }
    return true;
}

bool admission_pause(struct engine *engine, const struct member *caller, int64_t id,
                     struct error *error)
{
    struct doc *head = owned_head(engine, caller, id, "pause", error);
    struct job *job = head ? job_find(engine, id) : NULL;
    if (job && !job->stopping) {
        job_pause(job);
    }
    doc_free(head);
    return head != NULL;
}

/* Builds from two toolchains differ by more than many a commit does. */
static bool check_toolchain(const struct doc *spec, const struct doc *local, struct error *error)
{
    DOC_EACH_MEMBER (lane, doc_get(spec, "lanes")) {
        const char *now = doc_text(local, "toolchain");
        if (now && !doc_text_is(lane.value, "toolchain", now)) {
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
    static const char *const ENDING[] = {"paused", "ended", "verdict", "culprits"};
    int64_t id = doc_integer(head, "job", 0);
    const struct doc *local = engine->local ? doc_get(request, "local") : NULL;
    struct doc *spec = store_spec(engine->store, id);
    bool ok = check_toolchain(spec, local, error) &&
              limits_admit(engine, doc_text(head, "team"), doc_get(head, "pools"), error);
    doc_free(spec);
    if (!ok) {
        return false;
    }
    if (doc_text_is(head, "status", "failed")) {
        store_withdraw_facts(engine->store, id, true);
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

bool admission_resume(struct engine *engine, const struct member *caller, const struct doc *request,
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
    }
    doc_free(head);
    return ok;
}
