#include "common/blobs.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/recipe/recipe.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/stages.h"
#include "coordinator/history/history.h"
#include "coordinator/history/workspace.h"
#include "coordinator/jobs/plan.h"
#include "coordinator/store/jobs.h"

struct pinning {
    struct stage stage;
    struct job_spec spec;
    struct doc *recipe; /* For its first pool. */
    bool trusted;
    char *mirrors, *blobs, *projects;
    struct callback callback; /* Only for a check of revisions. */

    struct doc *pins; /* NULL on failure. */
    struct doc *pinned_files;
    struct error error;
};

static bool names_other(const struct doc *recipe, const struct doc *project)
{
    const char *repo = doc_text(recipe, "repo");
    return repo && !doc_text_is(project, "repo", repo);
}

struct doc *pinning_recipe(const struct job_spec *spec, const char *os, const char *pool,
                           struct error *error)
{
    static const char *const PROJECT_KEYS[] = {"repo", "refs", "submodule_urls", "commit_url",
                                               NULL};
    const struct request *request = &spec->request;
    struct doc *recipe = recipe_resolve(request->recipe ? request->recipe : spec->project,
                                        request->overrides, os, pool, error);
    if (!recipe || !spec->project) {
        return recipe;
    }
    /* Even a team that may send its own code cannot make the coordinator fetch or read elsewhere.
     */
    struct doc *allowed = recipe_flatten(spec->project, NULL, os, pool, error);
    bool elsewhere = names_other(recipe, allowed) ||
                     names_other(doc_get(recipe, "harness"), doc_get(allowed, "harness"));
    DOC_EACH (dependency, doc_get(recipe, "dependencies")) {
        bool named = false;
        DOC_EACH (own, doc_get(allowed, "dependencies")) {
            named |= !names_other(dependency, own);
        }
        elsewhere |= !named;
    }
    if (allowed && elsewhere) {
        error_fill(error, ERROR_DENIED,
                   "a lab fetches only the repositories that its projects name; leave out "
                   "`repo`, or ask the lab's admin to add a project");
    }
    for (const char *const *key = PROJECT_KEYS; *key; key++) {
        doc_remove(recipe, *key);
    }
    doc_update_only(recipe, allowed, PROJECT_KEYS);
    if (!allowed || elsewhere) {
        doc_free(recipe);
        recipe = NULL;
    }
    doc_free(allowed);
    return recipe;
}

/* Sets `blob` or `error`, or neither where there is nothing to pin. */
static void pin_files(const struct pinning *pinning, const char *os, const char *pool,
                      struct doc *pinned)
{
    struct error error;
    struct doc *flat = recipe_flatten(pinning->spec.project, NULL, os, pool, &error);
    if (doc_count(doc_get(flat, "with")) > 0) {
        char *draft = blobs_draft(pinning->blobs, NULL, &error);
        struct hash blob;
        bool ok = draft && recipe_pin_files(flat, pinning->projects, draft, &error) &&
                  blobs_adopt(pinning->blobs, draft, NULL, &blob, &error);
        doc_set_text(pinned, ok ? "blob" : "error", ok ? blob.hex : error.message);
        if (draft) {
            files_remove(draft, &error);
        }
        free(draft);
    }
    doc_free(flat);
}

static void pin_revisions(struct pinning *pinning)
{
    char *pack = blobs_path(pinning->blobs, pinning->spec.request.pack);
    struct plan_sources sources = {pinning->mirrors, pinning->recipe, pinning->trusted, pack};
    pinning->pins = plan_prepare(&sources, &pinning->spec.request, &pinning->error);
    free(pack);
}

static void run_pinning(struct stage *stage)
{
    struct pinning *pinning = (struct pinning *)stage;
    const struct job_spec *spec = &pinning->spec;
    pin_revisions(pinning);
    if (!pinning->pins || !spec->project || spec->request.recipe || spec->request.with) {
        return;
    }
    /* A pool's OS is not known until one of its agents has connected, so this covers both. */
    bool differs_by_os = doc_get(spec->project, "linux") || doc_get(spec->project, "windows");
    pinning->pinned_files = doc_new_map();
    for (size_t at = 0; at < spec->pool_count; at++) {
        const char *pool = spec->pools[at].pool;
        struct doc *by_os = doc_set_map(pinning->pinned_files, pool);
        struct doc *for_linux = doc_set_map(by_os, "linux");
        pin_files(pinning, "linux", pool, for_linux);
        if (differs_by_os) {
            pin_files(pinning, "windows", pool, doc_set_map(by_os, "windows"));
        } else {
            doc_set(by_os, "windows", for_linux);
        }
    }
}

