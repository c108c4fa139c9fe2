/* What a bisect does with its culprits before it reports them: it runs the recipe's `diagnose`
 * command on each and on the commit before it, and with --revert it measures the compare against
 * itself without each. `reverts` is a table that starts from {0} and is kept from turn to turn. */
#ifndef COORDINATOR_JOBS_FOLLOWUP_H
#define COORDINATOR_JOBS_FOLLOWUP_H

#include "coordinator/jobs/turn.h"

void followup_clear(struct table *reverts);

/* If not, what is missing is under way. */
bool followup_is_done(struct table *reverts, struct turn *turn,
                      const struct search_verdict *verdict);

/* Sets the members of `facts` that are about a diagnosis or a revert. */
void followup_describe(const struct table *reverts, struct measurements *pool,
                       const struct search_culprit *culprit, struct culprit_facts *facts);

#endif
