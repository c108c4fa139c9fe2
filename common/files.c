#include "common/files.h"

#include <string.h>
#include <uv.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/system.h"
#include "common/text.h"

enum {
    READ_BYTES = 64 * 1024,
    PATH_BYTES = 32 * 1024,
    EMPTY_PIPE_MS = 10,
    /* How far removal goes below a tree's top. With one more name it stays within PATH_MAX. */
    REMOVAL_REACH_BYTES = 1024,
    TYPE_BITS = 0170000,
    LINK_TYPE = 0120000
};

/* Every libuv call here is synchronous: it has no loop and no callback. */
static int finished(uv_fs_t *request, int result)
{
    uv_fs_req_cleanup(request);
    return result;
}

static bool succeeded(int result, const char *verb, const char *path, struct error *error)
{
    if (result >= 0) {
        return true;
    }
    return error_set(error, result == UV_ENOENT ? ERROR_NOT_FOUND : ERROR_MACHINE,
                     "cannot %s %s: %s", verb, path, uv_strerror(result));
}

static struct file_status status_from(uv_fs_t *request, int result)
{
    struct file_status status = {.kind = FILE_ABSENT};
    if (result == 0) {
        const uv_stat_t *found = &request->statbuf;
        uint64_t type = found->st_mode & TYPE_BITS;
        status.kind = type == S_IFREG     ? FILE_REGULAR
                      : type == S_IFDIR   ? FILE_FOLDER
                      : type == LINK_TYPE ? FILE_LINK
                                          : FILE_SPECIAL;
        status.size_bytes = (int64_t)found->st_size;
        status.modified_ns = (int64_t)((uint64_t)found->st_mtim.tv_sec * 1000000000U +
                                       (uint64_t)found->st_mtim.tv_nsec);
        status.changed_ns = (int64_t)((uint64_t)found->st_ctim.tv_sec * 1000000000U +
                                      (uint64_t)found->st_ctim.tv_nsec);
        status.executable = (found->st_mode & 0100) != 0;
    }
    uv_fs_req_cleanup(request);
    return status;
}

struct file_status files_status(const char *path)
{
    uv_fs_t request;
    return status_from(&request, uv_fs_stat(NULL, &request, path, NULL));
}

struct file_status files_link_status(const char *path)
{
    uv_fs_t request;
    return status_from(&request, uv_fs_lstat(NULL, &request, path, NULL));
}

bool files_exist(const char *path)
{
    return files_status(path).kind != FILE_ABSENT;
}

static bool open_with(struct file *file, const char *path, int flags, int mode, struct error *error)
{
    uv_fs_t request;
    int result = finished(&request, uv_fs_open(NULL, &request, path, flags, mode, NULL));
    if (!succeeded(result, "open", path, error)) {
        return false;
    }
    *file = (struct file){.descriptor = result, .path = text_copy(path)};
    return true;
}

bool file_open(struct file *file, const char *path, enum file_access access, struct error *error)
{
    static const int FLAGS[] = {
        [FILE_READ] = UV_FS_O_RDONLY,
        [FILE_CREATE] = UV_FS_O_RDWR | UV_FS_O_CREAT | UV_FS_O_TRUNC,
        [FILE_UPDATE] = UV_FS_O_RDWR | UV_FS_O_CREAT,
        [FILE_APPEND] = UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_APPEND,
    };
    return open_with(file, path, FLAGS[access], 0644, error);
}

bool file_read(struct file *file, int64_t offset, void *bytes, size_t size, size_t *got,
               struct error *error)
{
    size_t total = 0;
    for (int result = 1; result != 0 && total < size;) {
        uv_fs_t request;
        uv_buf_t room = uv_buf_init((char *)bytes + total, (unsigned)(size - total));
        int64_t at = offset < 0 ? -1 : offset + (int64_t)total;
        result =
            finished(&request, uv_fs_read(NULL, &request, file->descriptor, &room, 1, at, NULL));
        /* libuv does not repeat a read, and an inherited pipe may be one that never blocks. */
        if (result == UV_EAGAIN || result == UV_EINTR) {
            clock_sleep_ms(EMPTY_PIPE_MS);
        } else if (succeeded(result, "read", file->path, error)) {
            total += (size_t)result;
        } else {
            return false;
        }
    }
    *got = total;
    return true;
}

bool file_write(struct file *file, int64_t offset, const void *bytes, size_t size,
                struct error *error)
{
    for (size_t total = 0; total < size;) {
        uv_fs_t request;
        uv_buf_t rest = uv_buf_init((char *)bytes + total, (unsigned)(size - total));
        int64_t at = offset < 0 ? -1 : offset + (int64_t)total;
        int result =
            finished(&request, uv_fs_write(NULL, &request, file->descriptor, &rest, 1, at, NULL));
        if (!succeeded(result, "write", file->path, error)) {
            return false;
        }
        total += (size_t)result;
    }
    return true;
}

