/* The builds that jobs share. A `build` argument is {commit, clean}. */
#ifndef COORDINATOR_ENGINE_BUILDS_H
#define COORDINATOR_ENGINE_BUILDS_H

#include "coordinator/engine/task.h"

struct hash builds_key(const struct job *job, const char *pool, const struct doc *build);

/* The blob, which the caller frees; NULL if it was never built or has been pruned. */
char *builds_artifact(const struct job *job, const char *pool, const struct doc *build);

/* Answers a wish with what was built before, if it can. */
bool builds_reuse(struct job *job, const struct doc *wish);

/* Adds a fact to job->news for each earlier build that could spare it one. These are not stored:
 * builds_claim does that for the few that it goes on to measure. */
void builds_offer(struct job *job);
void builds_claim(struct job *job, const struct doc *wish);
void builds_note_known(struct job *job, const struct doc *fact, const char *build_key);

/* Ends a task and its twins with a build fact, which this completes. `artifact` is NULL unless it
 * was built. With `lasting` false, no later job hears of it. */
void builds_conclude(struct task *task, struct doc *fact, const char *artifact, bool lasting);

/* Parks a measuring task and builds again what it lacks. */
void builds_replace_lost(struct task *task);

#endif
