/* What the files of this folder share of libgit2, whose types go no further. */
#ifndef COORDINATOR_HISTORY_REPO_H
#define COORDINATOR_HISTORY_REPO_H

#include <git2.h>

#include "common/error.h"
#include "coordinator/history/origin.h"

/* Before any other call of libgit2. Safe to repeat, from any thread. */
void repo_start(void);

/* Passes on a result of libgit2: true unless it is negative; else "cannot DOING: why". */
bool repo_ok(int result, const char *doing, struct error *error);
const char *repo_last_error(void);

struct commit_id repo_id(const git_oid *oid);
bool repo_parse_id(const char *hex, git_oid *oid);

/* Each gives NULL if there is none, and the caller frees it. */
char *repo_setting(git_repository *repository, const char *key);
char *repo_remote_url(git_repository *repository, const char *name);
char *repo_main_remote(git_repository *repository); /* The name: origin, or else the first. */

bool repo_has_commit(git_repository *repository, const git_oid *commit);

/* NULL if it cannot be read. The caller frees it. */
git_tree *repo_tree_of(git_repository *repository, const git_oid *commit);

/* What the commit holds at `path`, if that is an object of this type. A submodule is a commit. */
bool repo_find(git_repository *repository, const git_oid *commit, const char *path,
               git_object_t type, git_oid *found);

enum repo_verdict {
    REPO_STOP,
    REPO_PASS,
    REPO_ENTER, /* For a folder. */
};

/* Either entry may be NULL. A folder's path ends in a slash. */
typedef enum repo_verdict repo_visitor(void *context, const char *path, const git_tree_entry *old,
                                       const git_tree_entry *new);

/* Visits the entries that differ between two trees, either of which may be NULL, under `prefix`.
 * libgit2's own diff lists both trees whole; this reads only the folders that differ. False if it
 * was stopped, or a folder could not be read. */
bool repo_each_difference(git_repository *repository, const char *prefix, const git_tree *before,
                          const git_tree *after, repo_visitor *visit, void *context);

/* The commit that a revision names. Gives libgit2's result. */
int repo_resolve(git_repository *repository, const char *revision, git_oid *commit);

struct workspace;
git_repository *workspace_repository(struct workspace *workspace);

/* A set of object ids, 20 bytes a slot. Start from {0}. */

struct oid_set {
    git_oid *slots;
    size_t count;
    size_t capacity;
};

/* False if it was there already. */
bool oid_set_add(struct oid_set *set, const git_oid *oid);
bool oid_set_has(const struct oid_set *set, const git_oid *oid);
void oid_set_clear(struct oid_set *set);

/* Git packs as files, streamed both ways. */

bool pack_file_write(git_packbuilder *builder, const char *path, struct error *error);

/* Adds a user's pack to a bare repository, unless it is damaged or refers to what neither holds. */
bool pack_file_import(git_repository *repository, const char *path, bool trusted,
                      struct error *error);

#endif
