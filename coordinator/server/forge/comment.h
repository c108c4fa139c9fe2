/* The text of a thread's comment. No I/O. What is returned is the caller's to free. */
#ifndef COORDINATOR_SERVER_FORGE_COMMENT_H
#define COORDINATOR_SERVER_FORGE_COMMENT_H

#include "common/doc.h"

enum {
    COMMENT_MAX_BYTES = 60000 /* GitHub refuses more than 65,536 characters. */
};

/* The hidden first line, by which the comment is found again. */
char *comment_marker(const struct doc *thread);

/* `jobs` is the list of the thread's jobs, and `settings` are the lab's. NULL if there is nothing
 * to say. */
char *comment_text(const struct doc *thread, const struct doc *jobs, const struct doc *settings);

/* The same for the issue of a regression. `job` may be NULL. */
char *comment_issue_text(const struct doc *thread, const struct doc *regression,
                         const struct doc *job, const struct doc *settings);

#endif
