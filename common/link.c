#include "common/link.h"

#include <assert.h>
#include <string.h>

#include "common/blobs.h"
#include "common/clock.h"
#include "common/dialer.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/text.h"

enum {
    POLL_MS = 50,
    HANDSHAKE_MS = 10000,
    FIRST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 2000,
    /* A dead connection is silent, but so is a slow one: each false alarm doubles the wait. */
    FIRST_SILENCE_MS = WIRE_HOLD_MS + 5000,
    LONGEST_SILENCE_MS = 16 * FIRST_SILENCE_MS,
};

struct request {
    uint64_t id;
    struct buffer bytes;
    struct message reply; /* Its body is NULL until it is answered. */
};

struct link {
    struct key_file key;
    struct link_options options;
    struct random jitter;

    struct dialer *dialer; /* NULL during the pause between two attempts. */
    bool connected;
    bool told_unreachable;
    bool met_stranger;
    int64_t next_step_ms; /* When to dial, or to give up on the dialer. */
    int64_t pause_ms;
    int64_t silence_ms;

    uint64_t last_id;
    struct request *requests;
    size_t count;
    size_t capacity;
};

struct link *link_new(const struct key_file *key, struct link_options options)
{
    struct link *link = memory_new(sizeof *link);
    *link = (struct link){
        .key = *key,
        .options = options,
        .jitter = {(uint64_t)(clock_steady_seconds() * 1e9)},
        .pause_ms = FIRST_PAUSE_MS,
        .silence_ms = FIRST_SILENCE_MS,
    };
    return link;
}

void link_free(struct link *link)
{
    if (link) {
        link_forget(link);
        dialer_free(link->dialer);
        free(link->requests);
        free(link);
    }
}

void link_set_patience(struct link *link, int64_t patience_ms)
{
    link->options.patience_ms = patience_ms;
}

void link_forget(struct link *link)
{
    for (size_t at = 0; at < link->count; at++) {
        buffer_clear(&link->requests[at].bytes);
        message_clear(&link->requests[at].reply);
    }
    link->count = 0;
}

static bool fits(const struct request *request)
{
    /* CURVE adds a little to each frame. */
    return request->bytes.size < WIRE_MAX_REQUEST_BYTES - 1024;
}

static void transmit(struct link *link, const struct request *request)
{
    if (link->connected && !request->reply.body && fits(request)) {
        dialer_send(link->dialer, &request->bytes);
        link->next_step_ms = clock_steady_ms() + link->silence_ms;
    }
}

void link_send(struct link *link, const char *type, const struct doc *body,
               const struct buffer *data)
{
    struct request *request = MEMORY_APPEND(link->requests, link->count, link->capacity);
    *request = (struct request){.id = ++link->last_id};
    wire_encode(type, request->id, body, data, &request->bytes);
    transmit(link, request);
}

static void tell_reachable(struct link *link, bool reachable)
{
    if (link->told_unreachable == reachable && link->options.on_reachable) {
        link->options.on_reachable(link->options.context, reachable);
    }
    link->told_unreachable = !reachable;
}

static void hang_up(struct link *link)
{
    if (!link->connected) {
        tell_reachable(link, false);
    }
    dialer_free(link->dialer);
    link->dialer = NULL;
    link->connected = false;
    /* Spread out, so that a thousand agents do not all dial a restarted coordinator at once. */
    link->next_step_ms =
        clock_steady_ms() + (int64_t)((double)link->pause_ms * (0.5 + random_unit(&link->jitter)));
    link->pause_ms = 2 * link->pause_ms < LONGEST_PAUSE_MS ? 2 * link->pause_ms : LONGEST_PAUSE_MS;
}

static void begin_talking(struct link *link)
{
    link->connected = true;
    link->met_stranger = false;
    tell_reachable(link, true);
    for (size_t at = 0; at < link->count; at++) {
        transmit(link, &link->requests[at]);
    }
}

static void take_reply(struct link *link, struct message *reply)
{
    link->pause_ms = FIRST_PAUSE_MS;
    link->next_step_ms = clock_steady_ms() + link->silence_ms;
    for (size_t at = 0; at < link->count; at++) {
        struct request *request = &link->requests[at];
        /* A request that could not be decoded is refused under the id 0. */
        if ((request->id == reply->id || reply->id == 0) && !request->reply.body) {
            request->reply = *reply;
            return;
        }
    }
    message_clear(reply);
}

