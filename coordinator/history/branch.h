/* Where commits lie on a branch's first-parent line. A position counts from the root, which is 1.
 */
#ifndef COORDINATOR_HISTORY_BRANCH_H
#define COORDINATOR_HISTORY_BRANCH_H

#include "common/doc.h"

/* Fetches the branch, and places what is new. Call it on a worker. `question` has:
 *
 *   recipe         flat
 *   branch
 *   known          the position of each commit that has been placed before; 0 if it is off the line
 *   sought         further revisions to place
 *   past, stride   asks for every `stride`th of the last `past` commits
 *
 * The answer, which the caller frees, is NULL on failure. It has:
 *
 *   tip
 *   commits    [{commit, position, time, title}] that are new or have moved, tagged ones too
 *   tags       the commit of each
 *   dropped    the known ones that a force push has taken off the line
 *   resolved   the id of each sought revision that names a commit
 *   past       ids, newest first */
struct doc *branch_survey(const char *mirrors, const struct doc *question, struct error *error);

#endif
