/* Tells the `webhooks` of lab.yaml of each job that ends: at least once, in spite of restarts, and
 * one call at a time for each, so that a slow one holds up no other. */
#ifndef COORDINATOR_SERVER_HOOKS_NOTIFIER_H
#define COORDINATOR_SERVER_HOOKS_NOTIFIER_H

#include "coordinator/engine/engine.h"

enum {
    NOTIFIER_TIMEOUT_MS = 30000,
    NOTIFIER_FIRST_RETRY_MS = 1000,
};

struct notifier;

struct notifier *notifier_new(struct engine *engine);
void notifier_free(struct notifier *notifier); /* After engine_stop. */

/* Its state has changed. */
void notifier_tell_of_regression(struct engine *engine, const struct doc *regression);

#endif
