/* A commit of the user's work tree, made without writing to their repository. */
#ifndef COORDINATOR_HISTORY_EDITS_H
#define COORDINATOR_HISTORY_EDITS_H

#include "coordinator/history/repo.h"

/* Gives HEAD if nothing differs from it. The same files always give the same id, so their build is
 * kept. From here on, whatever is written through `repository` stays in memory. */
bool edits_commit(git_repository *repository, git_oid *commit, struct error *error);

#endif
