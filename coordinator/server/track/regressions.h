/* The life of a regression: suspected in a history, confirmed or dismissed by a bisect, triaged by
 * people, and fixed once a later commit wins its loss back. docs/tracking.md has its keys. */
#ifndef COORDINATOR_SERVER_TRACK_REGRESSIONS_H
#define COORDINATOR_SERVER_TRACK_REGRESSIONS_H

#include "coordinator/analysis/detect/suspicion.h"
#include "coordinator/engine/state.h"
#include "coordinator/store/trends.h"

/* Records that the job is bisecting a suspicion in the trend. */
void regressions_suspect(struct engine *engine, struct trend_place place, const struct trend *trend,
                         const struct suspicion *suspicion, int64_t job);

/* Takes the verdict of a bisect that a history or an alert started. `head` is its job record. */
void regressions_settle(struct engine *engine, const struct doc *head);

/* A force push has taken the commit off the branch. */
void regressions_drop_commit(struct engine *engine, const char *project, const char *commit);

/* Gives the regression, which the caller frees; or NULL. `note` may be NULL. */
struct doc *regressions_triage(struct engine *engine, const char *user, int64_t id,
                               const char *state, const char *note, struct error *error);

#endif
