#include "coordinator/engine/submit.h"

#include <inttypes.h>
#include <string.h>

#include "common/blobs.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/lifecycle.h"
#include "coordinator/engine/masking.h"
#include "coordinator/engine/stages.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/store/jobs.h"

enum {
    SEED_DIGITS = 13, /* Few enough for a JSON number. */
    LISTED_CHOICES = 12
};

/* Rights and limits */

bool submit_may_bring_code(const struct engine *engine, const struct member *caller)
{
    return engine->policy.trusts_users ||
           (caller->kind == MEMBER_USER &&
            doc_as_flag(engine_team_setting(engine, caller->team, "own_code")));
}

static bool check_pool_is_allowed(const struct engine *engine, const char *team, const char *pool,
                                  struct error *error)
{
    const struct doc *allowed = engine_team_setting(engine, team, "pools");
    return !pool || !allowed || doc_has_text(allowed, pool) ||
           error_set(error, ERROR_DENIED,
                     "team %s may not use pool %s: it is not among the team's `pools` in lab.yaml",
                     team, pool);
}

bool submit_check_quota(const struct engine *engine, const char *team, const char *pool,
                        struct error *error)
{
    int64_t most =
        doc_as_integer(engine_team_setting(engine, team, "max_jobs"), SUBMIT_DEFAULT_MAX_JOBS);
    int64_t count = 0;
    if ((int64_t)engine->jobs.count >= most) {
        TABLE_EACH (entry, &engine->jobs) {
            count += text_equal(((struct job *)entry->value)->record.team, team);
        }
    }
    return check_pool_is_allowed(engine, team, pool, error) &&
           (count < most || error_set(error, ERROR_DENIED,
                                      "team %s has reached its `max_jobs` of %" PRId64
                                      "; wait for one of its jobs to end, or cancel one",
                                      team, most));
}

/* Projects and pools */

struct doc *submit_projects(const struct engine *engine)
{
    return doc_sorted_keys(doc_get(engine->settings, "projects"));
}

static struct doc *list_pools(const struct engine *engine, bool only_measuring)
{
    struct doc *pools = doc_new_map();
    DOC_EACH_MEMBER (pool, doc_get(engine->settings, "pools")) {
        codec_set_flag(pools, pool.key,
                       !only_measuring || engine_pool_setting(engine, pool.key, "slurm"));
    }
    TABLE_EACH (entry, &engine->agents) {
        const struct member *member = &((struct agent *)entry->value)->member;
        codec_set_flag(pools, member->pool, member->benches || !only_measuring);
    }
    struct doc *names = doc_sorted_keys(pools);
    doc_free(pools);
    return names;
}

struct doc *submit_pools(const struct engine *engine)
{
    return list_pools(engine, false);
}

struct doc *submit_default_pools(const struct engine *engine, const char *team)
{
    const struct doc *allowed = engine_team_setting(engine, team, "pools");
    return doc_count(allowed) > 0 ? doc_share(allowed) : list_pools(engine, true);
}

/* The name that was given if it is among the choices, or else the only choice. */
static const char *choose(const char *what, const char *name, const struct doc *choices,
                          struct error *error)
{
    size_t count = doc_count(choices);
    if (name ? doc_has_text(choices, name) : count == 1) {
        return name ? name : doc_as_text(doc_at(choices, 0));
    }
    struct buffer listed = {0};
    for (size_t at = 0; at < count && at < LISTED_CHOICES; at++) {
        buffer_format(&listed, "%s%s", at ? ", " : "", doc_as_text(doc_at(choices, at)));
    }
    const char *meant = name ? doc_suggest(choices, name) : NULL;
    if (count == 0) {
        error_fill(error, ERROR_INPUT, "the lab has no %s yet; its admin can %s", what,
                   text_equal(what, "pool")
                       ? "make one with `culprit lab enroll DIR agent`"
                       : "add a recipe as projects/NAME.yaml, and send it SIGHUP");
    } else if (meant) {
        error_fill(error, ERROR_INPUT, "the lab has no %s '%.80s'; did you mean %s?", what, name,
                   meant);
    } else if (name) {
        error_fill(error, ERROR_INPUT, "the lab has no %s '%.80s'; it has %s", what, name,
                   buffer_text(&listed));
    } else {
        error_fill(error, ERROR_INPUT, "say which %s with --%s; the lab has %s", what, what,
                   buffer_text(&listed));
    }
    buffer_clear(&listed);
    return NULL;
}

