#include "common/lock.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>

#include "common/files.h"
#include "common/memory.h"

struct lock {
    struct file file;
};

struct lock *lock_take(const char *path, enum lock_mode mode, bool wait, struct error *error)
{
    struct lock *lock = memory_new(sizeof *lock);
    enum file_access access = mode == LOCK_SHARED && files_exist(path) ? FILE_READ : FILE_UPDATE;
    if (file_open(&lock->file, path, access, error)) {
        int operation = (mode == LOCK_SHARED ? LOCK_SH : LOCK_EX) | (wait ? 0 : LOCK_NB);
        int result = 0;
        while ((result = flock(lock->file.descriptor, operation)) != 0 && errno == EINTR) {
        }
        if (result == 0) {
            return lock;
        }
        error_fill(error, errno == EWOULDBLOCK ? ERROR_DENIED : ERROR_MACHINE, "cannot lock %s: %s",
                   path, errno == EWOULDBLOCK ? "another process holds it" : strerror(errno));
    }
    lock_release(lock);
    return NULL;
}

void lock_release(struct lock *lock)
{
    if (lock) {
        file_close(&lock->file);
        free(lock);
    }
}