bool file_sync(struct file *file, struct error *error)
{
    uv_fs_t request;
    int result = finished(&request, uv_fs_fsync(NULL, &request, file->descriptor, NULL));
    return succeeded(result, "write", file->path, error);
}

void file_close(struct file *file)
{
    if (file->path) {
        uv_fs_t request;
        finished(&request, uv_fs_close(NULL, &request, file->descriptor, NULL));
        free(file->path);
    }
    *file = (struct file){0};
}

static bool refuse_size(const struct file *file, size_t limit_bytes, struct error *error)
{
    return error_set(error, ERROR_INPUT, "%s is larger than the limit of %s", file->path,
                     quantity_size((int64_t)limit_bytes).text);
}

static bool read_rest(struct file *file, size_t limit_bytes, struct buffer *out,
                      struct error *error)
{
    size_t start = out->size;
    bool ok = true;
    char *block = memory_new(READ_BYTES);
    for (size_t got = READ_BYTES; ok && got == READ_BYTES;) {
        ok = file_read(file, -1, block, READ_BYTES, &got, error) &&
             (out->size - start + got <= limit_bytes || refuse_size(file, limit_bytes, error));
        buffer_add(out, block, ok ? got : 0);
    }
    free(block);
    if (!ok) {
        buffer_truncate(out, start);
    }
    return ok;
}

bool files_read(const char *path, size_t limit_bytes, struct buffer *out, struct error *error)
{
    struct file file = {0};
    struct file_status status = files_status(path);
    bool fits = status.kind != FILE_REGULAR || (uint64_t)status.size_bytes <= limit_bytes;
    bool ok = file_open(&file, path, FILE_READ, error) &&
              (fits || refuse_size(&file, limit_bytes, error)) &&
              read_rest(&file, limit_bytes, out, error);
    file_close(&file);
    return ok;
}

/* Not by opening /dev/stdin, which fails for a socket and for another account's pipe. */
bool files_read_input(size_t limit_bytes, struct buffer *out, struct error *error)
{
    char name[] = "the standard input";
    return read_rest(&(struct file){.descriptor = 0, .path = name}, limit_bytes, out, error);
}

char *files_path_from(const char *folder, const char *path)
{
    return *path == '/' ? text_copy(path) : text_format("%s/%s", folder, path);
}

/* The caller frees it; NULL for a bare name, or one in the root. */
static char *parent_of(const char *path)
{
    size_t size = strlen(path);
    while (size > 0 && !strchr(SYSTEM_SLASHES, path[--size])) {
    }
    return size > 0 ? text_copy_part(path, size) : NULL;
}

bool files_rename_durably(const char *from, const char *to, struct error *error)
{
    if (!files_rename(from, to, error)) {
        return false;
    }
    /* Windows and some file systems cannot flush a folder, and keep names safe by other means. */
    struct error ignored;
    struct file folder = {0};
    char *parent = parent_of(to);
    if (file_open(&folder, parent ? parent : ".", FILE_READ, &ignored)) {
        file_sync(&folder, &ignored);
    }
    file_close(&folder);
    free(parent);
    return true;
}

bool files_write(const char *path, const void *bytes, size_t size, int mode, struct error *error)
{
    char *draft = text_format("%s.%.8s.part", path, hash_random().hex);
    struct file file = {0};
    bool ok = open_with(&file, draft, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL, mode, error) &&
              file_write(&file, -1, bytes, size, error) && file_sync(&file, error);
    file_close(&file);
    ok = ok && files_rename_durably(draft, path, error);
    if (!ok) {
        files_remove(draft, &(struct error){0});
    }
    free(draft);
    return ok;
}

bool files_make_folder(const char *path, struct error *error)
{
    uv_fs_t request;
    int result = finished(&request, uv_fs_mkdir(NULL, &request, path, 0755, NULL));
    char *parent = result == UV_ENOENT ? parent_of(path) : NULL;
    if (parent) {
        bool ok = files_make_folder(parent, error);
        free(parent);
        if (!ok) {
            return false;
        }
        result = finished(&request, uv_fs_mkdir(NULL, &request, path, 0755, NULL));
    }
    return (result < 0 && files_status(path).kind == FILE_FOLDER) ||
           succeeded(result, "make the folder", path, error);
}

