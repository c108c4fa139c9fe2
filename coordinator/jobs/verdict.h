/* The search's verdict as the report of docs/json.md. */
#ifndef COORDINATOR_JOBS_VERDICT_H
#define COORDINATOR_JOBS_VERDICT_H

#include "coordinator/jobs/turn.h"

/* Whether it is one confirmed commit, with a step of the kind sought. */
static inline bool verdict_blames(const struct search_culprit *culprit)
{
    return culprit->sought && culprit->reason == SEARCH_REASON_NONE;
}

/* Concludes the turn. The report's culprits are in the verdict's order. `openings` has, for each
 * commit that the search looked into, {lines (how many it brought in), bases, failure}. */
void verdict_report(struct turn *turn, const struct search_verdict *verdict, size_t candidates,
                    const struct doc *openings);

#endif
