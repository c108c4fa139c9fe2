/* Sources for an agent. */
#ifndef COORDINATOR_HISTORY_PACK_H
#define COORDINATOR_HISTORY_PACK_H

#include "coordinator/history/origin.h"

enum {
    PACK_MAX_HAVES = 16,
    PACK_MAX_FOLDER_DEPTH = 512,
    PACK_MAX_PARENT_BYTES = 256 << 20, /* Of the parents' files that differ from the commit's. */
    /* A longer history is sent as commits alone, since its trees would be most of the clone. */
    PACK_MAX_COMMITS_WITH_TREES = 20000,
};

/* Git LFS's own variable. Set in a recipe's `env`, it leaves the pointers in place. */
#define PACK_SKIP_LFS "GIT_LFS_SKIP_SMUDGE"

/* libgit2 holds each file in memory whole, here and on the agent. */
#define PACK_MAX_FILE_BYTES (INT64_C(1) << 30)
/* Of the files in one pack, before they are compressed. */
#define PACK_MAX_BYTES (INT64_C(64) << 30)

/* Writes a git pack of the commit, its submodules' commits and the files of each and of its
 * parents, less what the commits in the list `have` hold. `have` is untrusted: what is unknown in
 * it is ignored. *submodules becomes [{path, commit}], parents first.
 *
 * It may fetch a submodule, so call it on a worker; any number may run at once. ERROR_INPUT means
 * that this commit's sources cannot be had (a limit is passed, or a submodule is not allowed or is
 * gone). */
bool history_write_pack(struct history_origin origin, const char *commit, const struct doc *have,
                        const char *pack_path, struct doc **submodules, struct error *error);

/* The rest follow history_write_pack, and are for a worker too. */

/* Writes an archive of the history and tags of the commit and its submodules, and if `with_lfs` of
 * the list of their LFS files. It leaves out what `held` covers: the untrusted marks that the agent
 * was given before. Those that this archive changes are set in the map `marks`. */
bool history_write_ancestry(struct history_origin origin, const char *commit,
                            const struct doc *held, bool with_lfs, const char *archive_path,
                            struct doc *marks, struct error *error);

/* Writes an archive of the content of those LFS files of the commit whose ids are in the list
 * `wanted`. ERROR_INPUT if one cannot be had. */
bool history_write_lfs(struct history_origin origin, const char *commit, const struct doc *wanted,
                       const char *archive_path, struct error *error);

/* *path becomes that of one LFS file of the commit, which the caller frees, or NULL. */
bool history_find_lfs(struct history_origin origin, const char *commit, char **path,
                      struct error *error);

#endif
