#include "common/lock.h"

#include <io.h>
#include <windows.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/wide.h"

struct lock {
    struct file file;
};

struct lock *lock_take(const char *path, enum lock_mode mode, bool wait, struct error *error)
{
    struct file file = {0};
    enum file_access access = mode == LOCK_SHARED && files_exist(path) ? FILE_READ : FILE_UPDATE;
    if (!file_open(&file, path, access, error)) {
        return NULL;
    }
    DWORD flags = (mode == LOCK_EXCLUSIVE ? LOCKFILE_EXCLUSIVE_LOCK : 0) |
                  (wait ? 0 : LOCKFILE_FAIL_IMMEDIATELY);
    if (LockFileEx((HANDLE)_get_osfhandle(file.descriptor), flags, 0, 1, 0, &(OVERLAPPED){0})) {
        return memory_copy(&(struct lock){file}, sizeof(struct lock));
    }
    wide_fail("lock", path, error);
    error->kind = GetLastError() == ERROR_LOCK_VIOLATION ? ERROR_DENIED : ERROR_MACHINE;
    file_close(&file);
    return NULL;
}

void lock_release(struct lock *lock)
{
    if (lock) {
        /* Closing alone frees it only once Windows gets round to it. */
        UnlockFileEx((HANDLE)_get_osfhandle(lock->file.descriptor), 0, 1, 0, &(OVERLAPPED){0});
        file_close(&lock->file);
        free(lock);
    }
}
