/* Follows each project's branch: has its newest commit measured, looks for changes in the results,
 * and has them bisected. It only submits ordinary jobs, and what it must remember is in the store.
 */
#ifndef COORDINATOR_SERVER_TRACK_TRACKER_H
#define COORDINATOR_SERVER_TRACK_TRACKER_H

#include "coordinator/engine/state.h"
#include "coordinator/store/trends.h"

struct tracker;

struct tracker *tracker_new(struct engine *engine);
void tracker_free(struct tracker *tracker); /* After engine_stop. */

/* The question for branch_survey, with an empty `sought` of the caller's to fill. NULL on failure.
 */
struct doc *tracker_make_question(struct engine *engine, const char *project, struct error *error);
void tracker_take_survey(struct engine *engine, const char *project, const struct doc *survey);

/* New results have been stored. */
void tracker_notice(struct tracker *tracker, struct trend_place place);

#endif
