/* The command in a comment: a line that starts with `/culprit`. No I/O, and no shell. */
#ifndef COORDINATOR_SERVER_FORGE_SLASH_H
#define COORDINATOR_SERVER_FORGE_SLASH_H

#include "common/doc.h"

extern const char SLASH_HELP[]; /* Markdown. */

enum {
    SLASH_MAX_WORDS = 2000
};

/* Where the command starts, or NULL. One that is quoted or in a code block is only talked about. */
const char *slash_find(const char *text);

/* NULL on failure. For `bisect` it gives {baseline, compare, merge_base, project, pool, options},
 * without revisions if it names none; for `compare`, {kind, head, project, pools, options}; for
 * `help`, {kind}. */
struct doc *slash_parse(const char *line, struct error *error);

#endif
