/* Sources for an agent. */
#ifndef COORDINATOR_HISTORY_PACK_H
#define COORDINATOR_HISTORY_PACK_H

#include "coordinator/history/origin.h"

enum {
    PACK_MAX_HAVES = 16,
    PACK_MAX_FOLDER_DEPTH = 512,
};

/* libgit2 holds each file in memory whole, here and on the agent. */
#define PACK_MAX_FILE_BYTES (INT64_C(1) << 30)
/* Of the files in one pack, before they are compressed. */
#define PACK_MAX_BYTES (INT64_C(64) << 30)

/* Writes a git pack of the commit, its submodules' commits and all their trees, without parents and
 * less what the commits in the list `have` hold. `have` is untrusted: what is unknown in it is
 * ignored. *submodules becomes [{path, commit}], parents first.
 *
 * It may fetch a submodule, so call it on a worker; any number may run at once. ERROR_INPUT means
 * that this commit's sources cannot be had (a limit is passed, or a submodule is not allowed or is
 * gone). */
bool history_write_pack(struct history_origin origin, const char *commit, const struct doc *have,
                        const char *pack_path, struct doc **submodules, struct error *error);

#endif
