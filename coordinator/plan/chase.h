/* The `bisect` command that would chase a row of a comparison. */
#ifndef COORDINATOR_PLAN_CHASE_H
#define COORDINATOR_PLAN_CHASE_H

#include "coordinator/plan/turn.h"

/* The words that all rows share, or NULL if the two revisions make no range. The caller frees both
 * this and the line for a shell that chase_command gives. */
struct doc *chase_stem(struct turn *turn);
char *chase_command(const struct doc *stem, const struct turn *turn,
                    const struct notebook *notebook, const struct series *series);

#endif
