/* Files and folders by UTF-8 path, alike on every OS. Descriptors are not inherited by children.
 * A missing file is ERROR_NOT_FOUND, one past its limit ERROR_INPUT, all else ERROR_MACHINE. */
#ifndef COMMON_FILES_H
#define COMMON_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"
#include "common/doc.h"
#include "common/error.h"

enum file_kind {
    FILE_ABSENT,
    FILE_REGULAR,
    FILE_FOLDER,
    FILE_LINK,
    FILE_SPECIAL
};

struct file_status {
    enum file_kind kind;
    int64_t size_bytes;
    int64_t modified_ns; /* Since 1970. */
    int64_t changed_ns;  /* Of any change to it. No program can set this back. */
    bool executable;
};

struct file_status files_status(const char *path);      /* Follows links. */
struct file_status files_link_status(const char *path); /* Does not. */
bool files_exist(const char *path);

/* Adds the file to `out`. "-" is not special; pipes are read to their end. */
bool files_read(const char *path, size_t limit_bytes, struct buffer *out, struct error *error);
bool files_read_input(size_t limit_bytes, struct buffer *out, struct error *error); /* stdin */

/* Replaces the file at once and durably, or not at all. */
bool files_write(const char *path, const void *bytes, size_t size, int mode, struct error *error);

/* `path` as it is if it begins with a slash, and else under `folder`. The caller frees it. */
char *files_path_from(const char *folder, const char *path);

bool files_make_folder(const char *path, struct error *error); /* And its parents. */
bool files_rename(const char *from, const char *to, struct error *error);
/* The new name survives a power cut. The bytes must have been synced before. */
bool files_rename_durably(const char *from, const char *to, struct error *error);
/* To a new file, with its permissions. The two share their blocks where the file system can. */
bool files_copy(const char *from, const char *to, struct error *error);
void files_touch(const char *path);

/* Removes a file or a tree of any depth, read-only parts too, and follows no link. Absent is
 * fine. */
bool files_remove(const char *path, struct error *error);

/* The names in a folder, as a sorted list; empty if it cannot be read. Names that are not UTF-8
 * come back altered: use files_each where any name may occur. */
struct doc *files_list(const char *folder);

/* Calls `visit` for each name in a folder, in sorted order, until it fails. */
typedef bool files_visitor(const char *path, const char *name, void *context, struct error *error);
bool files_each(const char *folder, files_visitor *visit, void *context, struct error *error);

int64_t files_tree_bytes(const char *path);
int64_t files_free_bytes(const char *path); /* On its file system; -1 if unknown. */

/* The caller frees these. NULL if the path does not exist. */
char *files_real_path(const char *path);
char *files_own_program(void);

/* An open file, for what does not fit in memory. */
struct file {
    int descriptor;
    char *path; /* NULL when closed, so that {0} is a closed file. */
};

enum file_access {
    FILE_READ,
    FILE_CREATE, /* Empties it. */
    FILE_UPDATE, /* Creates if absent. */
    FILE_APPEND, /* Likewise. */
};

bool file_open(struct file *file, const char *path, enum file_access access, struct error *error);
/* An offset of -1 goes on from the last call. *got < size only at the end of the file. */
bool file_read(struct file *file, int64_t offset, void *bytes, size_t size, size_t *got,
               struct error *error);
bool file_write(struct file *file, int64_t offset, const void *bytes, size_t size,
                struct error *error);
bool file_sync(struct file *file, struct error *error);
void file_close(struct file *file);

#endif
