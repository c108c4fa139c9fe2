/* The builds that jobs share.
 *
 * The store has the latest build of each key, which any job may replace or forget. So each job
 * keeps to the artifact that its own observation names, and its plan is told when that changes. */
#ifndef COORDINATOR_ENGINE_BUILDS_H
#define COORDINATOR_ENGINE_BUILDS_H

#include "coordinator/engine/task.h"
#include "coordinator/model/observation.h"
#include "coordinator/store/evidence.h"

struct own_build {
    char *artifact;        /* NULL if it failed. */
    struct doc *installed; /* What it wrote outside its folder, or NULL. */
};

/* The job's build; NULL if it has none, or the artifact has been pruned. */
const struct own_build *builds_find(const struct job *job, const char *pool,
                                    const struct build_ref *build);

bool builds_is_endpoint(const struct job *job, const char *commit);

/* Takes up one of the job's stored observations, if it is a build's. */
void builds_recall(struct job *job, const struct stored_observation *stored);
void builds_forget(struct job *job);

/* Adds an observation to job->news for each earlier build that could spare it one. These are not
 * stored: builds_claim does that for the few that a task goes on to launch. */
void builds_offer(struct job *job);
void builds_claim(struct job *job, const struct task_spec *spec);

/* Answers a task spec with what was built before, if it can. A copy above 0 is asked for to test
 * the others, so only one made since the job began will do. */
bool builds_reuse(struct job *job, const struct task_spec *spec);

/* Ends a task and its twins. `outcome` needs only what the agent reported, and `artifact` is NULL
 * unless it was built. With `lasting` false, no other job hears of it. */
void builds_conclude(struct task *task, struct observation outcome, const char *artifact,
                     bool lasting);

/* Parks a task that launches builds, and builds again what it lacks. */
void builds_replace_lost(struct task *task);

#endif