static bool dial_when_due(struct link *link, struct error *error)
{
    int64_t wait_ms = link->next_step_ms - clock_steady_ms();
    if (wait_ms > 0) {
        clock_sleep_ms(wait_ms < POLL_MS ? wait_ms : POLL_MS);
        return true;
    }
    link->dialer = dialer_new(&link->key, error);
    link->next_step_ms = clock_steady_ms() + HANDSHAKE_MS;
    return link->dialer != NULL;
}

static void hang_up_if_silent(struct link *link)
{
    if (clock_steady_ms() >= link->next_step_ms) {
        if (link->connected && link->silence_ms < LONGEST_SILENCE_MS) {
            link->silence_ms *= 2;
        }
        hang_up(link);
    }
}

static bool wait_for_event(struct link *link, struct error *error)
{
    struct message message;
    enum dialer_event event = dialer_wait(link->dialer, POLL_MS, &message);
    switch (event) {
    case DIALER_QUIET:
        hang_up_if_silent(link);
        break;
    case DIALER_CONNECTED:
        begin_talking(link);
        break;
    case DIALER_MESSAGE:
        take_reply(link, &message);
        break;
    case DIALER_UNREADABLE:
        /* Asking again would bring the same. */
        return error_set(error, ERROR_FAILED,
                         "the lab's answer is malformed, or has too many values or levels");
    case DIALER_CLOSED:
    case DIALER_STRANGER:
        link->met_stranger = event == DIALER_STRANGER;
        hang_up(link);
        break;
    case DIALER_REFUSED:
        link->connected = true; /* The coordinator did answer, so this is not ERROR_UNREACHABLE. */
        hang_up(link);
        return error_set(error, ERROR_REFUSED,
                         "the lab at %s refuses the key of %s: it was revoked, has expired or was "
                         "never enrolled; ask the lab's admin for a new one",
                         link->key.address, link->key.name);
    }
    return true;
}

static bool wait_for_first(struct link *link, struct error *error)
{
    if (!fits(&link->requests[0])) {
        return error_set(error, ERROR_INPUT, "a request is larger than the limit of %d MiB",
                         WIRE_MAX_REQUEST_BYTES >> 20);
    }
    int64_t reached_ms = clock_steady_ms();
    while (!link->requests[0].reply.body) {
        if (!(link->dialer ? wait_for_event(link, error) : dial_when_due(link, error))) {
            return false;
        }
        const struct link_options *options = &link->options;
        if (link->requests[0].reply.body || link->connected) {
            reached_ms = clock_steady_ms();
        } else if (options->patience_ms && clock_steady_ms() - reached_ms > options->patience_ms) {
            return error_set(
                error, ERROR_UNREACHABLE, "cannot reach the lab at %s: %s", link->key.address,
                link->met_stranger ? "what listens there is not the lab that issued this key"
                                   : "nothing answers; is `culprit lab serve` running there?");
        }
        if (!link->requests[0].reply.body && options->interrupted &&
            options->interrupted(options->context)) {
            return error_set(error, ERROR_STALE, "interrupted");
        }
    }
    link->silence_ms = FIRST_SILENCE_MS;
    return true;
}

bool link_receive(struct link *link, struct message *reply, struct error *error)
{
    assert(link->count > 0);
    bool ok = wait_for_first(link, error);
    const struct message *first = &link->requests[0].reply;
    if (ok && !text_equal(first->type, "ok")) {
        ok = error_set(error, error_kind_named(doc_text(first->body, "kind")), "%s",
                       doc_text_or(first->body, "message", "the coordinator gave no reason"));
    }
    if (!ok) {
        link_forget(link);
        return false;
    }
    *reply = *first;
    buffer_clear(&link->requests[0].bytes);
    memmove(link->requests, link->requests + 1, --link->count * sizeof *link->requests);
    return true;
}

struct doc *link_call(struct link *link, const char *type, const struct doc *body,
                      const struct buffer *data, struct error *error)
{
    struct message reply;
    link_forget(link);
    link_send(link, type, body, data);
    if (!link_receive(link, &reply, error)) {
        return NULL;
    }
    buffer_clear(&reply.data);
    return reply.body;
}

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
        /* On a full disk the partial download is removed, to free its space. */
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
