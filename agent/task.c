#include "agent/task.h"

#include <string.h>

#include "agent/platform/platform.h"
#include "common/blobs.h"
#include "common/link.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_DOC_BYTES = 256 << 20
};

void task_end(struct task *task, const char *outcome, const char *reason)
{
    doc_set_text(task->result, "outcome", outcome);
    if (reason) {
        doc_set_text(task->result, "reason", reason);
    }
}

void task_clear(struct task *task)
{
    free(task->harness);
    doc_free(task->result);
    buffer_clear(&task->data);
}

struct archive_limits task_archive_limits(void)
{
    struct archive_limits limits = ARCHIVE_LIMITS;
    limits.interrupted = lease_interrupted;
    /* Otherwise a build could name the agent's key as its artifact. */
    limits.confined = platform_has_account();
    return limits;
}

const char *task_open_slot(struct task *task, enum shelf shelf, const struct doc *key,
                           struct error *error)
{
    struct hash name = hash_doc(key);
    name.hex[TASK_SLOT_DIGITS] = '\0';
    return cache_open_slot(task->cache, shelf, name.hex, error);
}

const char *task_fetch(struct task *task, const char *hash, struct error *error)
{
    const char *blobs = cache_shelf(task->cache, SHELF_BLOBS);
    if (!transfer_download(task->link, task->message, blobs, hash, error)) {
        /* What has arrived is kept for another try, and so must count against the cache's size. */
        cache_adopt_strays(task->cache);
        /* A failed download is never the commit's fault. */
        error->kind = error->kind == ERROR_INPUT ? ERROR_FAILED : error->kind;
        return NULL;
    }
    return cache_slot(task->cache, SHELF_BLOBS, hash);
}

bool task_unpack(struct task *task, const char *hash, const char *folder, struct error *error)
{
    if (!hash) {
        return true;
    }
    const char *path = task_fetch(task, hash, error);
    struct file file = {0};
    bool ok = path && file_open(&file, path, FILE_READ, error) &&
              archive_unpack(&file, folder, task_archive_limits(), error);
    file_close(&file);
    if (!ok && path && error->kind == ERROR_INPUT) {
        /* The next attempt downloads it again, in case this copy is damaged. */
        files_remove(path, &(struct error){0});
    }
    return ok;
}

bool task_deliver(struct task *task, const char *draft, const char *key, struct error *error)
{
    const char *blobs = cache_shelf(task->cache, SHELF_BLOBS);
    struct hash hash;
    if (!blobs_adopt(blobs, draft, NULL, &hash, error)) {
        return false;
    }
    cache_slot(task->cache, SHELF_BLOBS, hash.hex);
    doc_set_text(task->result, key, hash.hex);
    return transfer_upload(task->link, task->message, blobs, hash.hex, error);
}

bool task_write_file(const char *folder, const char *name, const char *text, struct error *error)
{
    char *path = text_format("%s/%s", folder, name);
    struct file file = {0};
    /* Removed first: a command may have left a link there, and ext4 flushes a truncated file. */
    bool ok = files_remove(path, error) && file_open(&file, path, FILE_CREATE, error) &&
              file_write(&file, -1, text, strlen(text), error);
    file_close(&file);
    free(path);
    return ok;
}

bool task_write_doc(const char *folder, const char *name, const struct doc *doc,
                    struct error *error)
{
    char *text = doc_to_json(doc, DOC_COMPACT);
    bool ok = task_write_file(folder, name, text, error);
    free(text);
    return ok;
}

struct doc *task_read_doc(const char *folder, const char *name, struct error *error)
{
    struct buffer text = {0};
    char *path = text_format("%s/%s", folder, name);
    struct doc *doc = files_read(path, MAX_DOC_BYTES, &text, error)
                          ? doc_parse_json(buffer_text(&text), text.size, false, error)
                          : NULL;
    buffer_clear(&text);
    free(path);
    return doc;
}
