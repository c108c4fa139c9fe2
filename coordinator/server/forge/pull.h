/* Pull requests: measuring one on request, its commit status, and telling one of its regression.
 *
 * No comment says which commit a pull request is at, and events come in any order. So each of these
 * first has the publisher look the pull request up, and decides on that. A thread gains:
 *
 *   pull       its number
 *   lookup     a count above 0 while a lookup is due; it grows with each further cause
 *   asked      the request that waits for it: {command, user, by_person, time or head}
 *   head, fork the commit that is measured, and whether it comes from another repository
 *   stale      the commit that has been pushed since
 *   labelled   it has its project's label
 *   merged     for telling: the commit whose pull request is sought
 *   status     a hash of the commit status that was last sent */
#ifndef COORDINATOR_SERVER_FORGE_PULL_H
#define COORDINATOR_SERVER_FORGE_PULL_H

#include "coordinator/engine/state.h"
#include "coordinator/server/forge/api.h"

/* For a post from post_of_pull; or, with its parsed command, for `/culprit compare`. */
void pull_take_post(struct engine *engine, const struct doc *post, const struct doc *command);

/* Has the thread of a `/culprit bisect` wait for a lookup. */
void pull_prepare_bisect(struct doc *thread, const struct doc *post, const struct doc *command);

/* A job has ended. */
void pull_tell_of_culprits(struct engine *engine, const struct doc *head);

char *pull_lookup_path(const struct doc *thread); /* The caller frees it. */

/* The answer is final: API_DONE, or a refusal that no retry would mend. */
void pull_take_lookup(struct engine *engine, struct doc *thread, const struct api_answer *answer);

/* Starts an entry that has a `team`, and whose `request` is ready to submit. Gives an outcome as
 * dispatch_request does. */
struct doc *pull_start_entry(struct engine *engine, const struct doc *entry);

/* The body of the commit status for a comparison's thread, or NULL. `job` and `url` may be NULL. */
struct doc *pull_status(const struct doc *thread, const struct doc *job, const char *url);

#endif
