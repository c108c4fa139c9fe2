/* Slurm's own programs: sbatch, squeue and scancel. Each call blocks, for a minute at most. */
#ifndef COORDINATOR_SERVER_SLURM_CLIENT_H
#define COORDINATOR_SERVER_SLURM_CLIENT_H

#include "common/doc.h"
#include "common/key.h"

/* Submits an agent under its key's name. `settings` is a pool's `slurm`, with `agent` set. */
bool client_submit(const struct doc *settings, const struct key_file *key, struct error *error);

/* This user's unfinished jobs whose names start so: {name: {id, running, suspended, ends_ms,
 * reason}}. NULL on failure. */
struct doc *client_list(const char *prefix, struct error *error);

bool client_cancel(int64_t id, struct error *error);

#endif
