#include "coordinator/service/agent_requests.h"

#include <inttypes.h>
#include <string.h>

#include "common/blobs.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/leases.h"
#include "coordinator/engine/outcomes.h"
#include "coordinator/history/pack.h"
#include "coordinator/service/errand.h"

enum {
    LIVE_LOG_BYTES = 4 << 10
};

static struct task *leased_task(struct call *call)
{
    struct error error;
    struct task *task = leases_renew(call->engine, call->caller.name, call->body, &error);
    if (!task) {
        call_fail(call, &error);
    }
    return task;
}

void serve_next(struct call *call)
{
    struct agent *agent = agents_find(call->engine, call->caller.name);
    if (agent) {
        agents_ask(call->engine, agent, call->body, call_waiter(call));
    } else {
        call_defer(call);
    }
}

void serve_renew(struct call *call)
{
    struct task *task = leased_task(call);
    if (!task) {
        return;
    }
    const char *log = doc_text_or(call->body, "log", "");
    size_t size = strlen(log);
    log += size > LIVE_LOG_BYTES ? size - LIVE_LOG_BYTES : 0;
    if (*log && !text_equal(log, task->log)) {
        free(task->log);
        task->log = text_copy(log);
        job_touch(task->job, false);
    }
    call_answer(call, NULL);
}

void serve_done(struct call *call)
{
    outcomes_report(call->engine, call->caller.name, call->body, &call->data, call_waiter(call));
}

void serve_leave(struct call *call)
{
    struct agent *agent = agents_find(call->engine, call->caller.name);
    if (agent && (!*agent->session || doc_text_is(call->body, "session", agent->session))) {
        agents_note_gone(call->engine, agent);
    }
    call_answer(call, NULL);
}

static struct doc *pack_source(const struct doc *order, struct error *error)
{
    const char *blobs = doc_text(order, "blobs");
    char *draft = blobs_draft(blobs, NULL, error);
    struct doc *submodules = NULL;
    struct doc *answer = NULL;
    struct hash pack;
    struct history_origin origin = {doc_text(order, "mirrors"), doc_text(order, "repository"),
                                    doc_get(order, "submodule_urls")};
    if (draft &&
        history_write_pack(origin, doc_text(order, "commit"), doc_get(order, "have"), draft,
                           &submodules, error) &&
        blobs_adopt(blobs, draft, NULL, &pack, error)) {
        answer = doc_new_map();
        doc_set_text(answer, "pack", pack.hex);
        doc_set(answer, "submodules", submodules);
    } else if (draft) {
        files_remove(draft, &(struct error){0});
    }
    doc_free(submodules);
    free(draft);
    return answer;
}

static void finish_source(struct call *call, const struct doc *answer, const struct error *error)
{
    struct task *task = leased_task(call);
    if (task && answer) {
        const char *pack = doc_text(answer, "pack");
        call->engine->cache.new_bytes += blobs_size(call->engine->blobs, pack);
        task_allow_blob(task, pack);
        task_save_lease(task);
        call_answer(call, doc_share(answer));
    } else if (task && error->kind == ERROR_INPUT) {
        outcomes_lack_source(task, doc_flag(call->body, "harness"), error->message);
        call_refuse(call, ERROR_STALE, "%s", error->message);
    } else if (task && call->engine->local) {
        call_fail(call, error);
    } else if (task) {
        /* The trouble is here, so it must not count against the agent. */
        log_error("source-failed", "job=%" PRId64 " %s", task->job->id, error->message);
        call_defer(call);
    }
}

void serve_source(struct call *call)
{
    const struct task *task = leased_task(call);
    if (!task) {
        return;
    }
    bool of_harness = doc_flag(call->body, "harness");
    const struct doc *harness = doc_get(doc_get(task->job->spec, "pins"), "harness");
    if (of_harness ? !harness : !task_builds(task)) {
        call_refuse(call, ERROR_DENIED, "this task has no such source");
        return;
    }
    struct doc *order = doc_new_map();
    doc_set_text(order, "blobs", call->engine->blobs);
    doc_set_text(order, "mirrors", call->engine->mirrors);
    doc_set_text(order, "repository",
                 of_harness ? doc_text(harness, "repository") : job_repository(task->job));
    doc_set(order, "commit", doc_get(of_harness ? harness : task->wish, "commit"));
    doc_set(order, "submodule_urls",
            doc_get(job_recipe(task->job, doc_text(task->wish, "pool")), "submodule_urls"));
    doc_set(order, "have", doc_get(call->body, "have"));
    struct hash name = hash_doc(order);
    if (errand_join(call, name.hex)) {
        doc_free(order);
    } else {
        errand_start(call, name.hex, (struct errand_steps){pack_source, finish_source}, order);
    }
}
