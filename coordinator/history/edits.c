#include "coordinator/history/edits.h"

#include <git2/sys/mempack.h>
#include <git2/sys/odb_backend.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"

enum {
    MAX_EDITED_BYTES = 1 << 30,
    ABOVE_THE_DISK = 999, /* The backend of the highest priority takes the writes. */
};

static const char DOING[] = "read the work tree";

struct staging {
    git_index *index;
    const char *root;
    int64_t size_bytes;
    struct error *error;
    bool refused;
};

/* 0 takes the file, 1 leaves it as the index has it, and -1 stops. */
static int admit(const char *path, const char *pattern, void *context)
{
    (void)pattern;
    struct staging *staging = context;
    const git_index_entry *entry = git_index_get_bypath(staging->index, path, 0);
    /* A sparse checkout lacks files that are not deleted, and a nested repository is not ours. */
    if (entry ? entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE : text_ends(path, "/")) {
        return 1;
    }
    char *whole = text_format("%s%s", staging->root, path);
    staging->size_bytes += files_link_status(whole).size_bytes;
    free(whole);
    if (staging->size_bytes > MAX_EDITED_BYTES) {
        staging->refused = true;
        error_fill(staging->error, ERROR_INPUT,
                   "the new and edited files pass the limit of %s at %.200s; add what is no source "
                   "to .gitignore",
                   quantity_size(MAX_EDITED_BYTES).text, path);
        return -1;
    }
    return 0;
}

/* A commit holds only a submodule's id, so edits inside one would be left out unnoticed. */
static int refuse_edited(git_submodule *submodule, const char *name, void *context)
{
    struct staging *staging = context;
    unsigned status = 0;
    git_submodule_status(&status, git_submodule_owner(submodule), name,
                         GIT_SUBMODULE_IGNORE_UNTRACKED);
    if (status & (GIT_SUBMODULE_STATUS_WD_INDEX_MODIFIED | GIT_SUBMODULE_STATUS_WD_WD_MODIFIED)) {
        staging->refused = true;
        error_fill(staging->error, ERROR_INPUT,
                   "the submodule %.200s has uncommitted edits; commit them inside it, and they "
                   "are measured too",
                   git_submodule_path(submodule));
        return -1;
    }
    return 0;
}

static bool write_tree(git_repository *repository, git_oid *tree, struct error *error)
{
    git_odb *objects = NULL;
    git_odb_backend *memory = NULL;
    struct staging staging = {.root = git_repository_workdir(repository), .error = error};
    bool ok = repo_ok(git_repository_odb(&objects, repository), DOING, error) &&
              repo_ok(git_mempack_new(&memory), DOING, error) &&
              repo_ok(git_odb_add_backend(objects, memory, ABOVE_THE_DISK), DOING, error) &&
              repo_ok(git_repository_index(&staging.index, repository), DOING, error);
    if (ok) {
        git_submodule_foreach(repository, refuse_edited, &staging);
        int result = staging.refused
                         ? 0
                         : git_index_add_all(staging.index, &(git_strarray){0}, 0, admit, &staging);
        ok = !staging.refused && repo_ok(result, DOING, error) &&
             repo_ok(git_index_write_tree(tree, staging.index), DOING, error);
    }
    git_index_free(staging.index);
    git_odb_free(objects);
    return ok;
}

bool edits_commit(git_repository *repository, git_oid *commit, struct error *error)
{
    git_oid id;
    if (git_repository_is_bare(repository) || repo_resolve(repository, "HEAD", &id) != 0) {
        return error_set(
            error, ERROR_INPUT,
            "this repository has no work tree with a commit checked out; name two revisions");
    }
    git_commit *head = NULL;
    git_tree *tree = NULL;
    git_signature *author = NULL;
    git_oid tree_id;
    bool ok = repo_ok(git_commit_lookup(&head, repository, &id), DOING, error) &&
              write_tree(repository, &tree_id, error);
    if (ok && !git_oid_equal(&tree_id, git_commit_tree_id(head))) {
        ok = repo_ok(git_tree_lookup(&tree, repository, &tree_id), DOING, error) &&
             repo_ok(git_signature_new(&author, "Work tree", "culprit@invalid",
                                       git_commit_time(head), 0),
                     DOING, error) &&
             repo_ok(git_commit_create_v(&id, repository, NULL, author, author, NULL,
                                         "Uncommitted changes\n", tree, 1, head),
                     DOING, error);
    }
    if (ok) {
        *commit = id;
    }
    git_signature_free(author);
    git_tree_free(tree);
    git_commit_free(head);
    return ok;
}
