/* The files that a watched command opened. */
#ifndef AGENT_ACCESSES_H
#define AGENT_ACCESSES_H

#include "agent/platform/platform.h"
#include "common/table.h"

/* Start from {0}. */
struct accesses {
    struct table paths; /* As the command gave them: to its `enum access` flags, as an index. */
    bool unseen;        /* Some run of the command could not be watched. */
};

void accesses_add(struct accesses *accesses, enum access access, const char *path);
void accesses_clear(struct accesses *accesses);

/* For a launch in `folder`: {own, outside}, each a map from the regular files that it used to
 * their flags. Own paths start from the folder. The rest of the agent's work folder, `root`, and
 * the caches of build tools are left out. The caller frees it. */
struct doc *accesses_of_launch(const struct accesses *accesses, const char *root,
                               const char *folder);

/* For a build: a map from each file that it left outside `root` and those caches, to a short hash
 * of its bytes. Of very many, those written last. The caller frees it. */
struct doc *accesses_of_build(const struct accesses *accesses, const char *root, int64_t start_ms);

/* What follows `folder` and a slash in `path`, or NULL if the path is not below it. */
const char *accesses_below(const char *path, const char *folder);

#endif
