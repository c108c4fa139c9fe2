#include "coordinator/cli/request.h"

#include <unistd.h>

#include "common/environment.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/toolchain.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/doubts.h"
#include "coordinator/cli/revisions.h"
#include "coordinator/history/workspace.h"
#include "coordinator/recipe/recipe.h"

#define AMBIENT_RECIPE "culprit.yaml"

/* What the user gave, and the request that it goes into. */
struct draft {
    struct session *session;
    const struct invocation *invocation;
    struct doc *request;
    struct doc *overrides;
    struct doc *recipe;
    char *recipe_folder;
};

bool request_add_local(struct session *session, const struct invocation *invocation,
                       struct doc *request, struct error *error)
{
    if (!session_is_local(session)) {
        return !doc_get(invocation->flags, "agents") ||
               error_set(error, ERROR_INPUT,
                         "--agents starts agents on this machine, and a lab has its own; there, "
                         "--width says how many commits to build at once");
    }
    struct doc *local = doc_set_map(request, "local");
    struct doc *environment = environment_current();
    struct doc *tools = toolchain_tools(environment);
    struct hash toolchain = toolchain_fingerprint(tools);
    doc_update_only(local, invocation->flags, (const char *const[]){"agents", NULL});
    doc_set_text(local, "toolchain", toolchain.hex);
    doc_set_take(local, "environment", environment);
    if (!doc_flag(invocation->flags, "detach")) {
        doc_set_integer(local, "owner", getpid());
    }
    doc_free(tools);
    return true;
}

static bool choose_recipe_file(const struct draft *draft, const char **path, struct error *error)
{
    *path = doc_text(draft->invocation->flags, "recipe");
    if (*path || doc_get(draft->request, "project")) {
        return true;
    }
    const char *ambient = files_exist(AMBIENT_RECIPE)  ? AMBIENT_RECIPE
                          : files_exist("culprit.yml") ? "culprit.yml"
                                                       : NULL;
    if (!ambient || session_is_local(draft->session)) {
        *path = ambient;
        return true;
    }
    const struct doc *about = session_about(draft->session, error);
    *path = doc_flag(about, "own_code") ? ambient : NULL;
    return about != NULL;
}

static bool read_recipe(struct draft *draft, struct error *error)
{
    const char *path = NULL;
    if (!choose_recipe_file(draft, &path, error)) {
        return false;
    }
    draft->recipe = path ? recipe_read(path, error) : NULL;
    draft->recipe_folder = recipe_folder(path ? path : AMBIENT_RECIPE);
    char *here = recipe_folder(AMBIENT_RECIPE);
    recipe_anchor(draft->overrides, here);
    free(here);
    struct doc *flat =
        recipe_flatten(draft->recipe, draft->overrides, "linux", NULL, &(struct error){0});
    doubts_about_recipe("", flat);
    doc_free(flat);
    return !path || draft->recipe;
}

static bool prepare_here(struct draft *draft, struct error *error)
{
    if (doc_get(draft->request, "project")) {
        return error_set(error, ERROR_INPUT,
                         "--project names one of a lab's recipes; add --lab KEYFILE, or use "
                         "--recipe FILE");
    }
    const char *pool = doc_as_text(doc_at(doc_get(draft->request, "pools"), 0));
    if (pool && !doc_get(doc_get(draft->recipe, "pools"), pool)) {
        console_warn(
            "without --lab this machine measures, and the recipe has no part for the pool %s",
            pool);
    }
    struct doc *flat = recipe_resolve(draft->recipe, draft->overrides, "linux", pool, error);
    char *root = NULL;
    const char *repo = doc_text_or(flat, "repo", ".");
    bool ok =
        flat && (workspace_is_url(repo) || revisions_pin_here(draft->request, repo, &root, error));
    if (root) {
        doc_set_text(draft->overrides, "repo", root);
    }
    free(root);
    doc_free(flat);
    return ok;
}

/* The lab knows its projects' repositories. A path of ours says only where our commits are. */
static bool prepare_for_lab(struct draft *draft, struct error *error)
{
    const char *named = doc_text_or(draft->overrides, "repo", doc_text(draft->recipe, "repo"));
    const char *folder = named && !workspace_is_url(named) ? named : NULL;
    if (!revisions_pin_for_lab(draft->session, draft->request, folder, error)) {
        return false;
    }
    if (folder) {
        doc_remove(draft->overrides, "repo");
    }
    if (draft->recipe) {
        doc_remove(draft->recipe, "repo");
    }
    return true;
}

/* One archive serves the job, and the OS of a lab's pool is not known here: so it holds the files
 * of each OS. A path that comes twice is packed once. */
