#include "coordinator/server/daemon/listener.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <string.h>
#include <uv.h>
#include <zmq.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/version.h"
#include "common/wire.h"
#include "coordinator/engine/agents.h"

#define ZAP_ADDRESS "inproc://zeromq.zap.01"

enum {
    /* ZMQ_ZAP_ENFORCE_DOMAIN, whose name is in the draft API only. Without it, a socket whose ZAP
     * handler is missing admits every key. */
    OPTION_ENFORCE_DOMAIN = 93,
    QUEUE_MESSAGES = 64, /* For each peer; more than a transfer's window. */
    BACKLOG = 4096,
    LINGER_MS = 200,
    BATCH_MESSAGES = 64, /* Served in one turn of the loop, which is one transaction. */
    BATCH_BYTES = 16 << 20,
    PEER_BYTES = 255,
    ZAP_FRAMES = 7,
    REFUSAL_LOG_MS = 1000,
    CURVE_OVERHEAD_BYTES = 64, /* Counts towards the limit on a frame. */
};

struct listener {
    struct service *service;
    void *context;
    void *router;
    void *zap; /* Must be bound before the port opens. */
    int64_t refusal_logged_ms;
    char address[KEY_FILE_TEXT_BYTES];
    struct table open_calls; /* By key: how many. */

    uv_poll_t router_poll;
    uv_poll_t zap_poll;
    uv_idle_t drain;
    int open_handles;
};

struct sender {
    struct listener *listener;
    unsigned char peer[PEER_BYTES];
    size_t peer_size;
    uint64_t id;
    struct key key;
};

static void drain(uv_idle_t *idle);

/* Gives how many frames the message had. Those past `most` are dropped; close the others. */
static size_t frames_receive(void *socket, zmq_msg_t *frames, size_t most)
{
    size_t count = 0;
    for (bool more = true; more;) {
        zmq_msg_t spare;
        zmq_msg_t *frame = count < most ? &frames[count] : &spare;
        zmq_msg_init(frame);
        bool received = zmq_msg_recv(frame, socket, ZMQ_DONTWAIT) >= 0;
        more = received ? zmq_msg_more(frame) : zmq_errno() == EINTR;
        if (!received || frame == &spare) {
            zmq_msg_close(frame);
        }
        count += received;
    }
    return count;
}

static void frames_close(zmq_msg_t *frames, size_t count, size_t most)
{
    for (size_t at = 0; at < count && at < most; at++) {
        zmq_msg_close(&frames[at]);
    }
}

static bool frames_send(void *socket, const void *bytes, size_t size, bool more)
{
    int sent = 0;
    while ((sent = zmq_send(socket, bytes, size, ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0))) < 0 &&
           zmq_errno() == EINTR) {
    }
    return sent >= 0;
}

/* Answers one request of ZeroMQ's authentication protocol, or gives false if none waits. Its frames
 * (RFC 27) are version, request id, domain, address, routing id, mechanism and key. An enrolled key
 * is admitted, and its peer's messages then carry it as their User-Id. */
static bool authenticate_one(struct listener *listener)
{
    struct engine *engine = listener->service->engine;
    zmq_msg_t frames[ZAP_FRAMES];
    size_t count = frames_receive(listener->zap, frames, ZAP_FRAMES);
    struct key key = {0};
    bool admitted = false;
    if (count == ZAP_FRAMES && zmq_msg_size(&frames[6]) == KEY_BYTES) {
        key = key_from_bytes(zmq_msg_data(&frames[6]));
        agents_reread_keys(engine);
        admitted = members_with_key(&engine->members, key.hex) != NULL;
        if (!admitted && engine_now_ms(engine) - listener->refusal_logged_ms >= REFUSAL_LOG_MS) {
            listener->refusal_logged_ms = engine_now_ms(engine);
            log_warning("key-refused", "key=%.16s from=%.*s", key.hex,
                        (int)zmq_msg_size(&frames[3]), (const char *)zmq_msg_data(&frames[3]));
        }
    }
    if (count >= 2) {
        frames_send(listener->zap, "1.0", 3, true);
        frames_send(listener->zap, zmq_msg_data(&frames[1]), zmq_msg_size(&frames[1]), true);
        frames_send(listener->zap, admitted ? "200" : "400", 3, true);
        frames_send(listener->zap, "", 0, true);
        frames_send(listener->zap, key.hex, admitted ? KEY_DIGITS : 0, true);
        frames_send(listener->zap, "", 0, false);
    }
    frames_close(frames, count, ZAP_FRAMES);
    return count > 0;
}

static void encode_error(uint64_t id, const struct error *error, struct buffer *bytes)
{
    struct doc *body = doc_new_map();
    doc_set_text(body, "kind", error_kind_name(error->kind));
    doc_set_text(body, "message", error->message);
    wire_encode("error", id, body, NULL, bytes);
    doc_free(body);
}

