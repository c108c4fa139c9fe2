/* The files that a commit keeps in Git LFS, and getting their content. */
#ifndef COORDINATOR_HISTORY_LFS_H
#define COORDINATOR_HISTORY_LFS_H

#include "coordinator/history/home.h"

enum {
    LFS_OID_DIGITS = 64
};

struct lfs_file {
    char *path;
    git_oid pointer;              /* The blob that stands for it. */
    char oid[LFS_OID_DIGITS + 1]; /* The SHA-256 of its content. */
    int64_t size_bytes;
};

struct lfs_files {
    struct lfs_file *items;
    size_t count, capacity;
};

/* The pointers that have the attribute filter=lfs, less those that .lfsconfig excludes. */
bool lfs_list(const struct mirror *mirror, const git_oid *commit, struct lfs_files *files,
              struct error *error);
void lfs_files_clear(struct lfs_files *files);

/* Gives the path of the file's content, which the caller frees. If it is not here yet, `git lfs`
 * fetches all that the commit needs. NULL and ERROR_INPUT if it cannot be had. */
char *lfs_obtain(const struct home *home, const git_oid *commit, const struct lfs_file *file,
                 struct error *error);

#endif
