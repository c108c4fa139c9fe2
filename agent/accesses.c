#include "agent/accesses.h"

#include <string.h>

#include "common/files.h"
#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"

#define PYTHON_CACHE "/__pycache__/"

enum {
    MAX_PATHS = 200000,
    MAX_INSTALLED = 2000,
    SHORT_DIGITS = 12,
    BLOCK_BYTES = 64 << 10,
    MAX_HASHED_BYTES = 1 << 30,
    CLOCK_SLACK_MS = 2000,
};

static const char *const VIRTUAL_FOLDERS[] = {"/proc/", "/sys/", "/dev/pts/"};

/* Caches whose files are named by content or version, so that one commit's build never overwrites
 * another's. Maven's repository is not among them, since `mvn install` overwrites. */
static const char *const CACHES[] = {
    "/go-build/",     "/pkg/mod/",         "/.cargo/registry/", "/.cargo/git/",
    "/ccache/",       "/.ccache/",         "/sccache/",         "/.gradle/",
    "/.npm/",         "/.cache/pip/",      "/.cache/uv/",       "/.cache/zig/",
    "/.cache/bazel/", "/.nuget/packages/", "/go/telemetry/",
};

static bool is_cached(const char *path)
{
    for (size_t at = 0; at < COUNT_OF(CACHES); at++) {
        if (strstr(path, CACHES[at])) {
            return true;
        }
    }
    return strstr(path, "/.m2/") && !text_ends(path, ".jar");
}

void accesses_add(struct accesses *accesses, enum access access, const char *path)
{
    /* Python reads only the compiled form of a module, whose bytes differ by the source's time. */
    const char *cache = strstr(path, PYTHON_CACHE);
    if ((cache && access != ACCESS_READ) || accesses->paths.count >= MAX_PATHS ||
        text_starts_with_any(path, VIRTUAL_FOLDERS, COUNT_OF(VIRTUAL_FOLDERS))) {
        return;
    }
    const char *name = cache ? cache + strlen(PYTHON_CACHE) : NULL;
    char *source = cache ? text_format("%.*s/%.*s.py", (int)(cache - path), path,
                                       (int)strcspn(name, "."), name)
                         : NULL;
    size_t flags = 0;
    table_get_index(&accesses->paths, source ? source : path, &flags);
    table_put_index(&accesses->paths, source ? source : path, flags | access);
    free(source);
}

void accesses_clear(struct accesses *accesses)
{
    table_clear(&accesses->paths, NULL);
}

const char *accesses_below(const char *path, const char *folder)
{
    bool below = path && folder && text_starts(path, folder) && path[strlen(folder)] == '/';
    return below ? path + strlen(folder) + 1 : NULL;
}

static size_t flags_of(const struct accesses *accesses, const char *path)
{
    size_t flags = 0;
    table_get_index(&accesses->paths, path, &flags);
    return flags;
}

struct doc *accesses_of_launch(const struct accesses *accesses, const char *root,
                               const char *folder)
{
    struct doc *files = doc_new_map();
    struct doc *own = doc_set_map(files, "own");
    struct doc *outside = doc_set_map(files, "outside");
    TABLE_EACH (entry, &accesses->paths) {
        char *real =
            files_status(entry->key).kind == FILE_REGULAR ? files_real_path(entry->key) : NULL;
        const char *inside = accesses_below(real, folder);
        if (inside || (real && !accesses_below(real, root) && !is_cached(real))) {
            struct doc *map = inside ? own : outside;
            const char *path = inside ? inside : real;
            doc_set_integer(map, path,
                            doc_integer(map, path, 0) | (int64_t)flags_of(accesses, entry->key));
        }
        free(real);
    }
    return files;
}

struct written {
    struct written_file {
        char *path;
        int64_t changed_ns;
    } * files;
    size_t count, capacity;
    int64_t since_ns;
};

/* An access is only an attempt, so the file must really have changed. A folder is one that was
 * moved into place. */
static bool add_written(const char *path, const char *name, void *context, struct error *error)
{
    (void)name;
    struct written *written = context;
    struct file_status status = files_link_status(path);
    if (status.changed_ns < written->since_ns || written->count >= MAX_PATHS || is_cached(path) ||
        strstr(path, PYTHON_CACHE)) {
        return true;
    }
    if (status.kind == FILE_FOLDER) {
        files_each(path, add_written, written, error);
    } else if (status.kind == FILE_REGULAR) {
        *MEMORY_APPEND(written->files, written->count, written->capacity) =
            (struct written_file){text_copy(path), status.changed_ns};
    }
    return true;
}

static int latest_first(const void *left, const void *right)
{
    int64_t left_ns = ((const struct written_file *)left)->changed_ns;
    int64_t right_ns = ((const struct written_file *)right)->changed_ns;
    return (left_ns < right_ns) - (left_ns > right_ns);
}

static struct hash hash_file(const char *path)
{
    struct hasher *hasher = hasher_new();
    struct error ignored;
    struct file file = {0};
    char block[BLOCK_BYTES];
    bool ok = file_open(&file, path, FILE_READ, &ignored);
    for (size_t got = 1, total = 0; ok && got > 0 && total < MAX_HASHED_BYTES; total += got) {
        ok = file_read(&file, -1, block, sizeof block, &got, &ignored);
        hasher_add(hasher, block, ok ? got : 0);
    }
    file_close(&file);
    struct hash hash = hasher_finish(hasher);
    hash.hex[SHORT_DIGITS] = '\0';
    return hash;
}

struct doc *accesses_of_build(const struct accesses *accesses, const char *root, int64_t start_ms)
{
    struct written written = {.since_ns = (start_ms - CLOCK_SLACK_MS) * 1000000};
    TABLE_EACH (entry, &accesses->paths) {
        char *real =
            flags_of(accesses, entry->key) & ACCESS_WRITE ? files_real_path(entry->key) : NULL;
        if (real && !accesses_below(real, root)) {
            add_written(real, NULL, &written, &(struct error){0});
        }
        free(real);
    }
    if (written.count > 1) {
        qsort(written.files, written.count, sizeof *written.files, latest_first);
    }
    struct doc *files = doc_new_map();
    for (size_t at = 0; at < written.count; at++) {
        if (at < MAX_INSTALLED) {
            doc_set_text(files, written.files[at].path, hash_file(written.files[at].path).hex);
        }
        free(written.files[at].path);
    }
    free(written.files);
    return files;
}
