/* From a command line to a request (docs/protocol.md). */
#ifndef COORDINATOR_CLI_REQUEST_H
#define COORDINATOR_CLI_REQUEST_H

#include "coordinator/cli/session.h"

/* `request` comes with `kind`, `baseline` and `compare`, and may have `merge_base`, `project`,
 * `pools`, `options` and `command`. This adds the rest from the flags, whose options win. It checks
 * what can be checked here, warns on stderr, and uploads pinned files and unpushed commits. */
bool request_complete(struct session *session, const struct invocation *invocation,
                      struct doc *request, struct error *error);

/* Sets `local` in a request or a `resume`; in a lab it only refuses flags of no use there. */
bool request_add_local(struct session *session, const struct invocation *invocation,
                       struct doc *request, struct error *error);

#endif
