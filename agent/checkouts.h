/* Keeps a launch from seeing a checkout. An agent's own is gone by then, but artifacts may name
 * that of the agent that built them, which on one machine may hold another commit just now. So a
 * checkout exists only under its agent's exclusive lock, and launches hold a shared one. `root` is
 * an agent's work folder. */
#ifndef AGENT_CHECKOUTS_H
#define AGENT_CHECKOUTS_H

#include "common/doc.h"
#include "common/lock.h"

/* Builds run in this folder of the root. It exists only meanwhile. */
#define CHECKOUTS_FOLDER "culprit-checkout"

/* When an agent starts: makes its locks, and removes a checkout that an earlier one left. */
bool checkouts_prepare(const char *root, struct error *error);

/* Waits until no launch could see this agent's checkout. NULL on failure. */
struct lock *checkouts_lock_own(const char *root, struct error *error);

/* Adds to a map, as keys, the roots on this machine whose checkout a file in the folder names. */
bool checkouts_find_named(const char *folder, struct doc *roots, struct error *error);

/* Start from {0}. */
struct checkouts_hold {
    struct lock **locks;
    size_t count;
    size_t capacity;
};

/* Waits until none of these roots has a checkout, and keeps it so until the hold is cleared. */
bool checkouts_keep_away(struct checkouts_hold *hold, const struct doc *roots, struct error *error);
void checkouts_clear_hold(struct checkouts_hold *hold);

#endif
