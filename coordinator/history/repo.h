/* What the files of this folder share of libgit2, whose types go no further. */
#ifndef COORDINATOR_HISTORY_REPO_H
#define COORDINATOR_HISTORY_REPO_H

#include <git2.h>

#include "common/error.h"
#include "coordinator/history/commit_id.h"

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

/* The commit that a revision names. Gives libgit2's result. */
int repo_resolve(git_repository *repository, const char *revision, git_oid *commit);

struct workspace;
git_repository *workspace_repository(struct workspace *workspace);

#endif
