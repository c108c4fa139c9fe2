#include "common/metadata.h"

#include <string.h>
#include <uv.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/wide.h"

#define TICKS_FROM_1601_TO_1970 116444736000000000LL

enum {
    NS_PER_TICK = 100
};

bool metadata_set_modified(const char *path, int64_t modified_ns, struct error *error)
{
    wchar_t *wide = wide_from_path(path);
    HANDLE file = CreateFileW(
        wide, FILE_WRITE_ATTRIBUTES, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
        OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    int64_t ticks = modified_ns / NS_PER_TICK + TICKS_FROM_1601_TO_1970;
    FILETIME time = {(DWORD)ticks, (DWORD)(ticks >> 32)};
    bool ok = (file != INVALID_HANDLE_VALUE && SetFileTime(file, NULL, NULL, &time)) ||
              wide_fail("set the time of", path, error);
    CloseHandle(file);
    free(wide);
    return ok;
}

/* Here a file's name says whether it runs. */
bool metadata_set_executable(const char *path, struct error *error)
{
    (void)path;
    (void)error;
    return true;
}

bool metadata_make_link(const char *path, const char *target, struct error *error)
{
    char *reached = text_format("%s/../%s", path, target);
    wchar_t *wide_path = wide_from_path(path);
    wchar_t *wide_target = wide_from_path(target);
    DWORD flags = SYMBOLIC_LINK_FLAG_ALLOW_UNPRIVILEGED_CREATE |
                  (files_status(reached).kind == FILE_FOLDER ? SYMBOLIC_LINK_FLAG_DIRECTORY : 0);
    bool ok = CreateSymbolicLinkW(wide_path, wide_target, flags) ||
              wide_fail("make the link (which needs Developer Mode)", path, error);
    free(wide_target);
    free(wide_path);
    free(reached);
    return ok;
}

char *metadata_read_link(const char *path)
{
    uv_fs_t request;
    char *target = uv_fs_readlink(NULL, &request, path, NULL) == 0 ? text_copy(request.ptr) : NULL;
    uv_fs_req_cleanup(&request);
    return target;
}

/* Whatever its ending and its folder, a file of such a name is a device. */
static bool is_device(const char *name)
{
    static const char *const DEVICES[] = {"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"};
    size_t size = strcspn(name, "./");
    bool found = size == 4 && name[3] >= '1' && name[3] <= '9' &&
                 (_strnicmp(name, "COM", 3) == 0 || _strnicmp(name, "LPT", 3) == 0);
    for (size_t at = 0; at < COUNT_OF(DEVICES); at++) {
        found |= size == strlen(DEVICES[at]) && _strnicmp(name, DEVICES[at], size) == 0;
    }
    return found;
}

bool metadata_is_plain_name(const char *name)
{
    bool plain = !strpbrk(name, "\\:<>\"|?*");
    while (plain && *name) {
        size_t size = strcspn(name, "/");
        /* Windows drops dots and spaces at a name's end, which would make ".. " mean "..". */
        plain = size > 0 && !strchr(". ", name[size - 1]) && !is_device(name);
        name += size + (name[size] == '/');
    }
    return plain;
}
