/* Which agents lately held which builds. It is only a hint, so it forgets. Start from {0}. */
#ifndef COORDINATOR_SCHEDULER_AFFINITY_H
#define COORDINATOR_SCHEDULER_AFFINITY_H

#include "common/table.h"

enum {
    AFFINITY_HOLDERS = 4,
    AFFINITY_BUILDS = 20000, /* At least so many are remembered, and at most twice that. */
};

struct agent;

struct holders {
    struct agent *agents[AFFINITY_HOLDERS]; /* The latest first; NULL where there is none. */
};

struct affinity {
    struct table recent;
    struct table older;
};

void affinity_note(struct affinity *affinity, const char *build, struct agent *agent);
const struct holders *affinity_holders(const struct affinity *affinity, const char *build);
void affinity_clear(struct affinity *affinity);

#endif
