#include "common/blobs.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

#define DRAFT_PREFIX "draft-"

enum {
    READ_BYTES = 256 * 1024,
    DRAFT_LIFE_MS = 24 * 3600 * 1000
};

char *blobs_path(const char *folder, const char *hash)
{
    return text_is_hex(hash, HASH_DIGITS) ? text_format("%s/%s", folder, hash) : NULL;
}

int64_t blobs_size(const char *folder, const char *hash)
{
    char *path = blobs_path(folder, hash);
    struct file_status status = path ? files_status(path) : (struct file_status){0};
    if (status.kind == FILE_REGULAR) {
        files_touch(path);
    }
    free(path);
    return status.kind == FILE_REGULAR ? status.size_bytes : -1;
}

char *blobs_draft(const char *folder, const char *name, struct error *error)
{
    if (!files_make_folder(folder, error)) {
        return NULL;
    }
    struct hash fresh = hash_random();
    return text_format("%s/" DRAFT_PREFIX "%s", folder, name ? name : fresh.hex);
}

static bool hash_and_sync(const char *path, struct hash *hash, struct error *error)
{
    struct file file = {0};
    if (!files_exist(path)) {
        return error_set(error, ERROR_MACHINE, "%s has vanished", path);
    }
    /* Windows flushes only files that are open for writing. */
    bool ok = file_open(&file, path, FILE_UPDATE, error);
    struct hasher *hasher = hasher_new();
    char *block = memory_new(READ_BYTES);
    for (size_t got = READ_BYTES; ok && got == READ_BYTES;) {
        ok = file_read(&file, -1, block, READ_BYTES, &got, error);
        hasher_add(hasher, block, ok ? got : 0);
    }
    free(block);
    *hash = hasher_finish(hasher);
    ok = ok && file_sync(&file, error);
    file_close(&file);
    return ok;
}

bool blobs_adopt(const char *folder, const char *draft, const char *expected, struct hash *hash,
                 struct error *error)
{
    struct hash found;
    bool ok = hash_and_sync(draft, &found, error);
    if (ok && expected && !text_equal(expected, found.hex)) {
        ok = error_set(error, ERROR_MACHINE, "blob %.12s arrived damaged", expected);
    }
    char *path = ok ? blobs_path(folder, found.hex) : NULL;
    ok = ok && files_rename_durably(draft, path, error);
    free(path);
    if (ok) {
        *hash = found;
    } else {
        files_remove(draft, &(struct error){0});
    }
    return ok;
}

bool blobs_drop_if_damaged(const char *folder, const char *hash)
{
    struct error ignored;
    struct hash found;
    char *path = blobs_path(folder, hash);
    bool dropped = path && hash_and_sync(path, &found, &ignored) && !text_equal(found.hex, hash) &&
                   files_remove(path, &ignored);
    free(path);
    return dropped;
}

struct stored {
    char *path;
    int64_t size_bytes;
    int64_t used_ms;
};

struct survey {
    const struct table *keep;
    int64_t now_ms;
    int64_t spare_ms;
    int64_t total_bytes;
    struct stored *removable;
    size_t count;
    size_t capacity;
};

static bool survey_file(const char *path, const char *name, void *context, struct error *error)
{
    struct survey *survey = context;
    struct file_status status = files_link_status(path);
    int64_t used_ms = status.modified_ns / 1000000;
    bool draft = text_starts(name, DRAFT_PREFIX);
    if (draft && survey->now_ms - used_ms > DRAFT_LIFE_MS && files_remove(path, error)) {
        return true;
    }
    survey->total_bytes += status.size_bytes;
    bool kept = survey->keep && table_get_index(survey->keep, name, &(size_t){0});
    bool recent = survey->spare_ms > 0 && survey->now_ms - used_ms < survey->spare_ms;
    if (text_is_hex(name, HASH_DIGITS) && !kept && !recent) {
        *MEMORY_APPEND(survey->removable, survey->count, survey->capacity) =
            (struct stored){text_copy(path), status.size_bytes, used_ms};
    }
    return true;
}

static int by_last_use(const void *left, const void *right)
{
    int64_t left_ms = ((const struct stored *)left)->used_ms;
    int64_t right_ms = ((const struct stored *)right)->used_ms;
    return (left_ms > right_ms) - (left_ms < right_ms);
}

int64_t blobs_prune(const char *folder, int64_t limit_bytes, const struct table *keep,
                    int64_t spare_ms)
{
    struct error ignored;
    struct survey survey = {.keep = keep, .now_ms = clock_unix_ms(), .spare_ms = spare_ms};
    files_each(folder, survey_file, &survey, &ignored);
    if (survey.count) {
        qsort(survey.removable, survey.count, sizeof *survey.removable, by_last_use);
    }
    for (size_t at = 0; at < survey.count; at++) {
        const struct stored *blob = &survey.removable[at];
        /* Another thread may have used it since the survey. */
        bool unused = files_status(blob->path).modified_ns / 1000000 == blob->used_ms;
        if (survey.total_bytes > limit_bytes && unused && files_remove(blob->path, &ignored)) {
            survey.total_bytes -= blob->size_bytes;
        }
        free(blob->path);
    }
    free(survey.removable);
    return survey.total_bytes;
}
