/* Which secrets the lab and each job have. They are masked as text comes in, before it is stored,
 * so that no page, comment or webhook has to. */
#ifndef COORDINATOR_ENGINE_MASKING_H
#define COORDINATOR_ENGINE_MASKING_H

#include "coordinator/engine/state.h"

/* Fills engine->secrets from the settings, the files that they name, the lab's keys and this
 * process's environment. */
void masking_read_lab(struct engine *engine);

/* Those of a job, on top of the lab's; the caller clears them. `local` may be NULL. */
struct secrets masking_of_job(const struct engine *engine, const struct doc *spec,
                              const struct doc *local);

/* The files that an agent on the lab's own machine must hide from its commands, or NULL. The caller
 * frees the list. */
struct doc *masking_private_paths(const struct engine *engine);

/* Changes a project's recipe for code from a fork, at this commit: its secret variables go, and its
 * builds and its harness are kept apart from all others. Fails if a command holds a secret. */
bool masking_disarm_recipe(const struct engine *engine, struct doc *recipe, const char *commit,
                           struct error *error);

/* Masks what release 0.1 has stored, the first time that its store is opened. */
void masking_upgrade_store(struct engine *engine);

#endif
