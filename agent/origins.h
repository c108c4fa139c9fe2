/* Where the code came from that the launches of a range's two ends ran. */
#ifndef AGENT_ORIGINS_H
#define AGENT_ORIGINS_H

#include "common/doc.h"

struct origins_end {
    const char *folder;          /* Its run folder. */
    const struct doc *files;     /* From accesses_of_launch. */
    const struct doc *installed; /* As its build reported it, or NULL. */
};

/* Gives the `files` of an audit, as in docs/protocol.md. `work_tree` may be NULL. The caller frees
 * it. */
struct doc *origins_compare(const struct origins_end ends[2], const char *work_tree);

#endif
