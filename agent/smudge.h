/* What git does to a file at checkout and libgit2 does not: LFS and `working-tree-encoding`. */
#ifndef AGENT_SMUDGE_H
#define AGENT_SMUDGE_H

#include "common/table.h"

/* Applies to every checkout until it is stopped. `lfs` leads from the id of a pointer's blob to the
 * path of its content, and is borrowed meanwhile. Gives libgit2's result. */
int smudge_start(const struct table *lfs);
void smudge_stop(void);

#endif
