/* One visit to Slurm, made on a worker. Slurm's queue and the lab's keys are all the state there
 * is: each visit makes them agree, so a crash at any point leaves nothing behind for long. */
#ifndef COORDINATOR_SERVER_SLURM_ROUND_H
#define COORDINATOR_SERVER_SLURM_ROUND_H

#include "common/doc.h"

enum {
    /* A key lasts for its time limit and for this long in the queue. */
    ROUND_QUEUE_MS = 24 * 3600 * 1000
};

struct round {
    char *folder;
    char *prefix;         /* Of the names of this lab's agents, in Slurm and among its keys. */
    struct doc *settings; /* The lab's. */
    struct doc *cancel;   /* Slurm's job numbers. */
    struct doc *submit;   /* {pool: how many} */

    struct doc *refusals; /* {pool: why sbatch failed} */
    /* {agent: {id, running, ends_ms, reason, pool, expires_ms}}; NULL with `error` if
     * Slurm did not say. */
    struct doc *allocations;
    struct error error;
};

/* With nothing to cancel or submit yet. */
struct round *round_new(const char *folder, const char *prefix, const struct doc *settings);
void round_free(struct round *round);

void round_run(struct round *round);

#endif
