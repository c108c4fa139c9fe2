/* The two ends of a request: `baseline`, `compare` and `merge_base`. */
#ifndef COORDINATOR_CLI_REVISIONS_H
#define COORDINATOR_CLI_REVISIONS_H

#include "coordinator/cli/session.h"

/* Checks the range in the repository around `folder`, and turns both ends into ids.
 * *root becomes the repository's absolute path, which the caller frees. */
bool revisions_pin_here(struct doc *request, const char *folder, char **root, struct error *error);

/* Leaves to the lab what it can resolve. What only our repository knows (HEAD, origin/main,
 * unpushed work) becomes an id, and unpushed commits are uploaded if the team may send them.
 * With a NULL `folder`, ours is the repository around the current one, if there is any. */
bool revisions_pin_for_lab(struct session *session, struct doc *request, const char *folder,
                           struct error *error);

#endif
