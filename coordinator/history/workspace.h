/* The user's own repository, as the command line sees it. Its work tree, index and refs are only
 * ever read. Every failure that the user can fix is ERROR_INPUT and says how. */
#ifndef COORDINATOR_HISTORY_WORKSPACE_H
#define COORDINATOR_HISTORY_WORKSPACE_H

#include "common/error.h"
#include "coordinator/history/origin.h"

struct workspace;

/* The repository at or around `folder`. NULL on failure: ERROR_NOT_FOUND if there is none,
 * ERROR_INPUT if it cannot be used (SHA-256, reftable, another user's). */
struct workspace *workspace_open(const char *folder, struct error *error);
void workspace_free(struct workspace *workspace);

/* Absolute: the top of the work tree, or a bare repository itself. */
const char *workspace_root(const struct workspace *workspace);

/* Whether a recipe's `repo` is a URL (scp-style too) rather than a path. */
bool workspace_is_url(const char *repo);

/* Whether it seems to be a clone of this URL or of a fork: the project's name is the same. */
bool workspace_is_clone_of(struct workspace *workspace, const char *url);

/* The revision that stands for the files as they are now, with new ones that are not ignored. It
 * resolves to a commit on top of HEAD that lives only in this workspace's memory and in the packs
 * that it writes; or to HEAD, if nothing differs. */
#define WORKSPACE_WORK_TREE "the work tree"

/* Takes any syntax that names a commit. */
bool workspace_resolve(struct workspace *workspace, const char *revision, struct commit_id *commit,
                       struct error *error);

struct revision_range {
    const char *baseline;
    const char *compare;
    bool merge_base; /* A...B: start from the merge base of the two. */
    bool any_pair;   /* For a comparison, in which neither need descend from the other. */
};

/* Resolves both ends. Unless `any_pair`, it fails for a range that is
 * empty, reversed, diverged, unrelated or cut off by a shallow clone. */
bool workspace_resolve_range(struct workspace *workspace, struct revision_range range,
                             struct commit_id *baseline, struct commit_id *compare,
                             struct error *error);

/* Whether HEAD has the path, which starts at the top. */
bool workspace_has_committed(struct workspace *workspace, const char *path);

/* Whether tracked files differ from HEAD. */
bool workspace_has_edits(struct workspace *workspace);

/* Writes to `pack_path` whatever the two commits need beyond the remote-tracking branches. If that
 * is nothing, *written is false and there is no file. A repository without remotes counts as wholly
 * unpushed, so send the pack only where the team has `own_code`: the lab may have the commits. */
bool workspace_pack_unpushed(struct workspace *workspace, const struct commit_id *baseline,
                             const struct commit_id *compare, const char *pack_path, bool *written,
                             struct error *error);

/* The same for the commit of the work tree alone. */
bool workspace_pack_edits(struct workspace *workspace, const struct commit_id *edited,
                          const char *pack_path, bool *written, struct error *error);

#endif
