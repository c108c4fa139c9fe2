/* Names a commit, and where a job reads it. A mirror is shared by all jobs and projects on its
 * source, so what a recipe allows travels with the job. */
#ifndef COORDINATOR_HISTORY_ORIGIN_H
#define COORDINATOR_HISTORY_ORIGIN_H

#include "common/doc.h"

enum {
    COMMIT_ID_DIGITS = 40
};

struct commit_id {
    char hex[COMMIT_ID_DIGITS + 1];
};

struct history_origin {
    const char *mirrors;
    const char *repository;           /* The mirror's name. */
    const struct doc *submodule_urls; /* The recipe's globs, or NULL. */
    const char *url; /* The recipe's `repo`, or NULL. No mirror stores the password in it. */
};

/* Borrows from its arguments. */
static inline struct history_origin history_origin_of(const char *mirrors, const char *repository,
                                                      const struct doc *recipe)
{
    return (struct history_origin){.mirrors = mirrors,
                                   .repository = repository,
                                   .submodule_urls = doc_get(recipe, "submodule_urls"),
                                   .url = doc_text(recipe, "repo")};
}

#endif
