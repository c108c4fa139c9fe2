/* Parts of long text. What is returned is the caller's to free, and is printable. */
#ifndef COORDINATOR_REPORT_EXCERPT_H
#define COORDINATOR_REPORT_EXCERPT_H

#include <stddef.h>

/* A log as a terminal would have left it: no colour codes, and of a line that was drawn over only
 * the last state. Gives at most its last `lines` lines, without a final newline. */
char *excerpt_log(const char *log, size_t lines);

/* The first `lines` lines, likewise. *left_out is the number of the others. */
char *excerpt_start(const char *text, size_t lines, size_t *left_out);

#endif
