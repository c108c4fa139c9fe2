#include "common/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"

static bool succeeded(int result, const char *verb, const char *path, struct error *error)
{
    return result == 0 ||
           error_set(error, ERROR_MACHINE, "cannot %s %s: %s", verb, path, strerror(errno));
}

bool metadata_set_modified(const char *path, int64_t modified_ns, struct error *error)
{
    int64_t since_1970_ns = modified_ns > 0 ? modified_ns : 0;
    struct timespec times[] = {
        {.tv_nsec = UTIME_OMIT},
        {.tv_sec = since_1970_ns / 1000000000, .tv_nsec = since_1970_ns % 1000000000},
    };
    return succeeded(utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW), "set the time of", path,
                     error);
}

bool metadata_set_executable(const char *path, struct error *error)
{
    return succeeded(chmod(path, 0755), "set the mode of", path, error);
}

bool metadata_make_link(const char *path, const char *target, struct error *error)
{
    return succeeded(symlink(target, path), "make the link", path, error);
}

char *metadata_read_link(const char *path)
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    return size > 0 ? text_copy_part(target, (size_t)size) : NULL;
}

bool metadata_is_plain_name(const char *name)
{
    return strlen(name) < PATH_MAX;
}