static void encode_reply(uint64_t id, const struct reply *reply, struct buffer *bytes)
{
    if (reply->error) {
        encode_error(id, reply->error, bytes);
        return;
    }
    wire_encode("ok", id, reply->body, reply->data, bytes);
    /* The peer would drop the connection without a word, and ask again for ever. */
    if (bytes->size > WIRE_MAX_REPLY_BYTES - CURVE_OVERHEAD_BYTES) {
        struct error error;
        error_fill(&error, ERROR_FAILED,
                   "the answer is larger than the limit of %d MiB; ask for fewer jobs, benchmarks "
                   "or pools at once",
                   WIRE_MAX_REPLY_BYTES >> 20);
        buffer_clear(bytes);
        encode_error(id, &error, bytes);
    }
}

static bool send_reply(const struct sender *sender, const struct reply *reply)
{
    struct listener *listener = sender->listener;
    struct buffer bytes = {0};
    encode_reply(sender->id, reply, &bytes);
    bool sent = frames_send(listener->router, sender->peer, sender->peer_size, true) &&
                frames_send(listener->router, bytes.bytes, bytes.size, false);
    buffer_clear(&bytes);
    /* ZMQ_FD is edge-triggered, and a send can swallow the edge. */
    uv_idle_start(&listener->drain, drain);
    return sent;
}

static size_t count_open_calls(struct listener *listener, const char *key, int change)
{
    size_t count = 0;
    table_get_index(&listener->open_calls, key, &count);
    count += (size_t)change;
    if (count > 0) {
        table_put_index(&listener->open_calls, key, count);
    } else {
        table_remove(&listener->open_calls, key);
    }
    return count;
}

static bool deliver(void *context, const struct reply *reply)
{
    struct sender *sender = context;
    bool silent = reply->error && reply->error->kind == ERROR_UNREACHABLE;
    bool sent = silent || send_reply(sender, reply);
    count_open_calls(sender->listener, sender->key.hex, -1);
    free(sender);
    return sent;
}

/* ZAP runs once for each connection, so a revoked key is caught here. */
static const struct member *check_message(const struct sender *sender,
                                          const struct message *message, struct error *error)
{
    struct listener *listener = sender->listener;
    agents_reread_keys(listener->service->engine);
    const struct member *member =
        members_with_key(&listener->service->engine->members, sender->key.hex);
    if (!member) {
        error_fill(error, ERROR_REFUSED,
                   "this key has been revoked or has expired; ask the lab's admin for a new one");
    } else if (message->version > WIRE_VERSION) {
        error_fill(error, ERROR_REFUSED,
                   "this program speaks version %" PRId64
                   " of the protocol, and the lab (Culprit " CULPRIT_VERSION
                   ") speaks up to %d; upgrade the coordinator first",
                   message->version, WIRE_VERSION);
    } else if (count_open_calls(listener, sender->key.hex, 0) >= LISTENER_MAX_OPEN_CALLS) {
        error_fill(error, ERROR_DENIED, "%s has %d requests under way, which is the limit",
                   member->name, LISTENER_MAX_OPEN_CALLS);
    } else {
        return member;
    }
    return NULL;
}

static void serve_message(struct listener *listener, zmq_msg_t *peer, zmq_msg_t *frame)
{
    struct sender sender = {.listener = listener, .peer_size = zmq_msg_size(peer)};
    const char *key = zmq_msg_gets(frame, "User-Id");
    if (!text_is_hex(key, KEY_DIGITS) || sender.peer_size > PEER_BYTES) {
        return;
    }
    memcpy(sender.peer, zmq_msg_data(peer), sender.peer_size);
    memcpy(sender.key.hex, key, sizeof sender.key.hex);
    struct message message = {0};
    struct error error;
    bool decoded = wire_decode(zmq_msg_data(frame), zmq_msg_size(frame), LISTENER_MAX_VALUES,
                               &message, &error);
    sender.id = message.id;
    const struct member *member = decoded ? check_message(&sender, &message, &error) : NULL;
    if (member) {
        count_open_calls(listener, key, 1);
        /* A member has two keys while one replaces the other. The call must fail if this one
         * is revoked. */
        struct member caller = *member;
        caller.key = sender.key;
        service_call(listener->service, &caller, message.type, message.body, &message.data,
                     (struct reply_sink){deliver, memory_copy(&sender, sizeof sender)});
    } else {
        send_reply(&sender, &(struct reply){.error = &error});
    }
    message_clear(&message);
}

