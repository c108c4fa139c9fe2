/* What users ask about jobs. */
#include "coordinator/server/rpc/handlers.h"
#include <string.h>

#include "common/memory.h"
#include "common/version.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/control.h"
#include "coordinator/engine/lifecycle.h"
#include "coordinator/engine/stages.h"
#include "coordinator/engine/submit.h"
#include "coordinator/engine/view.h"
#include "coordinator/model/request.h"
#include "coordinator/server/hooks/dispatch.h"
#include "coordinator/server/rpc/service.h"
#include "coordinator/server/rpc/watches.h"
#include "coordinator/store/culprits.h"
#include "coordinator/store/evidence.h"

static int64_t job_of(const struct call *call)
{
    return doc_integer(call->body, "job", 0);
}

static void answer_with_job(struct call *call, int64_t job, const struct error *error)
{
    struct doc *answer = job ? doc_new_map() : NULL;
    if (answer) {
        doc_set_integer(answer, "job", job);
    }
    call_conclude(call, answer, error);
}

void serve_about(struct call *call)
{
    agents_reread_keys(call->engine);
    struct doc *about = doc_new_map();
    doc_set_text(about, "version", CULPRIT_VERSION);
    doc_set_text(about, "user", call->caller.name);
    doc_set_text(about, "team", call->caller.team);
    doc_set_flag(about, "admin", call->caller.admin);
    doc_set_flag(about, "own_code", submit_may_bring_code(call->engine, &call->caller));
    doc_set_take(about, "projects", submit_projects(call->engine));
    doc_set_take(about, "pools", submit_pools(call->engine));
    call_answer(call, about);
}

static void submit(struct call *call)
{
    struct error error;
    int64_t job = submit_job(call->engine, &call->caller, call->body, false, &error);
    answer_with_job(call, job, &error);
}

/* A check of a form's revisions. Its call waits among the watches, under minus its address. */
struct pending_check {
    struct watches *watches;
};

/* Only the user's own mistakes are refused. Other trouble is the job's to report or to wait out. */
static void submit_unless_mistaken(void *context, struct doc *answer, const struct error *error)
{
    struct pending_check *check = context;
    struct call *call = watches_take(check->watches, -(intptr_t)check);
    free(check);
    doc_free(answer);
    if (call && engine_has_halted(call->engine)) {
        call_defer(call);
    } else if (call && error && error->kind == ERROR_INPUT) {
        call_fail(call, error);
    } else if (call) {
        submit(call);
    }
}

void serve_submit(struct call *call)
{
    bool wanted = doc_flag(call->body, "check_revisions");
    struct doc *request = doc_copy_shallow(call->body);
    doc_remove(request, "check_revisions");
    doc_free(call->body);
    call->body = request;

    /* Nothing is fetched for commands or commits that admission would refuse. */
    struct request asked = request_decode(request);
    bool checks = wanted && (!(request_brings_code(&asked) || asked.pull) ||
                             submit_may_bring_code(call->engine, &call->caller));
    struct error error;
    struct doc *spec =
        checks ? submit_make_spec(call->engine, call->caller.team, call->body, false, &error)
               : NULL;
    if (!spec) {
        submit(call);
        return;
    }
    /* A first fetch can take an hour. When the watch runs out, the job starts unchecked. */
    struct pending_check *check = memory_new(sizeof *check);
    check->watches = call->service->watches;
    watches_add(check->watches, call, -(intptr_t)check, submit);
    pinning_check_revisions(call->engine, spec, (struct callback){submit_unless_mistaken, check});
    doc_free(spec);
}

void serve_alert(struct call *call)
{
    struct error error;
    const char *text = doc_text_or(call->body, "text", "");
    struct doc *alert = alert_parse(text, strlen(text), &error);
    if (!alert) {
        call_refuse(call, ERROR_INPUT, "%s", error.message);
        return;
    }
    struct dispatch dispatch = {
        .hints = {.project = doc_text(call->body, "project"), .pool = doc_text(call->body, "pool")},
        .caller = &call->caller,
        .options = doc_get(call->body, "options"),
        .dry_run = doc_flag(call->body, "dry_run"),
    };
    call_answer(call, dispatch_alert(call->engine, alert, &dispatch));
    doc_free(alert);
}

static void answer_view(struct call *call)
{
    struct error error;
    struct doc *view = view_job(call->engine, job_of(call), &error);
    call_conclude(call, view, &error);
}

void serve_job(struct call *call)
{
    struct error error;
    struct doc *head =
        doc_get(call->body, "after") ? view_head(call->engine, job_of(call), &error) : NULL;
    bool unchanged = head && !doc_get(head, "ended") &&
                     doc_integer(head, "revision", 0) == doc_integer(call->body, "after", -1);
    doc_free(head);
    if (unchanged) {
        watches_add(call->service->watches, call, job_of(call), answer_view);
    } else {
        answer_view(call);
    }
}

void serve_jobs(struct call *call)
{
    call_answer(call, view_jobs(call->engine, call->body));
}

void serve_culprits(struct call *call)
{
    call_answer(call, store_list_culprits(call->engine->store, call->body));
}

void serve_logs(struct call *call)
{
    struct error error;
    struct doc *head = view_head(call->engine, job_of(call), &error);
    struct doc *page =
        head ? store_logs(call->engine->store, job_of(call), doc_text(call->body, "commit"),
                          doc_integer(call->body, "after", 0))
             : NULL;
    doc_free(head);
    call_conclude(call, page, &error);
}

void serve_launches(struct call *call)
{
    struct error error;
    struct doc *page =
        view_launches(call->engine, job_of(call), doc_integer(call->body, "after", 0), &error);
    call_conclude(call, page, &error);
}

static void answer_once_stopped(struct call *call)
{
    const struct job *job = job_find(call->engine, job_of(call));
    if (job && job->stopping) {
        watches_add(call->service->watches, call, job->id, answer_once_stopped);
    } else {
        call_answer(call, NULL);
    }
}

void serve_cancel(struct call *call)
{
    struct error error;
    if (control_cancel(call->engine, &call->caller, job_of(call), &error)) {
        answer_once_stopped(call);
    } else {
        call_fail(call, &error);
    }
}

void serve_pause(struct call *call)
{
    struct error error;
    if (control_pause(call->engine, &call->caller, job_of(call), &error)) {
        answer_once_stopped(call);
    } else {
        call_fail(call, &error);
    }
}

void serve_resume(struct call *call)
{
    struct error error;
    bool ok = control_resume(call->engine, &call->caller, call->body, &error);
    answer_with_job(call, ok ? job_of(call) : 0, &error);
}

void serve_explain(struct call *call)
{
    struct error error;
    bool ok = control_explain(call->engine, &call->caller, call->body, &error);
    answer_with_job(call, ok ? job_of(call) : 0, &error);
}

void serve_profiles(struct call *call)
{
    struct error error;
    struct doc *profiles = view_profiles(call->engine, job_of(call), &error);
    call_conclude(call, profiles, &error);
}
