/* Which agents lately held which builds. It is only a hint, so it forgets. Start from {0}. */
#ifndef COORDINATOR_SCHEDULER_AFFINITY_H
#define COORDINATOR_SCHEDULER_AFFINITY_H

#include "common/table.h"

enum {
    AFFINITY_HOLDERS = 4, /* Remembered for each build. */
    AFFINITY_BUILDS = 64, /* Remembered for each agent. */
};

struct agent;

/* In both, the latest is first, and NULL fills the rest. */
struct holders {
    struct agent *agents[AFFINITY_HOLDERS];
};

struct holdings {
    char *builds[AFFINITY_BUILDS];
};

struct affinity {
    struct table holders; /* By build. */
};

void affinity_note(struct affinity *affinity, const char *build, struct agent *agent);
const struct holders *affinity_holders(const struct affinity *affinity, const char *build);
/* Before the agent is freed. */
void affinity_forget(struct affinity *affinity, struct agent *agent);
void affinity_clear(struct affinity *affinity);

#endif
