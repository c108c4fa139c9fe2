#include "common/transfer.h"

#include "common/blobs.h"
#include "common/files.h"
#include "common/memory.h"

/* Enough to fill a fast link, while memory on both sides stays at a few megabytes. */
enum {
    WINDOW_CHUNKS = 16,
    MAX_UPLOAD_ROUNDS = 20
};

static struct doc *request_for(const struct doc *lease, const char *hash)
{
    struct doc *request = doc_new_map();
    doc_update_only(request, lease, (const char *[]){"task", "attempt", NULL});
    doc_set_text(request, "hash", hash);
    return request;
}

static bool download_rest(struct link *link, struct doc *request, struct file *draft,
                          struct error *error)
{
    int64_t have = files_status(draft->path).size_bytes;
    int64_t asked = have;
    int64_t size = have + 1; /* Until the first answer tells. */
    bool ok = true;
    while (ok && have < size) {
        for (; asked < size && asked - have < WINDOW_CHUNKS * WIRE_CHUNK_BYTES;
             asked += WIRE_CHUNK_BYTES) {
            doc_set_integer(request, "offset", asked);
            link_send(link, "blob-get", request, NULL);
        }
        struct message reply = {0};
        ok = link_receive(link, &reply, error) &&
             file_write(draft, have, reply.data.bytes, reply.data.size, error);
        size = doc_integer(reply.body, "size", 0);
        have += (int64_t)reply.data.size;
        if (ok && have < size && reply.data.size != WIRE_CHUNK_BYTES) {
            ok = error_set(error, ERROR_FAILED, "the coordinator sent a short chunk");
        }
        message_clear(&reply);
    }
    link_forget(link);
    return ok;
}

bool transfer_download(struct link *link, const struct doc *lease, const char *blobs_folder,
                       const char *hash, struct error *error)
{
    char *path = blobs_path(blobs_folder, hash);
    if (!path) {
        return error_set(error, ERROR_INPUT, "a blob was named by something that is not a hash");
    }
    free(path);
    if (blobs_size(blobs_folder, hash) >= 0) {
        return true;
    }
    char *draft_path = blobs_draft(blobs_folder, hash, error);
    struct doc *request = request_for(lease, hash);
    struct file draft = {0};
    bool ok = draft_path && file_open(&draft, draft_path, FILE_UPDATE, error) &&
              download_rest(link, request, &draft, error);
    file_close(&draft);
    if (!ok && draft_path && error->kind == ERROR_MACHINE) {
        /* On a full disk, the room is worth more than the head start. */
        files_remove(draft_path, &(struct error){0});
    }
    ok = ok && blobs_adopt(blobs_folder, draft_path, hash, &(struct hash){0}, error);
    doc_free(request);
    free(draft_path);
    return ok;
}

struct upload {
    struct link *link;
    struct doc *request;
    struct file file;
    int64_t size;
    int64_t have; /* As the coordinator last said. */
    bool complete;
};

static bool send_chunk(struct upload *upload, int64_t offset, struct error *error)
{
    struct buffer chunk = {.bytes = memory_new(WIRE_CHUNK_BYTES)};
    bool ok = file_read(&upload->file, offset, chunk.bytes, WIRE_CHUNK_BYTES, &chunk.size, error);
    if (ok) {
        doc_set_integer(upload->request, "offset", offset);
        link_send(upload->link, "blob-put", upload->request, &chunk);
    }
    buffer_clear(&chunk);
    return ok;
}

static bool take_answer(struct upload *upload, struct error *error)
{
    struct message reply;
    if (!link_receive(upload->link, &reply, error)) {
        return false;
    }
    upload->have = doc_integer(reply.body, "have", 0);
    upload->complete = doc_flag(reply.body, "complete");
    message_clear(&reply);
    return true;
}

/* Asks where to go on, then sends until done, or until the coordinator turns out to have less than
 * was sent, as after a power cut. */
static bool upload_round(struct upload *upload, struct error *error)
{
    doc_set_integer(upload->request, "offset", 0);
    link_send(upload->link, "blob-put", upload->request, NULL);
    bool ok = take_answer(upload, error);
    int64_t sent = upload->have;
    int64_t answered = sent;
    while (ok && !upload->complete && answered < upload->size && upload->have >= answered) {
        for (; ok && sent < upload->size && sent - answered < WINDOW_CHUNKS * WIRE_CHUNK_BYTES;
             sent += WIRE_CHUNK_BYTES) {
            ok = send_chunk(upload, sent, error);
        }
        ok = ok && take_answer(upload, error);
        answered += WIRE_CHUNK_BYTES;
    }
    link_forget(upload->link);
    return ok;
}

bool transfer_upload(struct link *link, const struct doc *lease, const char *blobs_folder,
                     const char *hash, struct error *error)
{
    struct upload upload = {.link = link, .size = blobs_size(blobs_folder, hash)};
    if (upload.size < 0) {
        return error_set(error, ERROR_MACHINE, "blob %.12s is gone from %s", hash, blobs_folder);
    }
    upload.request = request_for(lease, hash);
    doc_set_integer(upload.request, "size", upload.size);
    char *path = blobs_path(blobs_folder, hash);
    bool ok = file_open(&upload.file, path, FILE_READ, error);
    for (int round = 0; ok && !upload.complete; round++) {
        ok = round < MAX_UPLOAD_ROUNDS
                 ? upload_round(&upload, error)
                 : error_set(error, ERROR_FAILED, "the coordinator keeps losing blob %.12s", hash);
    }
    file_close(&upload.file);
    doc_free(upload.request);
    free(path);
    return ok;
}