static void finish_pinning(struct stage *stage, struct job *job, struct stage_outcome *outcome)
{
    const struct pinning *pinning = (struct pinning *)stage;
    struct store *store = job->engine->store;
    if (!pinning->pins) {
        outcome->error = pinning->error;
        return;
    }
    job_spec_pin(&job->spec, pinning->pins, pinning->pinned_files);
    job_save_spec(job);
    job_record_set_pins(&job->record, &job->spec.pins);
    job_touch(job, true);
    store_add_term(store, job->id, "commit", job->spec.pins.baseline);
    store_add_term(store, job->id, "commit", job->spec.pins.compare);
    DOC_EACH_MEMBER (pool, pinning->pinned_files) {
        DOC_EACH_MEMBER (os, pool.value) {
            store_add_term(store, job->id, "blob", doc_text(os.value, "blob"));
        }
    }
}

static void free_pinning(struct stage *stage)
{
    struct pinning *pinning = (struct pinning *)stage;
    doc_free(pinning->pinned_files);
    doc_free(pinning->pins);
    doc_free(pinning->recipe);
    job_spec_clear(&pinning->spec);
    free(pinning->projects);
    free(pinning->blobs);
    free(pinning->mirrors);
    free(pinning);
}

static struct pinning *new_pinning(const struct engine *engine, const struct doc *spec,
                                   struct error *error)
{
    struct pinning *pinning = memory_new(sizeof *pinning);
    *pinning = (struct pinning){
        .stage = {WORK_NETWORK, run_pinning, finish_pinning, free_pinning, false},
        .spec = job_spec_decode(spec),
        .trusted = engine->policy.trusts_users,
        .mirrors = text_copy(engine->mirrors),
        .blobs = text_copy(engine->blobs),
        .projects = text_format("%s/projects", engine->folder),
    };
    const char *pool = pinning->spec.pools[0].pool;
    pinning->recipe = pinning_recipe(&pinning->spec, agents_likely_os(engine, pool), pool, error);
    if (!pinning->recipe) {
        free_pinning(&pinning->stage);
        return NULL;
    }
    return pinning;
}

struct stage *pinning_new(struct job *job, struct error *error)
{
    struct pinning *pinning = new_pinning(job->engine, job->spec.stored, error);
    if (!pinning) {
        return NULL;
    }
    job->remote = workspace_is_url(doc_text_or(pinning->recipe, "repo", "")) ||
                  workspace_is_url(doc_text_or(doc_get(pinning->recipe, "harness"), "repo", ""));
    return &pinning->stage;
}

static void check_revisions(void *context)
{
    struct pinning *pinning = context;
    const struct request *request = &pinning->spec.request;
    pin_revisions(pinning);
    bool ok = pinning->pins != NULL;
    if (ok && request->kind != JOB_COMPARE) {
        struct job_pins pins = job_pins_decode(pinning->pins);
        struct history *history = history_new(
            history_origin_of(pinning->mirrors, pins.repository, pinning->recipe), NULL);
        struct history_ends ends = {pins.baseline, pins.compare, request->baseline,
                                    request->compare};
        ok = history_range(history, ends, &(struct search_line){0}, &pinning->error);
        history_free(history);
    }
    pinning->error.kind = ok ? ERROR_NONE : pinning->error.kind;
}

static void after_checking(void *context, bool live)
{
    struct pinning *pinning = context;
    if (!live) {
        error_fill(&pinning->error, ERROR_UNREACHABLE, "the lab is stopping");
    }
    pinning->callback.answer(pinning->callback.context, NULL,
                             pinning->error.kind == ERROR_NONE ? NULL : &pinning->error);
    free_pinning(&pinning->stage);
}

void pinning_check_revisions(struct engine *engine, const struct doc *spec,
                             struct callback callback)
{
    struct error error;
    struct pinning *pinning = new_pinning(engine, spec, &error);
    if (!pinning) {
        callback.answer(callback.context, NULL, &error);
        return;
    }
    pinning->callback = callback;
    workers_add(engine->workers,
                (struct work){WORK_NETWORK, check_revisions, after_checking, pinning});
}
