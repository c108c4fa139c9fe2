/* Trees of files as one tar+zstd file: artifacts, and the files that a job pins.
 *
 * An archive holds folders, files and symbolic links, with their execute bits and modification
 * times. `content` is a hash of names, execute bits, link targets and bytes, but not of times.
 * What is wrong with the files asked for, or with an archive, is ERROR_INPUT; a disk that fails
 * is ERROR_MACHINE. */
#ifndef COMMON_ARCHIVE_H
#define COMMON_ARCHIVE_H

#include "common/files.h"
#include "common/hash.h"

enum {
    ARCHIVE_MAX_DEPTH = 256,       /* Folders above an entry. */
    ARCHIVE_MAX_NAME_BYTES = 3072, /* Leaves a quarter of PATH_MAX for where it is unpacked. */
};

struct archive_limits {
    int64_t entries;
    int64_t size_bytes;        /* Of all files, unpacked. */
    bool (*interrupted)(void); /* May be NULL. True ends the work with ERROR_STALE. */
    bool confined;             /* Packing follows no link out of the tree. */
};

#define ARCHIVE_LIMITS ((struct archive_limits){.entries = 5000000, .size_bytes = 1LL << 40})

/* Packs what the listed paths or globs (common/glob.h) match under `root`; each must match. With
 * none listed, packs the whole tree. `.git` is left out unless it is named. A named link brings
 * its target along. */
bool archive_pack_tree(const char *root, const struct doc *patterns, struct archive_limits limits,
                       struct file *out, struct hash *content, struct error *error);

struct archive_member {
    const char *source; /* A file or folder. */
    const char *name;   /* Relative, with slashes. */
};

/* Packs files from anywhere. All get one time long past, so equal contents give an equal archive,
 * and a pinned source never looks newer than what was built from it. */
bool archive_pack_members(const struct archive_member *members, size_t count,
                          struct archive_limits limits, struct file *out, struct hash *content,
                          struct error *error);

/* Lays an archive over an existing folder. Whatever the archive holds, nothing outside the folder
 * is written. After a failure the folder is half done, and the caller should remove it. */
bool archive_unpack(struct file *in, const char *folder, struct archive_limits limits,
                    struct error *error);

/* Adds what gzipped bytes hold to `out`, unless that is more than the limit. */
bool archive_gunzip(const char *bytes, size_t size, size_t limit_bytes, struct buffer *out,
                    struct error *error);

#endif
