/* Shell commands, run in the scratch folder with the built programs on PATH.
 * What is returned lives as long as the process. */
#ifndef TESTS_SUPPORT_SHELL_H
#define TESTS_SUPPORT_SHELL_H

#include <sys/types.h>

#include "common/doc.h"

struct outcome {
    int code; /* 128 plus the signal, if one ended it. */
    const char *out;
    const char *err;
    const struct doc *json; /* `out`, if it is JSON. */
};

PRINTF_LIKE(1) struct outcome shell_run(const char *format, ...);

/* Ends the test unless the command succeeds. Gives its output without the last newline. */
PRINTF_LIKE(1) const char *shell_must(const char *format, ...);

/* Repeats the command until it succeeds; ends the test if it never does. */
PRINTF_LIKE(1) void shell_until(const char *format, ...);

/* In the background. Begin the command with `exec` for the id to be the program's own. */
struct child {
    pid_t id;
    const char *out_path;
    const char *err_path;
};

PRINTF_LIKE(1) struct child shell_start(const char *format, ...);
struct outcome shell_wait(struct child child);
struct outcome shell_stop(struct child child, int signal);

/* Parses JSON in which ' stands for ". */
PRINTF_LIKE(1) struct doc *json_of(const char *format, ...);

#endif
