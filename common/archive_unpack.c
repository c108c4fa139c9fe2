/* Files are written here rather than by libarchive, whose guards also judge the destination's own
 * path and whose writer changes the umask of the whole process. */
#include "common/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "common/archive_contents.h"
#include "common/glob.h"
#include "common/memory.h"
#include "common/metadata.h"
#include "common/quantity.h"
#include "common/system.h"
#include "common/text.h"

enum {
    BLOCK_BYTES = 256 << 10,
    NS_PER_SECOND = 1000000000,
};

/* A folder that is known to be no link, with the time it will have in the end. */
struct folder {
    bool made_here;
    int64_t modified_ns;
};

struct unpacker {
    struct archive *tar;
    struct file *in;
    const char *root;
    struct archive_limits limits;
    int64_t entries;
    int64_t size_bytes;
    struct table folders; /* By path. */
    struct error read_error;
    char packed[BLOCK_BYTES];
    char block[BLOCK_BYTES];
};

static la_ssize_t read_in(struct archive *tar, void *context, const void **bytes)
{
    (void)tar;
    struct unpacker *unpacker = context;
    size_t got = 0;
    *bytes = unpacker->packed;
    return file_read(unpacker->in, -1, unpacker->packed, BLOCK_BYTES, &got, &unpacker->read_error)
               ? (la_ssize_t)got
               : -1;
}

static bool was_read(struct unpacker *unpacker, la_ssize_t result, struct error *error)
{
    if (unpacker->read_error.kind != ERROR_NONE) {
        *error = unpacker->read_error;
        return false;
    }
    const char *why = archive_error_string(unpacker->tar);
    return result >= 0 ||
           error_set(error, ERROR_INPUT, "the archive is damaged: %s", why ? why : "it ends early");
}

static int64_t time_of(struct archive_entry *header)
{
    int64_t seconds = archive_entry_mtime(header);
    bool fits = seconds >= 0 && seconds < INT64_MAX / NS_PER_SECOND;
    return fits ? seconds * NS_PER_SECOND + archive_entry_mtime_nsec(header) : 0;
}

static struct folder *enter_folder(struct unpacker *unpacker, const char *path, struct error *error)
{
    struct folder *folder = table_get(&unpacker->folders, path);
    if (folder) {
        return folder;
    }
    struct file_status status = files_link_status(path);
    if (status.kind != FILE_FOLDER && status.kind != FILE_ABSENT) {
        error_fill(error, ERROR_INPUT, "cannot unpack into '%s', which is a file or a link",
                   path + strlen(unpacker->root) + 1);
        return NULL;
    }
    if (status.kind == FILE_ABSENT && !files_make_folder(path, error)) {
        return NULL;
    }
    folder = memory_new(sizeof *folder);
    *folder = (struct folder){status.kind == FILE_ABSENT, status.modified_ns};
    table_put(&unpacker->folders, path, folder);
    return folder;
}

static bool enter_parents(struct unpacker *unpacker, const char *path, struct error *error)
{
    bool ok = true;
    const char *slash = path + strlen(unpacker->root);
    while (ok && (slash = strchr(slash + 1, '/'))) {
        char *parent = text_copy_part(path, (size_t)(slash - path));
        ok = enter_folder(unpacker, parent, error) != NULL;
        free(parent);
    }
    return ok;
}

static bool write_file(struct unpacker *unpacker, const char *path, struct error *error)
{
    struct file file = {0};
    bool ok = file_open(&file, path, FILE_CREATE, error);
    for (la_ssize_t got = 1; ok && got > 0;) {
        got = archive_read_data(unpacker->tar, unpacker->block, BLOCK_BYTES);
        unpacker->size_bytes += got;
        ok = was_read(unpacker, got, error) &&
             archive_within_limits(unpacker->limits, 0, unpacker->size_bytes, error) &&
             file_write(&file, -1, unpacker->block, (size_t)got, error);
    }
    file_close(&file);
    return ok;
}

