/* From the words of a command line to an invocation. No I/O. */
#ifndef COORDINATOR_CLI_ARGUMENTS_H
#define COORDINATOR_CLI_ARGUMENTS_H

#include "coordinator/cli/command.h"

/* `words` leaves out the program's name. Without a command, `command` stays NULL, `wants_help` is
 * set, and `operands` holds the family that was named ("lab"), if any. Clear the invocation
 * whether or not this succeeds; after a failure it holds the command, if that was understood. */
bool arguments_parse(const struct command *const *commands, const char *const *words, size_t count,
                     struct invocation *invocation, struct error *error);
void invocation_clear(struct invocation *invocation);

#endif
