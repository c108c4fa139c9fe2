/* Which compilers a build would meet, so that builds are shared only between equal machines.
 * No program is run: a tool is known by samples of its bytes, and not by its path or time. */
#ifndef COMMON_TOOLCHAIN_H
#define COMMON_TOOLCHAIN_H

#include "common/hash.h"

/* For an environment (common/environment.h), a map from each tool on its PATH to a short digest,
 * and from each variable that steers compilers, such as CFLAGS, to a digest of its value.
 * The caller frees it. */
struct doc *toolchain_tools(const struct doc *environment);

struct hash toolchain_fingerprint(const struct doc *tools);

#endif
