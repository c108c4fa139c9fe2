#include "common/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>

#include "common/archive_contents.h"
#include "common/memory.h"

enum {
    BLOCK_BYTES = 256 << 10,
    NS_PER_SECOND = 1000000000,
    PINNED_TIME_SECONDS = 946684800, /* 2000: zip, and so Java and Python, refuse 1970. */
};

struct packer {
    struct archive *tar;
    struct file *out;
    struct hasher *content;
    const struct archive_contents *contents;
    struct error write_error;
    char block[BLOCK_BYTES];
};

static la_ssize_t write_out(struct archive *tar, void *context, const void *bytes, size_t size)
{
    (void)tar;
    struct packer *packer = context;
    return file_write(packer->out, -1, bytes, size, &packer->write_error) ? (la_ssize_t)size : -1;
}

static bool written(struct packer *packer, la_ssize_t result, struct error *error)
{
    if (packer->write_error.kind != ERROR_NONE) {
        *error = packer->write_error;
        return false;
    }
    return result >= 0 || error_set(error, ERROR_MACHINE, "cannot write %s: %s", packer->out->path,
                                    archive_error_string(packer->tar));
}

static bool write_header(struct packer *packer, const struct packed_entry *entry,
                         struct error *error)
{
    struct file_status status = entry->status;
    unsigned type = entry->link_target           ? AE_IFLNK
                    : status.kind == FILE_FOLDER ? AE_IFDIR
                                                 : AE_IFREG;
    unsigned mode = type == AE_IFREG && !status.executable ? 0644 : 0755;

    struct buffer details = {0};
    buffer_format(&details, "%o %" PRId64 " %s%c%s", type | mode, status.size_bytes, entry->name, 0,
                  entry->link_target ? entry->link_target : "");
    hasher_add(packer->content, details.bytes, details.size + 1);
    buffer_clear(&details);

    struct archive_entry *header = archive_entry_new();
    archive_entry_set_pathname(header, entry->name);
    archive_entry_set_mode(header, type | mode);
    archive_entry_set_size(header, status.size_bytes);
    archive_entry_set_mtime(header, status.modified_ns / NS_PER_SECOND,
                            (long)(status.modified_ns % NS_PER_SECOND));
    if (entry->link_target) {
        archive_entry_set_symlink(header, entry->link_target);
    }
    bool ok = written(packer, archive_write_header(packer->tar, header), error);
    archive_entry_free(header);
    return ok;
}

static bool write_bytes(struct packer *packer, const struct packed_entry *entry,
                        struct error *error)
{
    char *source = archive_contents_source(packer->contents, entry);
    struct file file = {0};
    bool ok = file_open(&file, source, FILE_READ, error);
    for (int64_t left = entry->status.size_bytes; ok && left > 0; left -= BLOCK_BYTES) {
        size_t wanted = left < BLOCK_BYTES ? (size_t)left : BLOCK_BYTES;
        size_t got = 0;
        ok = archive_within_limits(packer->contents->limits, 0, 0, error) &&
             file_read(&file, -1, packer->block, wanted, &got, error) &&
             (got == wanted ||
              error_set(error, ERROR_MACHINE, "%s changed while it was read", source)) &&
             written(packer, archive_write_data(packer->tar, packer->block, got), error);
        hasher_add(packer->content, packer->block, got);
    }
    file_close(&file);
    free(source);
    return ok;
}

static bool start(struct packer *packer, struct error *error)
{
    struct archive *tar = packer->tar;
    /* Of the tar formats, only full pax keeps nanoseconds. BINARY passes names on as they are,
     * whatever the locale. */
    return written(packer, archive_write_set_format_pax(tar), error) &&
           written(packer, archive_write_add_filter_zstd(tar), error) &&
           written(packer, archive_write_set_options(tar, "hdrcharset=BINARY"), error) &&
           written(packer, archive_write_set_bytes_per_block(tar, 0), error) &&
           written(packer, archive_write_open(tar, packer, NULL, write_out, NULL), error);
}

static bool pack(const struct archive_contents *contents, struct file *out, struct hash *content,
                 struct error *error)
{
    struct packer *packer = memory_new(sizeof *packer);
    packer->tar = archive_write_new();
    packer->out = out;
    packer->content = hasher_new();
    packer->contents = contents;
    bool ok = start(packer, error);
    for (size_t i = 0; ok && i < contents->count; i++) {
        const struct packed_entry *entry = &contents->entries[i];
        ok = write_header(packer, entry, error) &&
             (entry->status.size_bytes == 0 || write_bytes(packer, entry, error));
    }
    if (!ok) {
        /* Closing would otherwise compress zeros in place of the rest of the current file. */
        archive_write_fail(packer->tar);
    }
    int closed = archive_write_close(packer->tar);
    ok = ok && written(packer, closed, error);
    archive_write_free(packer->tar);
    struct hash hash = hasher_finish(packer->content);
    if (ok) {
        *content = hash;
    }
    free(packer);
    return ok;
}

bool archive_pack_tree(const char *root, const struct doc *patterns, struct archive_limits limits,
                       struct file *out, struct hash *content, struct error *error)
{
    struct archive_contents contents = {.limits = limits};
    bool ok = archive_contents_of_tree(&contents, root, patterns, error) &&
              pack(&contents, out, content, error);
    archive_contents_clear(&contents);
    return ok;
}

bool archive_pack_members(const struct archive_member *members, size_t count,
                          struct archive_limits limits, struct file *out, struct hash *content,
                          struct error *error)
{
    struct archive_contents contents = {.limits = limits};
    bool ok = archive_contents_of_members(&contents, members, count, error);
    for (size_t i = 0; i < contents.count; i++) {
        contents.entries[i].status.modified_ns = (int64_t)PINNED_TIME_SECONDS * NS_PER_SECOND;
    }
    ok = ok && pack(&contents, out, content, error);
    archive_contents_clear(&contents);
    return ok;
}
