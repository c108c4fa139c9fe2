#include "coordinator/engine/admission.h"

#include <inttypes.h>
#include <string.h>

#include "common/hash.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/job.h"
#include "coordinator/engine/masking.h"
#include "coordinator/engine/request.h"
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

/* A head is written at every change and listed by the thousand, so it must stay small. */
static void note_alert(struct doc *note, const struct doc *alert)
{
    static const char *const KEYS[] = {"url", "title"};
    for (size_t at = 0; at < COUNT_OF(KEYS); at++) {
        if (doc_text(alert, KEYS[at])) {
            doc_set_format(note, KEYS[at], "%.*s", REQUEST_MAX_NAME_BYTES,
                           doc_text(alert, KEYS[at]));
        }
    }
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
        note_alert(doc_set_map(head, "alert"), doc_get(request, "alert"));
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
                      const struct doc *local, const char *request_key, bool automatic)
{
    struct doc *request = doc_get(spec, "request");
    struct secrets secrets = masking_of_job(engine, spec, local);
    secrets_mask_command(&secrets, request);
    secrets_clear(&secrets);
    int64_t id = store_add_job(engine->store, request_key);
    doc_set_integer(spec, "job", id);
    doc_set_integer(spec, "began_ms", engine_now_ms(engine));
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

static bool ended_unanswered(struct engine *engine, int64_t id)
{
    struct doc *head = store_head(engine->store, id);
    bool unanswered =
        doc_text_is(head, "status", "failed") || doc_text_is(head, "status", "cancelled");
    doc_free(head);
    return unanswered;
}

int64_t admission_submit(struct engine *engine, const struct member *caller,
                         const struct doc *request, bool automatic, struct error *error)
{
    const char *name = doc_text(request, "id");
    struct hash digest = name ? hash_bytes(name, strlen(name)) : hash_random();
    char *request_key = text_format("%s %s", caller->name, digest.hex);
    int64_t id = store_job_with_key(engine->store, request_key);
    /* Each new try has a key of its own, by which a repeat of the request finds it. */
    while (id && doc_flag(request, "rerun") && ended_unanswered(engine, id)) {
        free(request_key);
        request_key = text_format("%s %s after %" PRId64, caller->name, digest.hex, id);
        id = store_job_with_key(engine->store, request_key);
    }
    if (id == 0 && check_rights(engine, caller, request, error)) {
        agents_reread_keys(engine);
        struct doc *spec = request_to_spec(engine, caller->team, request, automatic, error);
        if (spec) {
            id = create(engine, caller, spec, doc_get(request, "local"), request_key, automatic);
            /* Only a store that has failed gives no number, and then no answer goes out. */
            error_fill(error, ERROR_UNREACHABLE, "the job could not be stored");
            start(engine, id, doc_get(request, "local"));
        } else {
            /* It may quote a project's recipe, and an alert's refusal is posted in public. */
            char *message = secrets_mask(&engine->secrets, error->message, SECRETS_MESSAGE);
            error_fill(error, error->kind, "%s", message);
            free(message);
        }
        doc_free(spec);
    }
    free(request_key);
    return id;
}
