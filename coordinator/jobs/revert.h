/* --revert: the compare, measured against itself without each culprit. `reverts` is a table that
 * starts from {0} and is kept from turn to turn. */
#ifndef COORDINATOR_JOBS_REVERT_H
#define COORDINATOR_JOBS_REVERT_H

#include "coordinator/jobs/turn.h"

void reverts_clear(struct table *reverts);

/* If not, what is missing is under way. */
bool reverts_are_done(struct table *reverts, struct turn *turn,
                      const struct search_verdict *verdict);

/* Adds `revert` to a culprit's entry in the report, if one was tried. */
void reverts_report(const struct table *reverts, struct turn *turn,
                    const struct search_culprit *culprit, struct doc *entry);

#endif
