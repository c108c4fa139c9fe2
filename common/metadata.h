/* What a file has beside its bytes, where the systems differ. Failures are ERROR_MACHINE. */
#ifndef COMMON_METADATA_H
#define COMMON_METADATA_H

#include <stdint.h>

#include "common/error.h"

/* As finely as the file system keeps it. Does not follow a link. */
bool metadata_set_modified(const char *path, int64_t modified_ns, struct error *error);
bool metadata_set_executable(const char *path, struct error *error);

bool metadata_make_link(const char *path, const char *target, struct error *error);
char *metadata_read_link(const char *path); /* The caller frees it; NULL if it is no link. */

/* Whether a normalized relative path names a plain file here, and not a drive or a device. */
bool metadata_is_plain_name(const char *name);

#endif