char *submit_choose_project(const struct engine *engine, const char *name, struct error *error)
{
    struct doc *projects = submit_projects(engine);
    char *chosen = text_copy(choose("project", name, projects, error));
    doc_free(projects);
    return chosen;
}

static bool choose_pools(const struct engine *engine, const char *team, const struct doc *asked,
                         struct doc *pools, struct error *error)
{
    size_t count = doc_count(asked);
    struct doc *choices = count == 0 ? submit_default_pools(engine, team) : submit_pools(engine);
    bool ok = true;
    /* If none was asked for, one turn finds the default. */
    for (size_t at = 0; ok && (at < count || at == 0); at++) {
        const char *name = doc_as_text(doc_at(asked, at));
        name = engine->policy.has_projects ? choose("pool", name, choices, error)
               : name                      ? name
                                           : ENGINE_LOCAL_POOL;
        ok = name != NULL;
        if (ok && !doc_has_text(pools, name)) {
            doc_add_text(pools, name);
        }
    }
    doc_free(choices);
    return ok;
}

static bool can_serve(const struct engine *engine, const char *pool, enum scheduler_kind kind,
                      struct error *error)
{
    return engine_pool_setting(engine, pool, "slurm") ||
           advice_can_serve(engine->scheduler, &(struct scheduler_task){.kind = kind, .pool = pool},
                            error);
}

static bool check_pool(struct engine *engine, const char *team, const struct job_spec *spec,
                       const char *pool, bool automatic, struct error *error)
{
    struct doc *recipe = pinning_recipe(spec, agents_likely_os(engine, pool), pool, error);
    const char *build_pool = doc_text_or(recipe, "build_pool", pool);
    /* A project's build pool is the admin's choice; one that the user names is the user's. */
    bool own_build_pool = spec->request.recipe || doc_get(spec->request.overrides, "build_pool");
    bool ok = recipe &&
              (!engine->policy.enrolls_agents || automatic ||
               (can_serve(engine, pool, SCHEDULER_MEASURE, error) &&
                can_serve(engine, build_pool, SCHEDULER_BUILD, error))) &&
              check_pool_is_allowed(engine, team, pool, error) &&
              submit_check_quota(engine, team, own_build_pool ? build_pool : NULL, error);
    doc_free(recipe);
    return ok;
}

/* The job */

static bool check_uploaded(const struct engine *engine, const char *blob, const char *key,
                           struct error *error)
{
    return !blob || blobs_size(engine->blobs, blob) >= 0 ||
           error_set(error, ERROR_INPUT, "the request's `%s` has not been uploaded", key);
}

struct doc *submit_make_spec(struct engine *engine, const char *team, const struct doc *request,
                             bool automatic, struct error *error)
{
    struct request asked = request_decode(request);
    if (!request_check(request, error) || !check_uploaded(engine, asked.with, "with", error) ||
        !check_uploaded(engine, asked.pack, "pack", error) ||
        !secrets_check_unmasked(asked.overrides, error)) {
        return NULL;
    }
    struct doc *kept = doc_copy_shallow(request);
    doc_remove(kept, "local");
    struct doc *project = NULL;
    bool ok = true;
    if (engine->policy.has_projects) {
        char *name = submit_choose_project(engine, asked.project, error);
        ok = name != NULL;
        codec_set_text(kept, "project", name);
        project = doc_copy(doc_get(doc_get(engine->settings, "projects"), name));
        free(name);
    }
    if (project && asked.pull) {
        ok = masking_disarm_recipe(engine, project, asked.compare, error);
    }
    struct doc *pools = doc_new_list();
    ok = ok && choose_pools(engine, team, asked.pools, pools, error);
    struct hash seed = hash_random();
    seed.hex[SEED_DIGITS] = '\0';
    struct doc *stored = job_spec_draft(kept, project, pools, strtoll(seed.hex, NULL, 16));
    doc_free(pools);
    doc_free(project);
    doc_free(kept);
    struct job_spec spec = job_spec_decode(stored);
    for (size_t at = 0; ok && at < spec.pool_count; at++) {
        ok = check_pool(engine, team, &spec, spec.pools[at].pool, automatic, error);
    }
    job_spec_clear(&spec);
    if (!ok) {
        doc_free(stored);
        return NULL;
    }
    return stored;
}

