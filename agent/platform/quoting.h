/* Windows takes a command as one line. This makes that line; it calls no OS, and is tested on any.
 */
#ifndef AGENT_PLATFORM_QUOTING_H
#define AGENT_PLATFORM_QUOTING_H

#include "common/doc.h"

/* For a program that splits its line as the C runtime does. `program` replaces the first argument.
 */
void quoting_for_program(const char *program, const struct doc *arguments, struct buffer *line);

/* These give what follows cmd.exe, and fail with ERROR_INPUT on what cmd would misread. */
bool quoting_for_shell(const char *text, struct buffer *line, struct error *error);
bool quoting_for_batch_file(const char *path, const struct doc *arguments, struct buffer *line,
                            struct error *error);

#endif
