/* From the words of a command line to an invocation. No I/O. */
#ifndef COORDINATOR_CONFIG_FLAGS_ARGUMENTS_H
#define COORDINATOR_CONFIG_FLAGS_ARGUMENTS_H

#include "coordinator/config/flags/syntax.h"

/* `words` leaves out the program's name. Without a command, `command` stays NULL, `wants_help` is
 * set, and `operands` holds the family that was named ("lab"), if any. Clear the invocation
 * whether or not this succeeds; after a failure it holds the command, if that was understood. */
bool arguments_parse(const struct command *const *commands, const char *const *words, size_t count,
                     struct invocation *invocation, struct error *error);
void invocation_clear(struct invocation *invocation);

/* Sets a request's two ends from `A B`, `A..B` or `A...B`. As in git, a side that is left out is
 * HEAD. */
bool arguments_read_range(const struct doc *operands, struct doc *request, struct error *error);

#endif
