/* A lock on a file, which the OS lets go when its process ends, however that happens. */
#ifndef COMMON_LOCK_H
#define COMMON_LOCK_H

#include <stdbool.h>

#include "common/error.h"

enum lock_mode {
    LOCK_SHARED,
    LOCK_EXCLUSIVE
};

struct lock;

/* Creates the file if need be; a shared lock needs no right to write one that exists. NULL on
 * failure: ERROR_DENIED if it is held and `wait` is false. */
struct lock *lock_take(const char *path, enum lock_mode mode, bool wait, struct error *error);
void lock_release(struct lock *lock);

#endif
