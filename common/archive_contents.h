/* Chooses what goes into an archive. Only for common/archive_*.c. */
#ifndef COMMON_ARCHIVE_CONTENTS_H
#define COMMON_ARCHIVE_CONTENTS_H

#include "common/archive.h"
#include "common/table.h"

struct packed_entry {
    char *name;
    char *source;      /* Only for a member. Paths are most of the memory that a tree takes. */
    char *link_target; /* Only for a link. */
    struct file_status status;
};

/* Start from {.limits = ...}. After a successful call the entries are sorted by name. */
struct archive_contents {
    struct archive_limits limits;
    char *root; /* Real path of the tree; NULL for members. */
    struct packed_entry *entries;
    size_t count;
    size_t capacity;
    int64_t size_bytes;
    struct table kinds_by_name;
};

bool archive_contents_of_tree(struct archive_contents *contents, const char *root,
                              const struct doc *patterns, struct error *error);
bool archive_contents_of_members(struct archive_contents *contents,
                                 const struct archive_member *members, size_t count,
                                 struct error *error);
/* Where the entry is read from. The caller frees it. */
char *archive_contents_source(const struct archive_contents *contents,
                              const struct packed_entry *entry);
void archive_contents_clear(struct archive_contents *contents);

/* The same test for packing and unpacking, so that whatever was packed can be unpacked. */
bool archive_check_name(const char *name, struct error *error);

/* Fails once the work is past a limit, or interrupted. */
bool archive_within_limits(struct archive_limits limits, int64_t entries, int64_t size_bytes,
                           struct error *error);

#endif
