#include "coordinator/engine/request.h"

#include <string.h>

#include "common/blobs.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/binding.h"
#include "coordinator/engine/prepare.h"
#include "coordinator/engine/quota.h"
#include "coordinator/scheduler/advice.h"

enum {
    SEED_DIGITS = 13, /* Few enough for a JSON number. */
    LISTED_CHOICES = 12
};

struct doc *request_projects(const struct engine *engine)
{
    return doc_sorted_keys(doc_get(engine->settings, "projects"));
}

static struct doc *list_pools(const struct engine *engine, bool only_measuring)
{
    struct doc *pools = doc_new_map();
    DOC_EACH_MEMBER (pool, doc_get(engine->settings, "pools")) {
        if (!only_measuring || doc_get(pool.value, "slurm")) {
            doc_set_flag(pools, pool.key, true);
        }
    }
    TABLE_EACH (entry, &engine->agents) {
        const struct member *member = &((struct agent *)entry->value)->member;
        if ((member->benches || !only_measuring) && !doc_get(pools, member->pool)) {
            doc_set_flag(pools, member->pool, true);
        }
    }
    struct doc *names = doc_sorted_keys(pools);
    doc_free(pools);
    return names;
}

struct doc *request_pools(const struct engine *engine)
{
    return list_pools(engine, false);
}

/* The name that was given if it is among the choices, or else the only choice. */
static const char *choose(const char *what, const char *name, const struct doc *choices,
                          struct error *error)
{
    if (name ? doc_has_text(choices, name) : doc_count(choices) == 1) {
        return name ? name : doc_as_text(doc_at(choices, 0));
    }
    struct buffer listed = {0};
    for (size_t at = 0; at < doc_count(choices) && at < LISTED_CHOICES; at++) {
        buffer_format(&listed, "%s%s", at ? ", " : "", doc_as_text(doc_at(choices, at)));
    }
    if (doc_count(choices) == 0) {
        error_fill(error, ERROR_INPUT, "the lab has no %s yet; its admin can %s", what,
                   text_equal(what, "pool")
                       ? "make one with `culprit lab enroll DIR agent`"
                       : "add a recipe as projects/NAME.yaml, and send it SIGHUP");
    } else if (name && doc_suggest(choices, name)) {
        error_fill(error, ERROR_INPUT, "the lab has no %s '%.80s'; did you mean %s?", what, name,
                   doc_suggest(choices, name));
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

static bool check_blobs(const struct engine *engine, const struct doc *request, struct error *error)
{
    static const char *const BLOBS[] = {"with", "pack"};
    for (size_t at = 0; at < COUNT_OF(BLOBS); at++) {
        if (doc_get(request, BLOBS[at]) &&
            blobs_size(engine->blobs, doc_text(request, BLOBS[at])) < 0) {
            return error_set(error, ERROR_INPUT, "the request's `%s` has not been uploaded",
                             BLOBS[at]);
        }
    }
    return true;
}

static bool add_project(const struct engine *engine, struct doc *spec, struct error *error)
{
    struct doc *request = doc_get(spec, "request");
    struct doc *projects = request_projects(engine);
    const char *name = choose("project", doc_text(request, "project"), projects, error);
    if (name) {
        doc_set(spec, "project", doc_get(doc_get(engine->settings, "projects"), name));
    }
    if (name && !doc_text(request, "project")) {
        doc_set_text(request, "project", name);
    }
    bool ok = name != NULL;
    doc_free(projects);
    return ok;
}

static bool add_default_pool(const struct engine *engine, const char *team, struct doc *pools,
                             struct error *error)
{
    const struct doc *allowed = doc_get(doc_get(doc_get(engine->settings, "teams"), team), "pools");
    struct doc *choices = doc_count(allowed) ? doc_share(allowed) : list_pools(engine, true);
    const char *name = engine->local ? ENGINE_LOCAL_POOL : choose("pool", NULL, choices, error);
    if (name) {
        doc_add_text(pools, name);
    }
    doc_free(choices);
    return doc_count(pools) > 0;
}

static bool add_pools(const struct engine *engine, const char *team, struct doc *spec,
                      struct error *error)
{
    struct doc *pools = doc_set_list(spec, "pools");
    struct doc *known = request_pools(engine);
    bool ok = true;
    DOC_EACH (pool, doc_get(doc_get(spec, "request"), "pools")) {
        ok = ok && (engine->local || choose("pool", doc_as_text(pool), known, error));
        if (!doc_has_text(pools, doc_as_text(pool))) {
            doc_add(pools, pool);
        }
    }
    doc_free(known);
    return ok && (doc_count(pools) > 0 || add_default_pool(engine, team, pools, error));
}

static bool can_serve(const struct engine *engine, const char *pool, enum scheduler_kind kind,
                      struct error *error)
{
    return doc_get(doc_get(doc_get(engine->settings, "pools"), pool), "slurm") ||
           advice_can_serve(engine->scheduler, &(struct scheduler_task){.kind = kind, .pool = pool},
                            error);
}

static bool check_pool(struct engine *engine, const char *team, const struct doc *spec,
                       const char *pool, bool patient, struct error *error)
{
    struct doc *recipe = prepare_recipe(spec, binding_likely_os(engine, pool), pool, error);
    const char *build_pool = doc_text_or(recipe, "build_pool", pool);
    bool ok = recipe && (engine->local || patient ||
                         (can_serve(engine, pool, SCHEDULER_MEASURE, error) &&
                          can_serve(engine, build_pool, SCHEDULER_BUILD, error)));
    /* A project's build pool is the admin's choice; one that the user names is the user's. */
    const struct doc *request = doc_get(spec, "request");
    struct doc *used = doc_new_list();
    doc_add_text(used, pool);
    if (doc_get(request, "recipe") || doc_get(doc_get(request, "overrides"), "build_pool")) {
        doc_add_text(used, build_pool);
    }
    ok = ok && quota_admit(engine, team, used, error);
    doc_free(used);
    doc_free(recipe);
    return ok;
}

struct doc *request_to_spec(struct engine *engine, const char *team, const struct doc *request,
                            bool patient, struct error *error)
{
    if (!request_check(request, error) || !check_blobs(engine, request, error) ||
        !secrets_check_unmasked(doc_get(request, "overrides"), error)) {
        return NULL;
    }
    struct doc *spec = doc_new_map();
    doc_set_take(spec, "request", doc_copy_shallow(request));
    doc_remove(doc_get(spec, "request"), "local");
    struct hash seed = hash_random();
    seed.hex[SEED_DIGITS] = '\0';
    doc_set_integer(spec, "seed", strtoll(seed.hex, NULL, 16));

    bool ok =
        (engine->local || add_project(engine, spec, error)) && add_pools(engine, team, spec, error);
    DOC_EACH (pool, doc_get(spec, "pools")) {
        ok = ok && check_pool(engine, team, spec, doc_as_text(pool), patient, error);
    }
    if (!ok) {
        doc_free(spec);
        return NULL;
    }
    return spec;
}
