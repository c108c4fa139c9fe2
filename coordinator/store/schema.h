#ifndef COORDINATOR_STORE_SCHEMA_H
#define COORDINATOR_STORE_SCHEMA_H

#include <stddef.h>

/* The store's version is the number of these that it has had. Once released, one never changes. */
extern const char *const SCHEMA_MIGRATIONS[];
extern const size_t SCHEMA_VERSION;

#endif
