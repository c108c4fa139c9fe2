#include "coordinator/history/workspace.h"

#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/ancestry.h"
#include "coordinator/history/edits.h"
#include "coordinator/history/repo.h"

struct workspace {
    git_repository *repository;
    char *root;
    git_oid edits; /* Zero until the work tree has been asked for. */
};

static bool explain_unopened(int result, const char *folder, struct error *error)
{
    const char *why = repo_last_error();
    if (result == GIT_ENOTFOUND) {
        return error_set(error, ERROR_NOT_FOUND,
                         "%s is not in a git repository; run this inside one, or name one with "
                         "--repo",
                         folder);
    }
    if (result == GIT_EOWNER) {
        return error_set(error, ERROR_INPUT,
                         "%s; if you trust it, run `git config --global --add safe.directory PATH` "
                         "with that path, or work in a clone of your own",
                         why);
    }
    if (strstr(why, "objectformat") || strstr(why, "sha256")) {
        return error_set(error, ERROR_INPUT,
                         "the repository at %s has SHA-256 ids, and Culprit reads only SHA-1; make "
                         "a copy with `git init COPY && git fast-export --all | git -C COPY "
                         "fast-import` and use that",
                         folder);
    }
    if (strstr(why, "refstorage")) {
        return error_set(error, ERROR_INPUT,
                         "the repository at %s keeps its refs in a reftable, which Culprit cannot "
                         "read; use a clone made with `git clone --ref-format=files`",
                         folder);
    }
    return error_set(error, ERROR_INPUT, "cannot open the repository at %s: %s", folder, why);
}

struct workspace *workspace_open(const char *folder, struct error *error)
{
    repo_start();
    if (!files_exist(folder)) {
        error_fill(error, ERROR_INPUT, "the repository %s does not exist; check `repo`", folder);
        return NULL;
    }
    git_repository *repository = NULL;
    int result = git_repository_open_ext(&repository, folder, GIT_REPOSITORY_OPEN_CROSS_FS, NULL);
    if (result != 0) {
        explain_unopened(result, folder, error);
        return NULL;
    }
    const char *top = git_repository_workdir(repository);
    top = top ? top : git_repository_path(repository);
    struct workspace *workspace = memory_new(sizeof *workspace);
    workspace->repository = repository;
    workspace->root = text_copy_part(top, strlen(top) - (strlen(top) > 1 && text_ends(top, "/")));
    return workspace;
}

void workspace_free(struct workspace *workspace)
{
    if (workspace) {
        git_repository_free(workspace->repository);
        free(workspace->root);
        free(workspace);
    }
}

const char *workspace_root(const struct workspace *workspace)
{
    return workspace->root;
}

git_repository *workspace_repository(struct workspace *workspace)
{
    return workspace->repository;
}

/* git's own rule: a colon before the first slash. */
bool workspace_is_url(const char *repo)
{
    return repo[strcspn(repo, ":/")] == ':';
}

/* The last name in a URL, which is the same over SSH and HTTP, and in a fork. */
static char *project_name(const char *url)
{
    size_t end = strlen(url) - text_ends(url, "/");
    end -= text_ends(url, ".git") || text_ends(url, ".git/") ? strlen(".git") : 0;
    size_t start = end;
    while (start > 0 && !strchr("/:", url[start - 1])) {
        start--;
    }
    return text_copy_part(url + start, end - start);
}

bool workspace_is_clone_of(struct workspace *workspace, const char *url)
{
    char *origin = repo_remote_url(workspace->repository, "origin");
    char *ours = project_name(origin ? origin : workspace->root);
    char *theirs = project_name(url);
    bool same = strcasecmp(ours, theirs) == 0;
    free(theirs);
    free(ours);
    free(origin);
    return same;
}

/* The branch or tag that an unknown name most likely means; the caller frees it. */
static char *suggest_name(git_repository *repository, const char *revision)
{
    git_strarray refs = {0};
    if (git_reference_list(&refs, repository) != 0) {
        return NULL;
    }
    const char **names = memory_array(refs.count + 1, sizeof *names);
    const char *best = NULL;
    for (size_t i = 0; i < refs.count; i++) {
        const char *name = strchr(refs.strings[i] + strlen("refs/"), '/');
        names[i] = name ? name + 1 : refs.strings[i];
        /* git checks out a remote's branch by its bare name, but does not resolve it. */
        if (text_starts(names[i], "origin/") && text_equal(strchr(names[i], '/') + 1, revision)) {
            best = names[i];
        }
    }
    char *copy = text_copy(best ? best : text_suggest(revision, names, refs.count));
    free(names);
    git_strarray_dispose(&refs);
    return copy;
}