static int64_t create(struct engine *engine, const struct member *caller, struct doc *stored,
                      const struct doc *local, const char *request_key, bool automatic)
{
    struct store *store = engine->store;
    struct secrets secrets = masking_of_job(engine, stored, local);
    secrets_mask_command(&secrets, doc_get(stored, "request"));
    secrets_clear(&secrets);
    int64_t id = store_add_job(store, request_key);
    job_spec_number(stored, id, engine_now_ms(engine));

    struct job_spec spec = job_spec_decode(stored);
    const struct request *request = &spec.request;
    struct job_record record = job_record_new(&spec, caller->team, caller->name, automatic);
    store_save_head(store, job_record_encode(&record));
    store_save_spec(store, id, stored);
    store_add_term(store, id, "blob", request->with);
    store_add_term(store, id, "blob", request->pack);
    DOC_EACH (name, request->options.benchmarks) {
        store_add_term(store, id, "benchmark", doc_as_text(name));
    }
    log_info("job-submitted", "job=%" PRId64 " kind=%s team=%s user=%s project=%s", id,
             JOB_KIND_NAMES[request->kind], caller->team, caller->name,
             request->project ? request->project : "-");
    job_record_clear(&record);
    job_spec_clear(&spec);

    struct job *job = lifecycle_load(engine, id, local);
    if (job) {
        job_touch(job, true);
    }
    return id;
}

static bool ended_unanswered(struct engine *engine, int64_t id)
{
    struct job_record record = job_record_take(store_head(engine->store, id));
    bool unanswered =
        record.stored && (record.status == JOB_FAILED || record.status == JOB_CANCELLED);
    job_record_clear(&record);
    return unanswered;
}

int64_t submit_job(struct engine *engine, const struct member *caller, const struct doc *request,
                   bool automatic, struct error *error)
{
    struct request asked = request_decode(request);
    struct hash digest = asked.id ? hash_bytes(asked.id, strlen(asked.id)) : hash_random();
    char *request_key = text_format("%s %s", caller->name, digest.hex);
    int64_t id = store_job_with_key(engine->store, request_key);
    /* Each new try has a key of its own, by which a repeat of the request finds it. */
    while (id && asked.rerun && ended_unanswered(engine, id)) {
        free(request_key);
        request_key = text_format("%s %s after %" PRId64, caller->name, digest.hex, id);
        id = store_job_with_key(engine->store, request_key);
    }
    /* A caller without a key is the lab itself, which has checked who asked on the forge. */
    bool brings_code = request_brings_code(&asked) || (asked.pull && *caller->key.hex);
    if (id == 0 && brings_code && !submit_may_bring_code(engine, caller)) {
        error_fill(error, ERROR_DENIED,
                   "team %s may not send commands, files, environment or unpushed commits; name "
                   "a --project and pushed revisions, or ask the lab's admin for `own_code: true`",
                   caller->team);
    } else if (id == 0) {
        agents_reread_keys(engine);
        struct doc *spec = submit_make_spec(engine, caller->team, request, automatic, error);
        if (spec) {
            id = create(engine, caller, spec, asked.local, request_key, automatic);
            /* Only a store that has failed gives no number, and then no answer goes out. */
            error_fill(error, ERROR_UNREACHABLE, "the job could not be stored");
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
