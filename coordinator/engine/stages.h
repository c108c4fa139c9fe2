/* The three stages of a job. Each does its work and says how that went; lifecycle.c alone decides
 * what follows. */
#ifndef COORDINATOR_ENGINE_STAGES_H
#define COORDINATOR_ENGINE_STAGES_H

#include "coordinator/engine/state.h"

struct stage_outcome {
    struct doc *report; /* The job's answer, if it has one. The caller frees it. */
    struct error error; /* Unless its kind is ERROR_NONE, the stage has failed. */
};

/* The part of a stage that runs on a worker. Each stage has it as the first member of its own
 * struct. */
struct stage {
    enum work_queue queue;
    void (*run)(struct stage *stage); /* It may touch only the stage. */
    /* Back on the loop, unless the job was closed meanwhile. */
    void (*finish)(struct stage *stage, struct job *job, struct stage_outcome *outcome);
    void (*free)(struct stage *stage);
    bool has_run;
};

/* pinning.c: fetches the job's repository, and pins its revisions and its project's files. */

struct stage *pinning_new(struct job *job, struct error *error); /* NULL on failure. */

/* The job's recipe for one pool and OS. The caller frees it; NULL on failure. */
struct doc *pinning_recipe(const struct job_spec *spec, const char *os, const char *pool,
                           struct error *error);

/* Without making a job, finds out whether the spec's revisions exist and, unless it is a
 * comparison, whether a range lies between them. */
void pinning_check_revisions(struct engine *engine, const struct doc *spec,
                             struct callback callback);

/* binding.c: chooses a platform and a toolchain in each of the job's pools. */

/* Binds the job, or else sets job->waiting_pool. False only if the job cannot go on. */
bool binding_choose(struct job *job, struct error *error);

/* A hash of the submitter's variables, without those that differ between terminals. */
struct hash binding_environment(const struct job *job);

/* planning.c: gives the job's plan its observations, and turns the answer into tasks. */

struct stage *planning_new(struct job *job);

/* The next plan is made from the store. */
void planning_forget(struct job *job);

/* Names the culprits of the job's stored report to the other jobs on the same repository. */
void planning_spread_suspects(const struct job *job);

#endif
