/* Where a job's commits come from, and how the revisions that it names become commit ids. */
#ifndef COORDINATOR_HISTORY_SOURCE_H
#define COORDINATOR_HISTORY_SOURCE_H

#include "common/doc.h"
#include "coordinator/history/workspace.h"

struct source {
    const char *repo;       /* A path or URL. It is trusted: never take it from a lab's user. */
    bool local;             /* It is the user's own, and any revision goes. */
    const struct doc *refs; /* Globs; NULL for all branches and tags. */
    const struct doc *submodule_urls; /* Globs. */
    int64_t pull;                     /* A pull request whose commits count as reached too; or 0. */
    const char *pack;                 /* The path of unpushed commits, or NULL. */
};

struct pinned {
    char *repository; /* The mirror's name. */
    char *commit_url; /* NULL if the source is on no known kind of host. */
    struct commit_id baseline, compare;
};

/* Creates or updates the mirror, resolves the range's untrusted revisions in it and holds them.
 * Whether they make a range is left to history_range. It may fetch, so call it on a worker. */
bool source_pin(const char *mirrors, const struct source *source, struct revision_range range,
                struct pinned *pinned, struct error *error);
void pinned_clear(struct pinned *pinned);

#endif
