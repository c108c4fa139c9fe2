#include "agent/checkouts.h"

#include <ctype.h>
#include <string.h>

#include "agent/lease.h"
#include "agent/platform/platform.h"
#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/system.h"
#include "common/table.h"
#include "common/text.h"

#define LOCK_NAME "checkout.lock"
/* This lock is held while waiting for the checkout's, so that overlapping launches cannot starve a
 * build. */
#define TURNSTILE_NAME "checkout-gate.lock"

enum {
    RETRY_MS = 10,
    BLOCK_BYTES = 256 << 10,
    MAX_ROOT_BYTES = 1024,
    NAME_BYTES = sizeof CHECKOUTS_FOLDER - 1,
    OVERLAP_BYTES = MAX_ROOT_BYTES + 1 + NAME_BYTES,
    MAX_TRIED = 10000,
};

static struct lock *wait_for(const char *root, const char *name, enum lock_mode mode,
                             struct error *error)
{
    char *path = text_format("%s/%s", root, name);
    struct lock *lock = NULL;
    while (!(lock = lock_take(path, mode, false, error)) && error->kind == ERROR_DENIED) {
        if (lease_interrupted()) {
            error_fill(error, ERROR_STALE, "interrupted");
            break;
        }
        clock_sleep_ms(RETRY_MS);
    }
    free(path);
    return lock;
}

static struct lock *lock_root(const char *root, enum lock_mode mode, struct error *error)
{
    struct lock *turnstile = wait_for(root, TURNSTILE_NAME, mode, error);
    struct lock *lock = turnstile ? wait_for(root, LOCK_NAME, mode, error) : NULL;
    lock_release(turnstile);
    return lock;
}

struct lock *checkouts_lock_own(const char *root, struct error *error)
{
    return lock_root(root, LOCK_EXCLUSIVE, error);
}

static bool has_file(const char *root, const char *name)
{
    char *path = text_format("%s/%s", root, name);
    bool found = files_link_status(path).kind == FILE_REGULAR;
    free(path);
    return found;
}

static bool has_locks(const char *root)
{
    return has_file(root, LOCK_NAME) && has_file(root, TURNSTILE_NAME);
}

bool checkouts_prepare(const char *root, struct error *error)
{
    char *checkout = text_format("%s/" CHECKOUTS_FOLDER, root);
    bool ok = has_locks(root) && !files_exist(checkout);
    if (!ok) {
        struct lock *lock = checkouts_lock_own(root, error);
        ok = lock && platform_remove(checkout, error);
        lock_release(lock);
    }
    free(checkout);
    return ok;
}

struct scan {
    struct doc *roots;
    struct table tried;
    char block[BLOCK_BYTES];
};

static void try_root(struct scan *scan, const char *start, const char *end)
{
    char *root = text_copy_part(start, (size_t)(end - start));
    if (!table_get(&scan->tried, root)) {
        if (scan->tried.count >= MAX_TRIED) {
            table_clear(&scan->tried, NULL);
        }
        table_put(&scan->tried, root, scan);
        char *real = has_locks(root) ? files_real_path(root) : NULL;
        if (real) {
            doc_set_flag(scan->roots, real, true);
        }
        free(real);
    }
    free(root);
}

static bool starts_absolute_path(const char *text)
{
    return SYSTEM_SLASH == '/' ? *text == '/' : isalpha((unsigned char)*text) && text[1] == ':';
}

/* Nothing tells where a path starts within other bytes, so each possible start is tried. */
static void try_roots_before(struct scan *scan, const char *earliest, const char *slash)
{
    for (const char *start = slash;
         start > earliest && slash - start < MAX_ROOT_BYTES && start[-1] && start[-1] != '\n';) {
        if (starts_absolute_path(--start)) {
            try_root(scan, start, slash);
        }
    }
}

static void scan_block(struct scan *scan, size_t size)
{
    const char *earliest = scan->block;
    const char *end = scan->block + size;
    /* memmem is not on Windows. Of the name's letters, this one is rarest in programs. */
    const size_t key_at = strcspn(CHECKOUTS_FOLDER, "k");
    for (const char *key = earliest; (key = memchr(key, 'k', (size_t)(end - key))); key++) {
        bool fits = (size_t)(key - earliest) > key_at && (size_t)(end - key) >= NAME_BYTES - key_at;
        if (fits && memcmp(key - key_at, CHECKOUTS_FOLDER, NAME_BYTES) == 0) {
            try_roots_before(scan, earliest, key - key_at - 1);
            earliest = key;
        }
    }
}

static bool scan_entry(const char *path, const char *name, void *context, struct error *error)
{
    (void)name;
    struct scan *scan = context;
    enum file_kind kind = files_link_status(path).kind;
    if (kind != FILE_REGULAR) {
        return kind != FILE_FOLDER || files_each(path, scan_entry, scan, error);
    }
    struct file file = {0};
    bool ok = file_open(&file, path, FILE_READ, error);
    size_t got = BLOCK_BYTES;
    for (int64_t offset = 0; ok && got == BLOCK_BYTES; offset += BLOCK_BYTES - OVERLAP_BYTES) {
        ok = file_read(&file, offset, scan->block, BLOCK_BYTES, &got, error);
        scan_block(scan, ok ? got : 0);
    }
    file_close(&file);
    return ok;
}

bool checkouts_find_named(const char *folder, struct doc *roots, struct error *error)
{
    struct scan *scan = memory_new(sizeof *scan);
    scan->roots = roots;
    bool ok = files_each(folder, scan_entry, scan, error);
    table_clear(&scan->tried, NULL);
    free(scan);
    return ok;
}

/* A checkout whose lock is free was left by a killed agent. With `--run-as`, the path comes from a
 * build, which must not trick the agent into removing files that the build could not remove. */
static bool clear_leftover(const char *root, struct error *error)
{
    char *checkout = text_format("%s/" CHECKOUTS_FOLDER, root);
    if (files_exist(checkout) && !platform_has_account()) {
        platform_remove(checkout, error);
    }
    bool ok = !files_exist(checkout) ||
              error_set(error, ERROR_MACHINE,
                        "the artifacts name %s, where a killed agent left some other commit; start "
                        "that agent again, or remove the folder",
                        checkout);
    free(checkout);
    return ok;
}

bool checkouts_keep_away(struct checkouts_hold *hold, const struct doc *roots, struct error *error)
{
    /* In one order for all agents, or two could each wait at a turnstile that the other keeps shut.
     */
    struct doc *sorted = doc_sorted_keys(roots);
    bool ok = true;
    DOC_EACH (item, sorted) {
        const char *root = doc_as_text(item);
        if (ok && has_locks(root)) {
            struct lock *lock = lock_root(root, LOCK_SHARED, error);
            *MEMORY_APPEND(hold->locks, hold->count, hold->capacity) = lock;
            ok = lock && clear_leftover(root, error);
        }
    }
    doc_free(sorted);
    return ok;
}

void checkouts_clear_hold(struct checkouts_hold *hold)
{
    for (size_t at = 0; at < hold->count; at++) {
        lock_release(hold->locks[at]);
    }
    free(hold->locks);
    *hold = (struct checkouts_hold){0};
}