bool files_rename(const char *from, const char *to, struct error *error)
{
    uv_fs_t request;
    int result = finished(&request, uv_fs_rename(NULL, &request, from, to, NULL));
    return succeeded(result, "move a file to", to, error);
}

bool files_copy(const char *from, const char *to, struct error *error)
{
    uv_fs_t request;
    int flags = UV_FS_COPYFILE_EXCL | UV_FS_COPYFILE_FICLONE;
    int result = finished(&request, uv_fs_copyfile(NULL, &request, from, to, flags, NULL));
    return succeeded(result, "copy", from, error);
}

void files_touch(const char *path)
{
    uv_fs_t request;
    double now = (double)clock_unix_ms() / 1000;
    finished(&request, uv_fs_utime(NULL, &request, path, now, now, NULL));
}

bool files_each(const char *folder, files_visitor *visit, void *context, struct error *error)
{
    uv_fs_t request;
    bool ok = succeeded(uv_fs_scandir(NULL, &request, folder, 0, NULL), "list", folder, error);
    /* To the end even after a failure: libuv 1.44 leaks an entry of a listing that is left. */
    for (uv_dirent_t entry; uv_fs_scandir_next(&request, &entry) == 0;) {
        char *path = text_format("%s/%s", folder, entry.name);
        ok = ok && visit(path, entry.name, context, error);
        free(path);
    }
    uv_fs_req_cleanup(&request);
    return ok;
}

struct removal {
    const char *top;
    bool hoisted; /* A folder was moved to the top, which needs another round. */
};

/* A tree can be deeper than a path can be long, so its deep parts are moved up first. */
static bool hoist(struct removal *removal, const char *path, struct error *error)
{
    char *higher = text_format("%s/%.16s", removal->top, hash_random().hex);
    bool ok = files_rename(path, higher, error);
    removal->hoisted = true;
    free(higher);
    return ok;
}

static bool remove_entry(const char *path, const char *name, void *context, struct error *error)
{
    (void)name;
    struct removal *removal = context;
    uv_fs_t request;
    if (files_link_status(path).kind != FILE_FOLDER) {
        int result = finished(&request, uv_fs_unlink(NULL, &request, path, NULL));
        return result == UV_ENOENT || succeeded(result, "remove", path, error);
    }
    /* Go's module cache, for one, leaves its folders read-only. */
    finished(&request, uv_fs_chmod(NULL, &request, path, 0700, NULL));
    if (strlen(path) > strlen(removal->top) + REMOVAL_REACH_BYTES) {
        return hoist(removal, path, error);
    }
    bool ok = files_each(path, remove_entry, removal, error);
    while (ok && path == removal->top && removal->hoisted) {
        removal->hoisted = false;
        ok = files_each(path, remove_entry, removal, error);
    }
    return ok && succeeded(finished(&request, uv_fs_rmdir(NULL, &request, path, NULL)), "remove",
                           path, error);
}

bool files_remove(const char *path, struct error *error)
{
    return remove_entry(path, NULL, &(struct removal){.top = path}, error);
}

static bool list_entry(const char *path, const char *name, void *names, struct error *error)
{
    (void)path;
    (void)error;
    doc_add_text(names, name);
    return true;
}

struct doc *files_list(const char *folder)
{
    struct doc *names = doc_new_list();
    files_each(folder, list_entry, names, &(struct error){0});
    return names;
}

static bool count_entry(const char *path, const char *name, void *total, struct error *error)
{
    (void)name;
    (void)error;
    *(int64_t *)total += files_tree_bytes(path);
    return true;
}

int64_t files_tree_bytes(const char *path)
{
    struct file_status status = files_link_status(path);
    int64_t total = status.size_bytes;
    if (status.kind == FILE_FOLDER) {
        files_each(path, count_entry, &total, &(struct error){0});
    }
    return total;
}

int64_t files_free_bytes(const char *path)
{
    uv_fs_t request;
    int64_t free_bytes = -1;
    if (uv_fs_statfs(NULL, &request, path, NULL) == 0) {
        const uv_statfs_t *found = request.ptr;
        free_bytes = (int64_t)(found->f_bavail * found->f_bsize);
    }
    uv_fs_req_cleanup(&request);
    return free_bytes;
}

char *files_real_path(const char *path)
{
    uv_fs_t request;
    char *real = uv_fs_realpath(NULL, &request, path, NULL) == 0 ? text_copy(request.ptr) : NULL;
    uv_fs_req_cleanup(&request);
    return real;
}

char *files_own_program(void)
{
    char path[PATH_BYTES];
    size_t size = sizeof path;
    return uv_exepath(path, &size) == 0 ? text_copy(path) : NULL;
}