static struct doc *list_pinned_files(const struct draft *draft, struct error *error)
{
    const char *const systems[] = {"linux", session_is_local(draft->session) ? "linux" : "windows"};
    const struct doc *pools = doc_get(draft->request, "pools");
    struct doc *paths = doc_new_list();
    for (size_t at = 0; at < COUNT_OF(systems) * (pools ? doc_count(pools) : 1); at++) {
        const char *pool = doc_as_text(doc_at(pools, at / COUNT_OF(systems)));
        struct doc *flat = recipe_flatten(draft->recipe, draft->overrides,
                                          systems[at % COUNT_OF(systems)], pool, error);
        if (!flat) {
            doc_free(paths);
            return NULL;
        }
        DOC_EACH (path, doc_get(flat, "with")) {
            doc_add(paths, path);
        }
        doc_free(flat);
    }
    return paths;
}

static bool upload_pinned_files(const struct draft *draft, struct error *error)
{
    struct doc *paths = list_pinned_files(draft, error);
    bool ok = paths != NULL;
    if (doc_count(paths) > 0) {
        struct doc *resolved = doc_new_map();
        doc_set(resolved, "with", paths);
        const char *repo = doc_text(draft->overrides, "repo");
        struct workspace *workspace =
            workspace_open(repo && !workspace_is_url(repo) ? repo : ".", &(struct error){0});
        /* With a URL, the clone that we stand in may be of any other project. */
        repo = repo ? repo : doc_text(draft->recipe, "repo");
        if (workspace &&
            (!repo || !workspace_is_url(repo) || workspace_is_clone_of(workspace, repo))) {
            doc_set_text(resolved, "work_tree", workspace_root(workspace));
        }
        workspace_free(workspace);
        const char *folder = doc_get(draft->overrides, "with") ? "." : draft->recipe_folder;
        const char *archive = session_draft(draft->session, error);
        struct hash blob = {0};
        ok = archive && recipe_pin_files(resolved, folder, archive, error) &&
             session_upload_draft(draft->session, &blob, error);
        doc_set_text(draft->request, "with", blob.hex);
        doc_free(resolved);
    }
    doc_free(paths);
    return ok;
}

static void add_command(const struct draft *draft)
{
    const struct doc *request = draft->request;
    struct doc *words = doc_set_list(draft->request, "command");
    doc_add_text(words, "culprit");
    doc_add_text(words,
                 text_equal(draft->invocation->command->name, "compare") ? "compare" : "bisect");
    if (doc_flag(request, "merge_base")) {
        char *range =
            text_format("%s...%s", doc_text(request, "baseline"), doc_text(request, "compare"));
        doc_add_text(words, range);
        free(range);
    } else {
        doc_add(words, doc_get(request, "baseline"));
        doc_add(words, doc_get(request, "compare"));
    }
    DOC_EACH (word, draft->invocation->repeat) {
        doc_add(words, word);
    }
    DOC_EACH (pool, doc_get(request, "pools")) {
        doc_add_text(words, "--pool");
        doc_add(words, pool);
    }
}

static void add_flags(const struct invocation *invocation, struct doc *request)
{
    struct hash id = hash_random();
    if (!doc_get(request, "id")) {
        doc_set_text(request, "id", id.hex);
    }
    doc_update_only(request, invocation->flags, (const char *const[]){"project", NULL});
    if (!doc_get(request, "pools")) {
        doc_update_only(request, invocation->flags, (const char *const[]){"pools", NULL});
    }
    struct doc *options = doc_get(request, "options");
    doc_update(options ? options : doc_set_map(request, "options"), invocation->options);
}

bool request_complete(struct session *session, const struct invocation *invocation,
                      struct doc *request, struct error *error)
{
    struct draft draft = {session, invocation, request, doc_copy(invocation->overrides),
                          NULL,    NULL};
    add_flags(invocation, request);
    bool ok = request_add_local(session, invocation, request, error) &&
              read_recipe(&draft, error) &&
              (session_is_local(session) ? prepare_here(&draft, error)
                                         : prepare_for_lab(&draft, error)) &&
              upload_pinned_files(&draft, error);
    if (draft.recipe) {
        doc_set(request, "recipe", draft.recipe);
    }
    if (doc_count(draft.overrides) > 0) {
        doc_set(request, "overrides", draft.overrides);
    }
    if (ok && !doc_get(request, "command")) {
        add_command(&draft);
    }
    doc_free(draft.overrides);
    doc_free(draft.recipe);
    free(draft.recipe_folder);
    return ok;
}
