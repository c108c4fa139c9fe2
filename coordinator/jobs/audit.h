/* Whether the launches of a range's ends measure the commits' own code. Agents watch one launch of
 * each end that is not measured, and say what they saw in a block's `audit` (docs/protocol.md).
 *
 * Some findings make every measurement meaningless, and stop the job at once. Others only forbid
 * saying that nothing changed. */
#ifndef COORDINATOR_JOBS_AUDIT_H
#define COORDINATOR_JOBS_AUDIT_H

#include "coordinator/jobs/turn.h"

/* Before a turn is planned. Tells whether it has failed the job. */
bool audit_stops(struct turn *turn);

/* After a turn is planned. Turns a report that rules out a change into a failure if the launches
 * could not have shown that change, and otherwise notes what was checked. */
void audit_review(struct turn *turn);

#endif
