/* Which commits `ignore_paths` covers. */
#ifndef COORDINATOR_HISTORY_IGNORED_H
#define COORDINATOR_HISTORY_IGNORED_H

#include "common/doc.h"
#include "coordinator/history/repo.h"

/* Whether every path that differs between the two trees matches a glob, or lies in a folder that
 * does. The trees stand at `prefix`, which is "" or a submodule's path. */
bool ignored_difference(git_repository *repository, const struct doc *globs, const char *prefix,
                        const git_tree *before, const git_tree *after);

#endif
