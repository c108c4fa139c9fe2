/* The builds that jobs share. A `build` argument is {commit, clean, copy}, where `copy`
 * counts the builds of that commit from 0.
 *
 * The store has the latest build of each key, which any job may replace. So each job keeps to the
 * artifact that its own observation names, and its plan is told whenever that changes. */
#ifndef COORDINATOR_ENGINE_BUILDS_H
#define COORDINATOR_ENGINE_BUILDS_H

#include "coordinator/engine/task.h"

struct hash builds_key(const struct job *job, const char *pool, const struct doc *build);

/* The job's blob; NULL if it has none, or that has been pruned. */
const char *builds_artifact(const struct job *job, const char *pool, const struct doc *build);

/* What that build wrote outside its folder, as its agent reported it; or NULL. */
const struct doc *builds_installed(const struct job *job, const char *pool,
                                   const struct doc *build);

bool builds_is_endpoint(const struct job *job, const char *commit);

/* Answers a task spec with what was built before, if it can. A copy above 0 is asked for to test the
 * others, so only one made since the job began will do. */
bool builds_reuse(struct job *job, const struct doc *task_spec);

/* Adds an observation to job->news for each earlier build that could spare it one. These are not stored:
 * builds_claim does that for the few that it goes on to measure. */
void builds_offer(struct job *job);
void builds_claim(struct job *job, const struct doc *task_spec);

/* Takes up a row of store_observations, if it is a build's. */
void builds_recall(struct job *job, const struct doc *row);

/* Ends a task and its twins with a build observation, which this completes. `artifact` is NULL unless it
 * was built. With `lasting` false, no later job hears of it. */
void builds_conclude(struct task *task, struct doc *observation, const char *artifact, bool lasting);

/* Parks a measuring task and builds again what it lacks. */
void builds_replace_lost(struct task *task);

#endif
