/* Pools whose agents are Slurm jobs, submitted when work waits; see docs/slurm.md. */
#ifndef COORDINATOR_SERVER_SLURM_SLURM_H
#define COORDINATOR_SERVER_SLURM_SLURM_H

#include "coordinator/engine/engine.h"

/* The name of a stored value: {pool: a sentence on why Slurm has given it no agent yet}. */
#define SLURM_NEWS "slurm-news"

struct slurm;

/* Follows the engine and its settings. It runs nothing while no pool uses Slurm. */
struct slurm *slurm_new(struct engine *engine);
/* After engine_stop. Allocations stay, to be taken up after a restart. */
void slurm_free(struct slurm *slurm);

#endif