static void drain(uv_idle_t *idle)
{
    struct listener *listener = idle->data;
    size_t messages = 0;
    size_t bytes = 0;
    while (messages < BATCH_MESSAGES && authenticate_one(listener)) {
        messages++;
    }
    for (size_t count = 1; count > 0 && messages < BATCH_MESSAGES && bytes < BATCH_BYTES;) {
        zmq_msg_t frames[2];
        count = frames_receive(listener->router, frames, COUNT_OF(frames));
        if (count == COUNT_OF(frames)) {
            bytes += zmq_msg_size(&frames[1]);
            serve_message(listener, &frames[0], &frames[1]);
        }
        frames_close(frames, count, COUNT_OF(frames));
        messages += count > 0;
    }
    /* ZMQ_FD signals again only after the sockets have been read until they were empty. */
    if (messages == 0) {
        uv_idle_stop(idle);
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct listener *listener = poll->data;
    uv_idle_start(&listener->drain, drain);
}

static bool set_number(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static bool configure(void *router, const char *address, const struct key *secret)
{
    static const char DOMAIN[] = "culprit";
    unsigned char key[KEY_BYTES];
    key_to_bytes(secret, key);
    int64_t max_bytes = WIRE_MAX_REQUEST_BYTES;
    return set_number(router, ZMQ_CURVE_SERVER, 1) &&
           zmq_setsockopt(router, ZMQ_CURVE_SECRETKEY, key, sizeof key) == 0 &&
           zmq_setsockopt(router, ZMQ_ZAP_DOMAIN, DOMAIN, strlen(DOMAIN)) == 0 &&
           set_number(router, OPTION_ENFORCE_DOMAIN, 1) &&
           zmq_setsockopt(router, ZMQ_MAXMSGSIZE, &max_bytes, sizeof max_bytes) == 0 &&
           set_number(router, ZMQ_ROUTER_MANDATORY, 1) &&
           set_number(router, ZMQ_SNDHWM, QUEUE_MESSAGES) &&
           set_number(router, ZMQ_RCVHWM, QUEUE_MESSAGES) &&
           set_number(router, ZMQ_BACKLOG, BACKLOG) && set_number(router, ZMQ_LINGER, LINGER_MS) &&
           set_number(router, ZMQ_TCP_KEEPALIVE, 1) &&
           set_number(router, ZMQ_TCP_KEEPALIVE_IDLE, 120) &&
           set_number(router, ZMQ_IPV6, strchr(address, '[') != NULL);
}

/* ZeroMQ binds to addresses and interfaces, but not to host names. The caller frees the result. */
static char *resolve(const char *address)
{
    const char *host = address + strlen("tcp://");
    const char *port = strrchr(address, ':');
    char *name = text_copy_part(host, port > host ? (size_t)(port - host) : 0);
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    char digits[NI_MAXHOST];
    bool named = !strpbrk(name, "*[") && getaddrinfo(name, NULL, &hints, &found) == 0 &&
                 getnameinfo(found->ai_addr, found->ai_addrlen, digits, sizeof digits, NULL, 0,
                             NI_NUMERICHOST) == 0;
    if (found) {
        freeaddrinfo(found);
    }
    free(name);
    return named ? text_format("tcp://%s%s", digits, port) : text_copy(address);
}

static void close_sockets(struct listener *listener)
{
    zmq_close(listener->router);
    zmq_close(listener->zap);
    while (zmq_ctx_term(listener->context) != 0 && zmq_errno() == EINTR) {
    }
}

static void watch_socket(struct listener *listener, void *socket, uv_poll_t *poll)
{
    int descriptor = -1;
    size_t size = sizeof descriptor;
    zmq_getsockopt(socket, ZMQ_FD, &descriptor, &size);
    uv_poll_init(listener->service->engine->loop, poll, descriptor);
    poll->data = listener;
    uv_poll_start(poll, UV_READABLE, on_readable);
}

struct listener *listener_new(struct service *service, const char *address,
                              const struct key *secret, struct error *error)
{
    struct listener *listener = memory_new(sizeof *listener);
    listener->service = service;
    listener->context = zmq_ctx_new();
    listener->zap = zmq_socket(listener->context, ZMQ_REP);
    listener->router = zmq_socket(listener->context, ZMQ_ROUTER);
    char *endpoint = resolve(address);
    size_t size = sizeof listener->address;
    bool ok = listener->zap && listener->router && set_number(listener->zap, ZMQ_LINGER, 0) &&
              zmq_bind(listener->zap, ZAP_ADDRESS) == 0 &&
              configure(listener->router, address, secret) &&
              zmq_bind(listener->router, endpoint) == 0 &&
              zmq_getsockopt(listener->router, ZMQ_LAST_ENDPOINT, listener->address, &size) == 0;
    if (!ok) {
        error_fill(error, ERROR_MACHINE, "cannot listen on %s: %s", address,
                   zmq_has("curve") ? zmq_strerror(zmq_errno()) : "this libzmq lacks CURVE");
    }
    free(endpoint);
    if (!ok) {
        close_sockets(listener);
        free(listener);
        return NULL;
    }
    watch_socket(listener, listener->router, &listener->router_poll);
    watch_socket(listener, listener->zap, &listener->zap_poll);
    uv_idle_init(service->engine->loop, &listener->drain);
    listener->drain.data = listener;
    listener->open_handles = 3;
    uv_idle_start(&listener->drain, drain);
    return listener;
}

static void on_closed(uv_handle_t *handle)
{
    struct listener *listener = handle->data;
    if (--listener->open_handles == 0) {
        free(listener);
    }
}

void listener_free(struct listener *listener)
{
    if (listener) {
        uv_close((uv_handle_t *)&listener->router_poll, on_closed);
        uv_close((uv_handle_t *)&listener->zap_poll, on_closed);
        uv_close((uv_handle_t *)&listener->drain, on_closed);
        close_sockets(listener);
        table_clear(&listener->open_calls, NULL);
    }
}

const char *listener_address(const struct listener *listener)
{
    return listener->address;
}
