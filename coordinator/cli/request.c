#include "coordinator/cli/request.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/toolchain.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/session.h"
#include "coordinator/cli/warnings.h"
#include "coordinator/config/recipe/recipe.h"
#include "coordinator/history/workspace.h"

/* Warns only once, though one command may make several requests. */
static void warn_of_edits(struct workspace *workspace, const struct doc *request)
{
    static bool warned;
    if (warned || doc_flag(request, "work_tree")) {
        return;
    }
    warned = true;
    if (workspace_has_edits(workspace)) {
        console_warn(
            "uncommitted edits are not measured; `culprit compare REV` measures them against REV");
    }
}

static bool resolve_range(struct workspace *workspace, const struct doc *request,
                          struct commit_id *baseline, struct commit_id *compare,
                          struct error *error)
{
    struct request asked = request_decode(request);
    struct revision_range range = {
        .baseline = asked.baseline,
        .compare = asked.compare,
        .merge_base = asked.merge_base,
        .any_pair = asked.kind == JOB_COMPARE,
    };
    return workspace_resolve_range(workspace, range, baseline, compare, error);
}

static void pin(struct doc *request, const struct commit_id *baseline,
                const struct commit_id *compare)
{
    doc_set_text(request, "baseline", baseline->hex);
    doc_set_text(request, "compare", compare->hex);
    doc_remove(request, "merge_base");
}

static bool upload_pack(struct session *session, struct doc *request, struct error *error)
{
    struct hash blob = {0};
    bool ok = session_upload_draft(session, &blob, error);
    doc_set_text(request, "pack", blob.hex);
    return ok;
}

static bool check_has_edits(const struct doc *request, const struct commit_id *baseline,
                            const struct commit_id *compare, struct error *error)
{
    return !doc_flag(request, "work_tree") || !text_equal(baseline->hex, compare->hex) ||
           error_set(error, ERROR_INPUT,
                     "the work tree is the same as %.100s; edit a file, or name an older revision, "
                     "such as HEAD~1",
                     doc_text(request, "baseline"));
}

static bool send_edits(struct session *session, struct workspace *workspace, struct doc *request,
                       const struct commit_id *edited, struct error *error)
{
    const char *pack = session_draft(session, error);
    bool written = false;
    if (!pack || !workspace_pack_edits(workspace, edited, pack, &written, error)) {
        return false;
    }
    if (!written) {
        doc_remove(request, "work_tree"); /* It is HEAD. */
        return true;
    }
    console_note("Your work tree is measured under the name %.10s.", edited->hex);
    return upload_pack(session, request, error);
}

/* Checks the range in the repository around `folder`, and turns both ends into ids.
 * *root becomes the repository's absolute path, which the caller frees. */
static bool pin_revisions_here(struct session *session, struct doc *request, const char *folder,
                               char **root, struct error *error)
{
    struct workspace *workspace = workspace_open(folder, error);
    struct commit_id baseline;
    struct commit_id compare;
    bool ok = workspace && resolve_range(workspace, request, &baseline, &compare, error) &&
              check_has_edits(request, &baseline, &compare, error) &&
              (!doc_flag(request, "work_tree") ||
               send_edits(session, workspace, request, &compare, error));
    if (ok) {
        pin(request, &baseline, &compare);
        warn_of_edits(workspace, request);
        *root = text_copy(workspace_root(workspace));
    }
    workspace_free(workspace);
    return ok;
}

static bool is_ours_alone(struct workspace *workspace, const char *revision)
{
    char *name = text_copy_part(revision, strcspn(revision, "~^"));
    char *remote = text_format("refs/remotes/%s", name);
    bool ours = text_equal(name, WORKSPACE_WORK_TREE) || text_equal(name, "HEAD") ||
                text_ends(name, "_HEAD") || text_equal(name, "@") || strstr(name, "@{") ||
                text_starts(name, ":/") || text_starts(name, "refs/remotes/") ||
                workspace_resolve(workspace, remote, &(struct commit_id){0}, &(struct error){0});
    free(remote);
    free(name);
    return ours;
}

