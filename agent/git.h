/* The agent's use of libgit2. A store is a folder of packs. Each checkout has a small git folder of
 * its own, kept outside its files, which borrows a store's objects. */
#ifndef AGENT_GIT_H
#define AGENT_GIT_H

#include "common/error.h"

bool git_store_add_pack(const char *store, const char *pack_path, struct error *error);

/* Makes `folder` hold the commit, rewriting only what differs from the last checkout with this
 * `git_folder` and leaving other files alone. ERROR_INPUT if no machine of this kind could. */
bool git_store_check_out(const char *store, const char *commit, const char *git_folder,
                         const char *folder, struct error *error);

#endif
