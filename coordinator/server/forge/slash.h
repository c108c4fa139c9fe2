/* The command in a comment: a line that starts with `/culprit`. No I/O, and no shell. */
#ifndef COORDINATOR_SERVER_FORGE_SLASH_H
#define COORDINATOR_SERVER_FORGE_SLASH_H

#include "common/doc.h"

#define SLASH_USAGE \
    "/culprit bisect [BASELINE COMPARE] [--benchmark NAME] [--project NAME] [--pool POOL] ..."

enum {
    SLASH_MAX_WORDS = 2000
};

/* Where the command starts, or NULL. One that is quoted or in a code block is only talked about. */
const char *slash_find(const char *text);

/* {baseline, compare, merge_base, project, pool, options}, without revisions if it names none.
 * NULL on failure. */
struct doc *slash_parse(const char *line, struct error *error);

#endif
