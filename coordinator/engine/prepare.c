#include "coordinator/engine/prepare.h"

#include "common/blobs.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/binding.h"
#include "coordinator/engine/retry.h"
#include "coordinator/history/history.h"
#include "coordinator/history/workspace.h"
#include "coordinator/jobs/plan.h"
#include "coordinator/config/recipe/recipe.h"
#include "coordinator/store/jobs.h"

struct preparation {
    struct job *job;
    struct doc *spec;
    struct doc *input;
    char *mirrors;
    char *blobs;
    char *projects;

    struct doc *found; /* {pins, pinned_files}; NULL on failure. */
    struct error error;
};

static void take_key_from(struct doc *recipe, const struct doc *project, const char *key)
{
    doc_remove(recipe, key);
    doc_update_only(recipe, project, (const char *const[]){key, NULL});
}

static bool names_other(const struct doc *recipe, const struct doc *project)
{
    return doc_text(recipe, "repo") && !doc_text_is(project, "repo", doc_text(recipe, "repo"));
}

/* Even a team that may send its own code cannot make the coordinator fetch or read elsewhere. */
static bool confine_to_project(struct doc *recipe, const struct doc *project, struct error *error)
{
    static const char *const PROJECT_KEYS[] = {"repo", "refs", "submodule_urls", "commit_url"};
    if (names_other(recipe, project) ||
        names_other(doc_get(recipe, "harness"), doc_get(project, "harness"))) {
        return error_set(error, ERROR_DENIED,
                         "a lab fetches only the repositories that its projects name; leave out "
                         "`repo`, or ask the lab's admin to add a project");
    }
    for (size_t at = 0; at < COUNT_OF(PROJECT_KEYS); at++) {
        take_key_from(recipe, project, PROJECT_KEYS[at]);
    }
    return true;
}

struct doc *prepare_recipe(const struct doc *spec, const char *os, const char *pool,
                           struct error *error)
{
    const struct doc *request = doc_get(spec, "request");
    const struct doc *project = doc_get(spec, "project");
    const struct doc *own = doc_get(request, "recipe");
    struct doc *recipe =
        recipe_resolve(own ? own : project, doc_get(request, "overrides"), os, pool, error);
    if (!recipe || !project) {
        return recipe;
    }
    struct doc *allowed = recipe_flatten(project, NULL, os, pool, error);
    if (!allowed || !confine_to_project(recipe, allowed, error)) {
        doc_free(recipe);
        recipe = NULL;
    }
    doc_free(allowed);
    return recipe;
}

/* Gives {blob}, {error}, or an empty map where there is nothing to pin. */
static struct doc *pin_files(const struct preparation *preparation, const char *os,
                             const char *pool)
{
    struct error error;
    struct doc *pinned = doc_new_map();
    struct doc *flat =
        recipe_flatten(doc_get(preparation->spec, "project"), NULL, os, pool, &error);
    if (doc_count(doc_get(flat, "with")) > 0) {
        char *draft = blobs_draft(preparation->blobs, NULL, &error);
        struct hash blob;
        if (draft && recipe_pin_files(flat, preparation->projects, draft, &error) &&
            blobs_adopt(preparation->blobs, draft, NULL, &blob, &error)) {
            doc_set_text(pinned, "blob", blob.hex);
        } else {
            doc_set_text(pinned, "error", error.message);
        }
        if (draft) {
            files_remove(draft, &error);
        }
        free(draft);
    }
    doc_free(flat);
    return pinned;
}

/* A pool's OS is not known until one of its agents has connected, so this covers both. */
static void pin_project_files(const struct preparation *preparation, struct doc *by_pool)
{
    const struct doc *project = doc_get(preparation->spec, "project");
    DOC_EACH (pool, doc_get(preparation->spec, "pools")) {
        struct doc *by_os = doc_set_map(by_pool, doc_as_text(pool));
        doc_set_take(by_os, "linux", pin_files(preparation, "linux", doc_as_text(pool)));
        if (doc_get(project, "linux") || doc_get(project, "windows")) {
            doc_set_take(by_os, "windows", pin_files(preparation, "windows", doc_as_text(pool)));
        } else {
            doc_set(by_os, "windows", doc_get(by_os, "linux"));
        }
    }
}

static void prepare(void *context)
{
    struct preparation *preparation = context;
    struct doc *pins = plan_prepare(preparation->mirrors, preparation->input, &preparation->error);
    if (!pins) {
        return;
    }
    preparation->found = doc_new_map();
    doc_set_take(preparation->found, "pins", pins);
    const struct doc *request = doc_get(preparation->spec, "request");
    if (doc_get(preparation->spec, "project") && !doc_get(request, "recipe") &&
        !doc_get(request, "with")) {
        pin_project_files(preparation, doc_set_map(preparation->found, "pinned_files"));
    }
}

