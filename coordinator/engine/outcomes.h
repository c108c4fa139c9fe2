/* Turns what an agent reports into observations. */
#ifndef COORDINATOR_ENGINE_OUTCOMES_H
#define COORDINATOR_ENGINE_OUTCOMES_H

#include "coordinator/engine/task.h"

/* The request `done`; empties `data`. A result that has counted before is accepted again. */
void outcomes_report(struct engine *engine, const char *agent, const struct doc *message,
                     struct buffer *data, struct callback callback);

/* The `log` of the request `renew`. */
void outcomes_note_log(struct task *task, const char *latest, const char *step);

/* Ends a leased task because its commit's sources, or its harness's, cannot be had. */
void outcomes_lack_source(struct task *task, bool harness, const char *reason);

#endif
