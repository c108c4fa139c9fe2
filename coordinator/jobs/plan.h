/* A plan turns what is known of one job (its observations) into what to do next (task specs), and
 * at last into its report. It joins history to the pure search and comparison. It reads git, so it
 * runs on worker threads, one at a time for each plan; it touches no clock, socket or store.
 *
 * Its state is a function of its spec and observations: after a restart it is given all of them
 * again, in order, before it first decides. Thousands of plans may be alive, so an idle one holds
 * no files. */
#ifndef COORDINATOR_JOBS_PLAN_H
#define COORDINATOR_JOBS_PLAN_H

#include "coordinator/model/observation.h"
#include "coordinator/model/plan.h"
#include "coordinator/model/request.h"

struct plan_sources {
    const char *mirrors;
    const struct doc *recipe; /* Resolved for the job's first pool. */
    bool local;               /* Its repositories are the user's own, and any revision goes. */
    const char *pack;         /* The path of unpushed commits, or NULL. */
};

/* Brings the repository's mirror up to date and pins what the request names. Gives the encoded
 * job_pins, which the caller frees, or NULL. */
struct doc *plan_prepare(const struct plan_sources *sources, const struct request *request,
                         struct error *error);

struct plan;

/* `spec` is {job, request, pins, seed, pools: [names], recipes: {pool: resolved recipe}}. This does
 * no work yet. */
struct plan *plan_new(const char *mirrors, const struct doc *spec);
void plan_free(struct plan *plan);

void plan_observe(struct plan *plan, const struct observation *observation);

/* Fills `output`, which the caller clears. */
void plan_next(struct plan *plan, const struct plan_input *input, struct plan_output *output);

#endif
