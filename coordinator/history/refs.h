/* Which revisions a lab's users may name. */
#ifndef COORDINATOR_HISTORY_REFS_H
#define COORDINATOR_HISTORY_REFS_H

#include "common/doc.h"
#include "coordinator/history/repo.h"

enum {
    REFS_MAX_REVISION_BYTES = 255
};

/* A recipe's `refs` as a list of full globs: `release/x` is a branch. None gives all branches and
 * tags. The caller frees it. */
struct doc *refs_expand(const struct doc *refs);

/* Allows an id or a ref's name, followed by steps such as ~3, ^2 or ^{commit}. All else is refused:
 * searches by regular expression above all. */
bool refs_check_revision(const char *revision, struct error *error);

/* Whether the commit is an ancestor of, or is, a ref that matches one of the globs. */
bool refs_reach(git_repository *repository, const struct doc *globs, const git_oid *commit);

#endif
