/* What agents ask: for tasks, for their sources, and that their results count. */
#include "coordinator/server/rpc/handlers.h"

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
#include "coordinator/server/rpc/single_flight.h"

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
        agents_ask(call->engine, agent, call->body, call_callback(call));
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
    outcomes_note_log(task, doc_text_or(call->body, "log", ""), doc_text(call->body, "step"));
    call_answer(call, NULL);
}

void serve_done(struct call *call)
{
    outcomes_report(call->engine, call->caller.name, call->body, &call->data, call_callback(call));
}

void serve_leave(struct call *call)
{
    struct agent *agent = agents_find(call->engine, call->caller.name);
    if (agent && (!*agent->session || doc_text_is(call->body, "session", agent->session))) {
        agents_note_gone(call->engine, agent);
    }
    call_answer(call, NULL);
}

/* Makes a draft a blob if it was written, and names that in the answer. Frees the draft's path. */
static bool adopt_draft(const struct doc *input, char *draft, bool written, struct doc *answer,
                        const char *key, struct error *error)
{
    struct hash blob;
    bool ok = written && blobs_adopt(doc_text(input, "blobs"), draft, NULL, &blob, error);
    if (ok) {
        doc_set_text(answer, key, blob.hex);
    } else if (draft) {
        files_remove(draft, &(struct error){0});
    }
    free(draft);
    return ok;
}

/* An agent that sends no marks knows nothing of LFS, and would build with the pointers. */
static bool check_agent_suffices(struct history_origin origin, const char *commit,
                                 struct error *error)
{
    char *path = NULL;
    bool ok = history_find_lfs(origin, commit, &path, error) &&
              (!path || error_set(error, ERROR_INPUT,
                                  "%.200s is in Git LFS, which this agent is too old to check out; "
                                  "upgrade it, or, if the benchmark needs no LFS file, add "
                                  "--env " PACK_SKIP_LFS "=1",
                                  path));
    free(path);
    return ok;
}

static struct doc *pack_source(const struct doc *input, struct error *error)
{
    const char *blobs = doc_text(input, "blobs");
    const char *commit = doc_text(input, "commit");
    struct history_origin origin =
        history_origin_of(doc_text(input, "mirrors"), doc_text(input, "repository"), input);
    bool with_lfs = doc_flag(input, "with_lfs");
    struct doc *answer = doc_new_map();
    char *draft = blobs_draft(blobs, NULL, error);
    bool ok = draft != NULL;
    if (doc_get(input, "lfs")) {
        ok = ok && history_write_lfs(origin, commit, doc_get(input, "lfs"), draft, error);
        ok = adopt_draft(input, draft, ok, answer, "lfs", error);
    } else {
        struct doc *submodules = NULL;
        ok = ok &&
             history_write_pack(origin, commit, doc_get(input, "have"), draft, &submodules, error);
        ok = adopt_draft(input, draft, ok, answer, "pack", error);
        doc_set_take(answer, "submodules", submodules);
        if (ok && doc_get(input, "marks")) {
            draft = blobs_draft(blobs, NULL, error);
            ok = draft && history_write_ancestry(origin, commit, doc_get(input, "marks"), with_lfs,
                                                 draft, doc_set_map(answer, "marks"), error);
            ok = adopt_draft(input, draft, ok, answer, "history", error);
        } else if (ok && with_lfs) {
            ok = check_agent_suffices(origin, commit, error);
        }
    }
    if (!ok) {
        doc_free(answer);
    }
    return ok ? answer : NULL;
}

static void finish_source(struct call *call, const struct doc *answer, const struct error *error)
{
    static const char *const BLOBS[] = {"pack", "history", "lfs"};
    struct task *task = leased_task(call);
    if (task && answer) {
        for (size_t i = 0; i < COUNT_OF(BLOBS); i++) {
            const char *blob = doc_text(answer, BLOBS[i]);
            if (blob) {
                call->engine->cache.new_bytes += blobs_size(call->engine->blobs, blob);
                task_allow_blob(task, blob);
            }
        }
        task_save_lease(task);
        call_answer(call, doc_share(answer));
    } else if (task && error->kind == ERROR_INPUT) {
        outcomes_lack_source(task, doc_flag(call->body, "harness"), error->message);
        call_refuse(call, ERROR_STALE, "%s", error->message);
    } else if (task && !call->engine->policy.waits_out_trouble) {
        call_fail(call, error);
    } else if (task) {
        /* The trouble is here, so it must not count against the agent. */
        log_error("source-failed", "job=%" PRId64 " %s", task->job->id, error->message);
        call_defer(call);
    }
}

/* With the words that Git LFS takes for true. */
static bool skips_lfs(const struct doc *recipe)
{
    static const char *const TRUE_WORDS[] = {"1", "true", "on", "yes", "t"};
    const char *value = doc_text_or(doc_get(recipe, "env"), PACK_SKIP_LFS, "");
    bool skips = false;
    for (size_t i = 0; i < COUNT_OF(TRUE_WORDS); i++) {
        skips |= strcasecmp(value, TRUE_WORDS[i]) == 0;
    }
    return skips;
}

void serve_source(struct call *call)
{
    const struct task *task = leased_task(call);
    if (!task) {
        return;
    }
    bool of_harness = doc_flag(call->body, "harness");
    const struct job_pins *pins = &task->job->spec.pins;
    if (of_harness ? !pins->harness_repository : task->spec->kind != TASK_BUILD) {
        call_refuse(call, ERROR_DENIED, "this task has no such source");
        return;
    }
    struct doc *input = doc_new_map();
    doc_set_text(input, "blobs", call->engine->blobs);
    doc_set_text(input, "mirrors", call->engine->mirrors);
    doc_set_text(input, "repository", of_harness ? pins->harness_repository : pins->repository);
    doc_set_text(input, "commit", of_harness ? pins->harness_commit : task->spec->build.commit);
    const struct doc *recipe = task_binding(task)->recipe;
    doc_set(input, "submodule_urls", doc_get(recipe, "submodule_urls"));
    doc_set(input, "repo", doc_get(of_harness ? doc_get(recipe, "harness") : recipe, "repo"));
    doc_set_flag(input, "with_lfs", !skips_lfs(recipe));
    doc_update_only(input, call->body, (const char *const[]){"have", "marks", "lfs", NULL});
    struct hash name = hash_doc(input);
    if (single_flight_join(call, name.hex)) {
        doc_free(input);
    } else {
        single_flight_start(call, name.hex,
                            (struct flight_steps){.run = pack_source, .finish = finish_source},
                            input);
    }
}
