/* Sources for an agent. */
#ifndef COORDINATOR_HISTORY_PACK_H
#define COORDINATOR_HISTORY_PACK_H

#include "common/doc.h"

enum {
    PACK_MAX_HAVES = 16
};

/* Writes a git pack of the commit, its submodules' commits and all their trees, without parents and
 * less what the commits in the list `have` hold. `have` is untrusted: what is unknown in it is
 * ignored. *submodules becomes [{path, commit}], parents first.
 *
 * It may fetch a submodule, so call it on a worker; any number may run at once. ERROR_INPUT means
 * that this commit's sources cannot be had (a submodule that is not allowed, or is gone). */
bool history_write_pack(const char *mirrors, const char *repository, const char *commit,
                        const struct doc *have, const char *pack_path, struct doc **submodules,
                        struct error *error);

#endif
