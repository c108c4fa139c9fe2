/* Checks a request for a job against the lab's projects, pools and limits, and makes the job. The
 * caller need not be enrolled: the coordinator makes one up for work that an alert starts. */
#ifndef COORDINATOR_ENGINE_SUBMIT_H
#define COORDINATOR_ENGINE_SUBMIT_H

#include "coordinator/engine/state.h"

enum {
    /* Open jobs are held in memory, at every start too, so a script gone wrong must be stopped. */
    SUBMIT_DEFAULT_MAX_JOBS = 10000
};

/* Gives the job for a request of docs/protocol.md, or 0. An `automatic` job goes after those that
 * people wait for, and waits for agents that a person would be told are missing. */
int64_t submit_job(struct engine *engine, const struct member *caller, const struct doc *request,
                   bool automatic, struct error *error);

/* The encoded spec that the job would have, which the caller frees; or NULL. */
struct doc *submit_make_spec(struct engine *engine, const char *team, const struct doc *request,
                             bool automatic, struct error *error);

/* Whether the caller may send commands, files and unpushed commits. */
bool submit_may_bring_code(const struct engine *engine, const struct member *caller);

/* Whether the team may start one more job, on the pool unless that is NULL. A refusal names the
 * limit. */
bool submit_check_quota(const struct engine *engine, const char *team, const char *pool,
                        struct error *error);

/* The names of the lab's projects and pools, sorted. The caller frees them. */
struct doc *submit_projects(const struct engine *engine);
struct doc *submit_pools(const struct engine *engine);
struct doc *submit_default_pools(const struct engine *engine,
                                 const char *team); /* To measure on. */

/* The project of that name, or without one the only project; else NULL. The caller frees it. */
char *submit_choose_project(const struct engine *engine, const char *name, struct error *error);

#endif
