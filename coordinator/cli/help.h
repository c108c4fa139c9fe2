/* The command tables as help. No I/O. */
#ifndef COORDINATOR_CLI_HELP_H
#define COORDINATOR_CLI_HELP_H

#include "coordinator/cli/command.h"
#include "coordinator/report/style.h"

#define HELP_TAGLINE "find the commit that slowed a benchmark"

/* `family` is NULL for all commands, or a first word such as "lab". */
void help_overview(const char *family, struct style style, struct buffer *out);
void help_command(const struct command *command, struct style style, struct buffer *out);

/* A flag's help, with its choices if it has any. The caller frees it. */
char *help_for_flag(const struct flag_group *group, const struct flag *flag);

#endif
