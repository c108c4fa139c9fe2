/* Paths that match a pattern. Within a name `*` matches any run of characters and `?` one;
 * a name that is `**` matches any number of folders. No wildcard matches `.git`. */
#ifndef COMMON_GLOB_H
#define COMMON_GLOB_H

#include "common/doc.h"
#include "common/files.h"

/* Visits each match under `root`, in sorted order, with its name relative to the root. */
bool glob_each(const char *root, const char *pattern, files_visitor *visit, void *context,
               struct error *error);

/* The same for each pattern of a list, as a user wrote it. One that leads out of the root matches
 * nothing, and one that names the root gives that, with the name "". */
bool glob_each_listed(const char *root, const struct doc *patterns, files_visitor *visit,
                      void *context, struct error *error);

/* A relative path with no `.`, `..` or doubled slash in it, for the caller to free; "" is the
 * root itself. NULL if the path is absolute or leads out of the root. */
char *glob_normalize(const char *path);

#endif