static bool pin_if_ours(struct workspace *workspace, struct doc *request, const char *end,
                        struct error *error)
{
    struct commit_id commit;
    if (!is_ours_alone(workspace, doc_text(request, end))) {
        return true;
    }
    if (!workspace_resolve(workspace, doc_text(request, end), &commit, error)) {
        return false;
    }
    doc_set_text(request, end, commit.hex);
    warn_of_edits(workspace, request);
    return true;
}

static bool send_unpushed(struct session *session, struct workspace *workspace, struct doc *request,
                          struct error *error)
{
    struct commit_id baseline;
    struct commit_id compare;
    if (!resolve_range(workspace, request, &baseline, &compare, &(struct error){0})) {
        return true; /* The lab may know better, and otherwise says what is wrong. */
    }
    const char *pack =
        check_has_edits(request, &baseline, &compare, error) ? session_draft(session, error) : NULL;
    bool written = false;
    if (!pack || !workspace_pack_unpushed(workspace, &baseline, &compare, pack, &written, error)) {
        return false;
    }
    if (!written) {
        return true;
    }
    console_note("Sending unpushed commits from %s", workspace_root(workspace));
    if (!upload_pack(session, request, error)) {
        return false;
    }
    pin(request, &baseline, &compare);
    warn_of_edits(workspace, request);
    return true;
}

static bool check_work_tree(const struct doc *request, bool possible, const char *obstacle,
                            struct error *error)
{
    return possible || !doc_flag(request, "work_tree") ||
           error_set(error, ERROR_INPUT,
                     "with one revision the work tree is measured, but %s; name two revisions",
                     obstacle);
}

/* Leaves to the lab what it can resolve. What only our repository knows (HEAD, origin/main,
 * unpushed work) becomes an id, and unpushed commits are uploaded if the team may send them.
 * With a NULL `folder`, ours is the repository around the current one, if there is any. */
static bool pin_revisions_for_lab(struct session *session, struct doc *request, const char *folder,
                                  struct error *error)
{
    const struct doc *about = session_about(session, error);
    if (!about) {
        return false;
    }
    if (!check_work_tree(request, doc_flag(about, "own_code"),
                         "your team may not send the lab its own code", error)) {
        return false;
    }
    struct workspace *workspace = workspace_open(folder ? folder : ".", error);
    if (!workspace) {
        return !folder && !doc_flag(request, "work_tree");
    }
    bool ok = pin_if_ours(workspace, request, "baseline", error) &&
              pin_if_ours(workspace, request, "compare", error) &&
              (!doc_flag(about, "own_code") || send_unpushed(session, workspace, request, error));
    workspace_free(workspace);
    return ok;
}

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
    warnings_about_recipe("", flat);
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
    bool ok = flat &&
              check_work_tree(draft->request, !workspace_is_url(repo), "`repo` is a URL", error) &&
              (workspace_is_url(repo) ||
               pin_revisions_here(draft->session, draft->request, repo, &root, error));
    if (root) {
        doc_set_text(draft->overrides, "repo", root);
    }
    free(root);
    doc_free(flat);
    return ok;
}

/* The lab knows its projects' repositories. A local path only says where unpushed commits are. */
static bool prepare_for_lab(struct draft *draft, struct error *error)
{
    const char *named = doc_text_or(draft->overrides, "repo", doc_text(draft->recipe, "repo"));
    const char *folder = named && !workspace_is_url(named) ? named : NULL;
    if (!pin_revisions_for_lab(draft->session, draft->request, folder, error)) {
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
        /* With a URL, the clone around the current folder may be of any other project. */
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
    struct doc *words = request_start_command(draft->request);
    DOC_EACH (word, draft->invocation->repeat) {
        doc_add(words, word);
    }
    DOC_EACH (pool, doc_get(draft->request, "pools")) {
        doc_add_text(words, "--pool");
        doc_add(words, pool);
    }
}

bool request_complete(struct session *session, const struct invocation *invocation,
                      struct doc *request, struct error *error)
{
    struct draft draft = {session, invocation, request, doc_copy(invocation->overrides),
                          NULL,    NULL};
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
