/* Ctrl-C, SIGTERM and SIGHUP only set a flag, so that the command can stop cleanly. */
#ifndef COORDINATOR_CLI_INTERRUPT_H
#define COORDINATOR_CLI_INTERRUPT_H

#include <stdbool.h>

/* From here on. A second Ctrl-C, a moment after the first, ends the process at once. */
void interrupt_catch(void);
bool interrupt_wanted(void);

/* 128 plus the signal, as a shell would report it. */
int interrupt_exit_code(void);

#endif