static bool write_entry(struct unpacker *unpacker, struct archive_entry *header, const char *path,
                        struct error *error)
{
    const char *name = path + strlen(unpacker->root) + 1;
    unsigned type = archive_entry_hardlink(header) ? 0 : archive_entry_filetype(header);
    if (type == AE_IFDIR) {
        struct folder *folder = enter_folder(unpacker, path, error);
        if (folder && folder->made_here) {
            folder->modified_ns = time_of(header);
        }
        return folder != NULL;
    }
    const char *target = archive_entry_symlink(header);
    if (type != AE_IFREG && !(type == AE_IFLNK && target && *target)) {
        return error_set(error, ERROR_INPUT, "'%s' is not a file, folder or symbolic link", name);
    }
    /* This also keeps a link from taking the place of a folder that was already checked. */
    if (files_link_status(path).kind == FILE_FOLDER) {
        return error_set(error, ERROR_INPUT, "cannot unpack '%s' over a folder", name);
    }
    bool executable = type == AE_IFREG && (archive_entry_perm(header) & 0100);
    return files_remove(path, error) &&
           (type == AE_IFLNK ? metadata_make_link(path, target, error)
                             : write_file(unpacker, path, error)) &&
           (!executable || metadata_set_executable(path, error)) &&
           metadata_set_modified(path, time_of(header), error);
}

static bool unpack_entry(struct unpacker *unpacker, struct archive_entry *header,
                         struct error *error)
{
    const char *given = archive_entry_pathname(header);
    char *name = given ? glob_normalize(given) : NULL;
    bool ok =
        (name || error_set(error, ERROR_INPUT, "the archive's '%.300s' lies outside its folder",
                           given ? given : "")) &&
        archive_check_name(name, error) &&
        (metadata_is_plain_name(name) ||
         error_set(error, ERROR_INPUT, "no file can be named '%.300s' on " SYSTEM_NAME, name));
    if (ok && *name) {
        char *path = text_format("%s/%s", unpacker->root, name);
        ok = enter_parents(unpacker, path, error) && write_entry(unpacker, header, path, error);
        free(path);
    }
    free(name);
    return ok;
}

static bool unpack_entries(struct unpacker *unpacker, struct error *error)
{
    for (;;) {
        struct archive_entry *header = NULL;
        int result = archive_read_next_header(unpacker->tar, &header);
        if (result == ARCHIVE_EOF) {
            return true;
        }
        /* A warning is about a name that the locale cannot show. Its bytes are still there. */
        if (!was_read(unpacker, result == ARCHIVE_WARN ? ARCHIVE_OK : result, error) ||
            !archive_within_limits(unpacker->limits, ++unpacker->entries, 0, error) ||
            !unpack_entry(unpacker, header, error)) {
            return false;
        }
    }
}

/* Build tools watch folders' times too, and writing into a folder changes its time. */
static bool restore_folder_times(const struct unpacker *unpacker, struct error *error)
{
    TABLE_EACH (entry, &unpacker->folders) {
        const struct folder *folder = entry->value;
        if (folder->modified_ns && !metadata_set_modified(entry->key, folder->modified_ns, error)) {
            return false;
        }
    }
    return true;
}

bool archive_unpack(struct file *in, const char *folder, struct archive_limits limits,
                    struct error *error)
{
    struct unpacker *unpacker = memory_new(sizeof *unpacker);
    unpacker->tar = archive_read_new();
    unpacker->in = in;
    unpacker->root = folder;
    unpacker->limits = limits;
    archive_read_support_format_tar(unpacker->tar);
    archive_read_support_filter_zstd(unpacker->tar);
    bool ok = was_read(unpacker, archive_read_open(unpacker->tar, unpacker, NULL, read_in, NULL),
                       error) &&
              unpack_entries(unpacker, error) && restore_folder_times(unpacker, error);
    archive_read_free(unpacker->tar);
    table_clear(&unpacker->folders, free);
    free(unpacker);
    return ok;
}

bool archive_gunzip(const char *bytes, size_t size, size_t limit_bytes, struct buffer *out,
                    struct error *error)
{
    struct archive *zipped = archive_read_new();
    struct archive_entry *entry = NULL;
    char block[16 << 10];
    archive_read_support_filter_gzip(zipped);
    archive_read_support_format_raw(zipped);
    la_ssize_t got = archive_read_open_memory(zipped, bytes, size) == ARCHIVE_OK &&
                             archive_read_next_header(zipped, &entry) == ARCHIVE_OK
                         ? 1
                         : -1;
    while (got > 0 && out->size <= limit_bytes &&
           (got = archive_read_data(zipped, block, sizeof block)) > 0) {
        buffer_add(out, block, (size_t)got);
    }
    archive_read_free(zipped);
    return got < 0   ? error_set(error, ERROR_INPUT, "it is a damaged gzip file")
           : got > 0 ? error_set(error, ERROR_INPUT, "it unzips to more than the limit of %s",
                                 quantity_size((int64_t)limit_bytes).text)
                     : true;
}
