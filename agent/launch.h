/* One launch of one build: the command, once for each batch of benchmarks, and what it gave. */
#ifndef AGENT_LAUNCH_H
#define AGENT_LAUNCH_H

#include "agent/meter.h"

struct launch {
    const char *folder;
    const char *commit;
    const struct meter *meter;
    bool first;                /* Of its task. */
    size_t spilled_bytes;      /* Of outputs that have left the task's data for its bundle. */
    struct doc *record;        /* Filled as docs/protocol.md says; outputs go to the task's data. */
    struct accesses *accesses; /* If not NULL, the launch is watched, and must not be measured. */

    /* Out. */
    struct background background; /* Only of a watched launch. */
    bool disturbed;               /* As in struct command. */
};

bool launch_perform(struct task *task, struct launch *launch, struct error *error);

#endif
