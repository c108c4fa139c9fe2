/* Sends and receives blobs, a chunk at a time. */
#include "coordinator/server/rpc/handlers.h"

#include "common/blobs.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "common/wire.h"
#include "coordinator/engine/leases.h"
#include "coordinator/engine/submit.h"
#include "coordinator/server/rpc/single_flight.h"

/* Above the largest archive, so that a build meets the archive's limit first. */
#define BLOB_MAX_BYTES (INT64_C(2) << 40)

static bool read_chunk(const char *path, int64_t offset, struct buffer *chunk, struct error *error)
{
    struct file file = {0};
    chunk->bytes = memory_new(WIRE_CHUNK_BYTES + 1);
    chunk->capacity = WIRE_CHUNK_BYTES + 1;
    bool ok = file_open(&file, path, FILE_READ, error) &&
              file_read(&file, offset, chunk->bytes, WIRE_CHUNK_BYTES, &chunk->size, error);
    file_close(&file);
    return ok;
}

void serve_blob_get(struct call *call)
{
    struct error error;
    const char *hash = doc_text_or(call->body, "hash", "");
    int64_t offset = doc_integer(call->body, "offset", 0);
    const struct task *task = leases_renew(call->engine, call->caller.name, call->body, &error);
    if (!task) {
        call_fail(call, &error);
        return;
    }
    if (!doc_has_text(task->blobs, hash) || offset < 0) {
        call_refuse(call, ERROR_DENIED, "that is no part of this task's blobs");
        return;
    }
    char *path = blobs_path(call->engine->blobs, hash);
    struct doc *answer = NULL;
    if (read_chunk(path, offset, &call->answer_data, &error)) {
        answer = doc_new_map();
        doc_set_integer(answer, "size", files_status(path).size_bytes);
    }
    free(path);
    call_conclude(call, answer, &error);
}

static void answer_progress(struct call *call, int64_t have, bool complete)
{
    struct error error;
    struct task *task = complete && call->caller.kind == MEMBER_AGENT
                            ? leases_renew(call->engine, call->caller.name, call->body, &error)
                            : NULL;
    /* That keeps it from being pruned before the task's result names it. */
    if (task) {
        task_allow_blob(task, doc_text(call->body, "hash"));
    }
    struct doc *answer = doc_new_map();
    doc_set_integer(answer, "have", have);
    doc_set_flag(answer, "complete", complete);
    call_answer(call, answer);
}

static struct doc *verify(const struct doc *input, struct error *error)
{
    bool ok = blobs_adopt(doc_text(input, "blobs"), doc_text(input, "draft"),
                          doc_text(input, "hash"), &(struct hash){0}, error);
    return ok ? doc_new_map() : NULL;
}

static void finish_verifying(struct call *call, const struct doc *answer, const struct error *error)
{
    if (!answer) {
        log_warning("blob-failed", "from=%s %s", call->caller.name, error->message);
    }
    answer_progress(call, answer ? doc_integer(call->body, "size", 0) : 0, answer != NULL);
}

static bool append_chunk(const struct call *call, const char *draft, int64_t *have,
                         struct error *error)
{
    int64_t offset = doc_integer(call->body, "offset", 0);
    int64_t size = doc_integer(call->body, "size", 0);
    struct file file = {0};
    bool ok = file_open(&file, draft, FILE_UPDATE, error);
    *have = files_status(draft).size_bytes;
    /* After a write that was cut short, a chunk may overlap what is there. */
    if (ok && offset >= 0 && offset <= *have && (int64_t)call->data.size <= size - offset &&
        offset + (int64_t)call->data.size > *have) {
        ok = file_write(&file, offset, call->data.bytes, call->data.size, error);
        *have = offset + (int64_t)call->data.size;
    }
    file_close(&file);
    return ok;
}

static bool check_upload(struct call *call, struct error *error)
{
    int64_t size = doc_integer(call->body, "size", -1);
    if (call->caller.kind == MEMBER_AGENT) {
        if (!leases_renew(call->engine, call->caller.name, call->body, error)) {
            return false;
        }
    } else if (!submit_may_bring_code(call->engine, &call->caller)) {
        return error_set(error, ERROR_DENIED,
                         "team %s may not send files; ask the lab's admin for `own_code: true`",
                         call->caller.team);
    }
    return (text_is_hex(doc_text(call->body, "hash"), HASH_DIGITS) && size >= 0 &&
            size <= BLOB_MAX_BYTES) ||
           error_set(error, ERROR_INPUT, "a blob needs a hash, and a size of at most %s",
                     quantity_size(BLOB_MAX_BYTES).text);
}

void serve_blob_put(struct call *call)
{
    struct error error;
    if (!check_upload(call, &error)) {
        call_fail(call, &error);
        return;
    }
    const char *hash = doc_text(call->body, "hash");
    int64_t have = blobs_size(call->engine->blobs, hash);
    if (have >= 0) {
        answer_progress(call, have, true);
        return;
    }
    /* Each sender has its own draft, so that none can spoil another's. */
    struct buffer owner = {0};
    buffer_format(&owner, "%s %s", call->caller.name, hash);
    struct hash name = hash_bytes(owner.bytes, owner.size);
    buffer_clear(&owner);
    if (single_flight_join(call, name.hex)) {
        return;
    }
    char *draft = blobs_draft(call->engine->blobs, name.hex, &error);
    if (!draft || !append_chunk(call, draft, &have, &error)) {
        /* An agent would take an error for a fault of its own, and its build would be lost. */
        log_error("blob-failed", "from=%s %s", call->caller.name, error.message);
        if (call->caller.kind == MEMBER_AGENT && call->engine->policy.waits_out_trouble) {
            call_defer(call);
        } else {
            call_fail(call, &error);
        }
    } else if (have >= doc_integer(call->body, "size", 0)) {
        struct doc *input = doc_new_map();
        doc_set_text(input, "blobs", call->engine->blobs);
        doc_set_text(input, "draft", draft);
        doc_set(input, "hash", doc_get(call->body, "hash"));
        call->engine->cache.new_bytes += doc_integer(call->body, "size", 0);
        single_flight_start(call, name.hex,
                            (struct flight_steps){.run = verify, .finish = finish_verifying},
                            input);
    } else {
        answer_progress(call, have, false);
    }
    free(draft);
}
