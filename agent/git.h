/* The agent's use of libgit2. A store is a folder of packs. Each checkout has a small git folder of
 * its own, kept outside its files, which borrows a store's objects. */
#ifndef AGENT_GIT_H
#define AGENT_GIT_H

#include "common/error.h"
#include "common/table.h"

bool git_store_add_pack(const char *store, const char *pack_path, struct error *error);

struct git_checkout {
    const char *store;
    const char *commit;
    const char *git_folder;
    const char *folder;
    const char *tags;        /* The lines of `packed-refs`. */
    const char *shallow;     /* The commits at which the history is cut off, one a line. */
    const struct table *lfs; /* From the id of a pointer's blob to the path of its content. */
};

/* Makes `folder` hold the commit, rewriting only what differs from the last checkout with this
 * `git_folder` and leaving other files alone. ERROR_INPUT if no machine of this kind could. */
bool git_store_check_out(const struct git_checkout *checkout, struct error *error);

/* Whether `name`, and each folder between it and `root`, is a folder and no link. */
bool git_is_real_folder(const char *root, const char *name);

/* What git does to a file at checkout and libgit2 does not: LFS and `working-tree-encoding`. */

/* Applies to every checkout until it is stopped. `lfs` leads from the id of a pointer's blob to the
 * path of its content, and is borrowed meanwhile. Gives libgit2's result. */
int smudge_start(const struct table *lfs);
void smudge_stop(void);

#endif