static bool resolve(struct workspace *workspace, const char *revision, git_oid *commit,
                    struct error *error)
{
    if (text_equal(revision, WORKSPACE_WORK_TREE)) {
        bool ok = !git_oid_is_zero(&workspace->edits) ||
                  edits_commit(workspace->repository, &workspace->edits, error);
        *commit = workspace->edits;
        return ok;
    }
    int result = repo_resolve(workspace->repository, revision, commit);
    if (result == 0) {
        return true;
    }
    if (result == GIT_EAMBIGUOUS) {
        return error_set(error, ERROR_INPUT, "the revision '%s' is ambiguous; give more digits",
                         revision);
    }
    if (result == GIT_EPEEL) {
        return error_set(error, ERROR_INPUT, "'%s' is not a commit; name a commit, branch or tag",
                         revision);
    }
    if (git_repository_is_shallow(workspace->repository) == 1) {
        return error_set(error, ERROR_INPUT,
                         "no revision '%s' in %s, which is a shallow clone; run `git fetch "
                         "--unshallow --tags` in it",
                         revision, workspace->root);
    }
    char *meant = suggest_name(workspace->repository, revision);
    error_fill(error, ERROR_INPUT, "no revision '%s' in %s; %s%s%s", revision, workspace->root,
               meant ? "did you mean '" : "check it with `git log`, or run `git fetch --tags`",
               meant ? meant : "", meant ? "'?" : "");
    free(meant);
    return false;
}

bool workspace_resolve(struct workspace *workspace, const char *revision, struct commit_id *commit,
                       struct error *error)
{
    git_oid oid;
    if (!resolve(workspace, revision, &oid, error)) {
        return false;
    }
    *commit = repo_id(&oid);
    return true;
}

bool workspace_resolve_range(struct workspace *workspace, struct revision_range range,
                             struct commit_id *baseline, struct commit_id *compare,
                             struct error *error)
{
    git_repository *repository = workspace->repository;
    struct range_ends ends = {.baseline_name = range.baseline, .compare_name = range.compare};
    struct trail trail = {0};
    bool ok = resolve(workspace, range.baseline, &ends.baseline, error) &&
              resolve(workspace, range.compare, &ends.compare, error) &&
              (!range.merge_base ||
               ancestry_start_at_merge_base(repository, &ends, range.any_pair, error)) &&
              (range.any_pair || ancestry_trace_range(repository, &ends, &trail, error));
    trail_clear(&trail);
    if (ok) {
        *baseline = repo_id(&ends.baseline);
        *compare = repo_id(&ends.compare);
    }
    return ok;
}

bool workspace_has_committed(struct workspace *workspace, const char *path)
{
    char *name = text_format("HEAD:%s", path);
    git_object *object = NULL;
    bool found = git_revparse_single(&object, workspace->repository, name) == 0;
    git_object_free(object);
    free(name);
    return found;
}

/* Deletions are left out: a sparse checkout looks like thousands of them. */
static int note_edit(const char *path, unsigned status, void *context)
{
    (void)path;
    bool *edited = context;
    *edited = status != GIT_STATUS_WT_DELETED;
    return *edited;
}

bool workspace_has_edits(struct workspace *workspace)
{
    git_status_options options;
    git_status_options_init(&options, GIT_STATUS_OPTIONS_VERSION);
    options.flags = 0;
    bool edited = false;
    git_status_foreach_ext(workspace->repository, &options, note_edit, &edited);
    return edited;
}

/* A lab follows the project itself, and not what was pushed to someone's fork. */
static const char *published_refs(git_repository *repository)
{
    char *upstream = repo_remote_url(repository, "upstream");
    bool forked = upstream != NULL;
    free(upstream);
    return forked ? "refs/remotes/upstream/*" : "refs/remotes/*";
}

/* `published` is a glob of refs, or NULL for HEAD. */
static bool pack_beyond(struct workspace *workspace, const char *published,
                        const struct commit_id *baseline, const struct commit_id *compare,
                        const char *pack_path, bool *written, struct error *error)
{
    const char *doing = "pack the unpushed commits";
    git_repository *repository = workspace->repository;
    git_revwalk *walk = NULL;
    git_packbuilder *builder = NULL;
    git_oid ends[2];
    /* Where dates mislead the walk, it only packs too much. */
    bool ok =
        repo_ok(git_oid_fromstr(&ends[0], baseline->hex), doing, error) &&
        repo_ok(git_oid_fromstr(&ends[1], compare->hex), doing, error) &&
        repo_ok(git_revwalk_new(&walk, repository), doing, error) &&
        repo_ok(git_revwalk_push(walk, &ends[0]), doing, error) &&
        repo_ok(git_revwalk_push(walk, &ends[1]), doing, error) &&
        repo_ok(published ? git_revwalk_hide_glob(walk, published) : git_revwalk_hide_head(walk),
                doing, error) &&
        repo_ok(git_packbuilder_new(&builder, repository), doing, error) &&
        repo_ok(git_packbuilder_insert_walk(builder, walk), doing, error);
    bool any = ok && git_packbuilder_object_count(builder) > 0;
    ok = ok && (!any || pack_file_write(builder, pack_path, error));
    if (ok) {
        *written = any;
    }
    git_packbuilder_free(builder);
    git_revwalk_free(walk);
    return ok;
}

bool workspace_pack_unpushed(struct workspace *workspace, const struct commit_id *baseline,
                             const struct commit_id *compare, const char *pack_path, bool *written,
                             struct error *error)
{
    return pack_beyond(workspace, published_refs(workspace->repository), baseline, compare,
                       pack_path, written, error);
}

bool workspace_pack_edits(struct workspace *workspace, const struct commit_id *edited,
                          const char *pack_path, bool *written, struct error *error)
{
    return pack_beyond(workspace, NULL, edited, edited, pack_path, written, error);
}
