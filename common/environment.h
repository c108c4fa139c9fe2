/* An environment is a map from the names of variables to their values. */
#ifndef COMMON_ENVIRONMENT_H
#define COMMON_ENVIRONMENT_H

#include "common/doc.h"

/* This process's own; the caller frees it. */
struct doc *environment_current(void);

/* Sets a variable, or removes it if `value` is NULL. Where the system ignores the case of names,
 * they are kept in capitals. */
void environment_set(struct doc *environment, const char *name, const char *value);

/* The programs that `name` may mean, in the order of the environment's PATH, as a list of paths
 * that the caller frees. A name with a slash is not searched for. */
struct doc *environment_find_programs(const struct doc *environment, const char *name);

#endif