static void adopt(struct job *job, const struct doc *found)
{
    struct store *store = job->engine->store;
    const struct doc *pins = doc_get(found, "pins");
    job_extend_spec(job, found);
    doc_update_only(job->head, pins,
                    (const char *const[]){"baseline", "compare", "commit_url", NULL});
    store_add_term(store, job->id, "commit", doc_text(pins, "baseline"));
    store_add_term(store, job->id, "commit", doc_text(pins, "compare"));
    DOC_EACH_MEMBER (pool, doc_get(found, "pinned_files")) {
        DOC_EACH_MEMBER (os, pool.value) {
            store_add_term(store, job->id, "blob", doc_text(os.value, "blob"));
        }
    }
    job_touch(job, true);
    job_advance(job);
}

static void after_preparing(void *context, bool live)
{
    struct preparation *preparation = context;
    struct job *job = preparation->job;
    if (job_reclaim(job) && live) {
        if (preparation->found) {
            adopt(job, preparation->found);
        } else if (!retry_postpone(job, preparation->error.kind, preparation->error.message)) {
            job_fail(job, &preparation->error);
        }
    }
    doc_free(preparation->found);
    doc_free(preparation->input);
    doc_free(preparation->spec);
    free(preparation->projects);
    free(preparation->blobs);
    free(preparation->mirrors);
    free(preparation);
}

/* What plan_prepare takes. The caller frees it; NULL on failure. */
static struct doc *new_order(struct engine *engine, const struct doc *spec, struct error *error)
{
    const struct doc *request = doc_get(spec, "request");
    const char *pool = doc_as_text(doc_at(doc_get(spec, "pools"), 0));
    struct doc *recipe = prepare_recipe(spec, binding_likely_os(engine, pool), pool, error);
    if (!recipe) {
        return NULL;
    }
    struct doc *input = doc_new_map();
    doc_set(input, "request", request);
    doc_set_take(input, "recipe", recipe);
    doc_set_flag(input, "local", engine->local);
    char *pack = blobs_path(engine->blobs, doc_text(request, "pack"));
    doc_set_text(input, "pack", pack);
    free(pack);
    return input;
}

void prepare_start(struct job *job)
{
    struct engine *engine = job->engine;
    struct error error;
    struct doc *input = new_order(engine, job->spec, &error);
    if (!input) {
        job_fail(job, &error);
        return;
    }
    const struct doc *recipe = doc_get(input, "recipe");
    job->remote = workspace_is_url(doc_text_or(recipe, "repo", "")) ||
                  workspace_is_url(doc_text_or(doc_get(recipe, "harness"), "repo", ""));

    struct preparation *preparation = memory_new(sizeof *preparation);
    *preparation = (struct preparation){
        .job = job,
        .spec = doc_share(job->spec),
        .input = input,
        .mirrors = text_copy(engine->mirrors),
        .blobs = text_copy(engine->blobs),
        .projects = text_format("%s/projects", engine->folder),
    };
    job->busy = true;
    workers_add(engine->workers,
                (struct work){WORK_NETWORK, prepare, after_preparing, preparation});
}

struct revision_check {
    struct doc *input;
    char *mirrors;
    struct callback callback;
    struct error error;
    bool ok;
};

static void check_revisions(void *context)
{
    struct revision_check *check = context;
    const struct doc *request = doc_get(check->input, "request");
    struct doc *pins = plan_prepare(check->mirrors, check->input, &check->error);
    check->ok = pins != NULL;
    if (pins && !doc_text_is(request, "kind", "compare")) {
        struct history_origin origin = history_origin_of(
            check->mirrors, doc_text(pins, "repository"), doc_get(check->input, "recipe"));
        struct history_ends ends = {doc_text(pins, "baseline"), doc_text(pins, "compare"),
                                    doc_text(request, "baseline"), doc_text(request, "compare")};
        struct history *history = history_new(origin, NULL);
        struct search_line line = {0};
        check->ok = history_range(history, ends, &line, &check->error);
        history_free(history);
    }
    doc_free(pins);
}

static void after_checking(void *context, bool live)
{
    struct revision_check *check = context;
    if (!live) {
        error_fill(&check->error, ERROR_UNREACHABLE, "the lab is stopping");
    }
    check->callback.answer(check->callback.context, NULL, live && check->ok ? NULL : &check->error);
    doc_free(check->input);
    free(check->mirrors);
    free(check);
}

void prepare_check_revisions(struct engine *engine, const struct doc *spec, struct callback callback)
{
    struct error error;
    struct doc *input = new_order(engine, spec, &error);
    if (!input) {
        callback.answer(callback.context, NULL, &error);
        return;
    }
    struct revision_check *check = memory_new(sizeof *check);
    *check = (struct revision_check){
        .input = input, .mirrors = text_copy(engine->mirrors), .callback = callback};
    workers_add(engine->workers,
                (struct work){WORK_NETWORK, check_revisions, after_checking, check});
}
