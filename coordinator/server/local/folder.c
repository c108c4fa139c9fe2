#include "coordinator/server/local/folder.h"

#include "common/memory.h"
#include "common/text.h"

struct lock *local_lock(const char *folder, const char *name, enum lock_mode mode, bool wait,
                        struct error *error)
{
    char *path = text_format("%s/%s", folder, name);
    struct lock *lock = lock_take(path, mode, wait, error);
    free(path);
    return lock;
}

bool local_is_held(const char *folder, const char *name)
{
    struct error error;
    struct lock *lock = local_lock(folder, name, LOCK_EXCLUSIVE, false, &error);
    lock_release(lock);
    return !lock && error.kind == ERROR_DENIED;
}
