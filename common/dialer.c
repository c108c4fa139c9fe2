#include "common/dialer.h"

#include <stdio.h>
#include <string.h>
#include <uv.h>
#include <zmq.h>

#include "common/hash.h"
#include "common/memory.h"

enum {
    MAX_REPLY_VALUES = 32 << 20,
    MAX_SOCKETS = 16384
};

struct dialer {
    void *socket;
    void *monitor;
};

static void *shared_context;

static void start_context(void)
{
    shared_context = zmq_ctx_new();
    zmq_ctx_set(shared_context, ZMQ_MAX_SOCKETS, MAX_SOCKETS);
}

static bool set_number(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static bool set_key(void *socket, int option, struct key key)
{
    unsigned char bytes[KEY_BYTES];
    key_to_bytes(&key, bytes);
    return zmq_setsockopt(socket, option, bytes, sizeof bytes) == 0;
}

static bool configure(void *socket, const struct key_file *key)
{
    int64_t max_bytes = WIRE_MAX_REPLY_BYTES;
    return set_number(socket, ZMQ_LINGER, 0) && set_number(socket, ZMQ_RECONNECT_IVL, -1) &&
           set_number(socket, ZMQ_TCP_KEEPALIVE, 1) &&
           set_number(socket, ZMQ_IPV6, strchr(key->address, '[') != NULL) &&
           zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &max_bytes, sizeof max_bytes) == 0 &&
           set_key(socket, ZMQ_CURVE_SERVERKEY, key->lab) &&
           set_key(socket, ZMQ_CURVE_PUBLICKEY, key_public(&key->secret)) &&
           set_key(socket, ZMQ_CURVE_SECRETKEY, key->secret);
}

static bool watch(struct dialer *dialer)
{
    char endpoint[HASH_DIGITS + 16];
    snprintf(endpoint, sizeof endpoint, "inproc://%s", hash_random().hex);
    return set_number(dialer->monitor, ZMQ_LINGER, 0) &&
           zmq_socket_monitor(dialer->socket, endpoint, ZMQ_EVENT_ALL) == 0 &&
           zmq_connect(dialer->monitor, endpoint) == 0;
}

struct dialer *dialer_new(const struct key_file *key, struct error *error)
{
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_context);
    struct dialer *dialer = memory_new(sizeof *dialer);
    dialer->socket = zmq_socket(shared_context, ZMQ_DEALER);
    dialer->monitor = zmq_socket(shared_context, ZMQ_PAIR);
    if (!dialer->socket || !dialer->monitor || !configure(dialer->socket, key) || !watch(dialer) ||
        zmq_connect(dialer->socket, key->address) != 0) {
        error_fill(error, ERROR_UNREACHABLE, "cannot dial %s: %s", key->address,
                   zmq_has("curve") ? zmq_strerror(zmq_errno()) : "this libzmq lacks CURVE");
        dialer_free(dialer);
        return NULL;
    }
    return dialer;
}

void dialer_free(struct dialer *dialer)
{
    if (dialer) {
        /* An event for a monitor that is gone would block ZeroMQ's own thread. */
        zmq_socket_monitor(dialer->socket, NULL, 0);
        zmq_close(dialer->monitor);
        zmq_close(dialer->socket);
        free(dialer);
    }
}

void dialer_send(struct dialer *dialer, const struct buffer *bytes)
{
    while (zmq_send(dialer->socket, bytes->bytes, bytes->size, ZMQ_DONTWAIT) < 0 &&
           zmq_errno() == EINTR) {
    }
}

static enum dialer_event read_event(void *monitor)
{
    /* The event's number and a value, then a frame with the address. */
    unsigned char frame[6];
    uint16_t event = 0;
    if (zmq_recv(monitor, frame, sizeof frame, ZMQ_DONTWAIT) == sizeof frame) {
        memcpy(&event, frame, sizeof event);
        zmq_recv(monitor, frame, 0, ZMQ_DONTWAIT);
    }
    switch (event) {
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        return DIALER_CONNECTED;
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        return DIALER_REFUSED;
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
        return DIALER_STRANGER;
    case ZMQ_EVENT_CLOSED:
    case ZMQ_EVENT_DISCONNECTED:
        return DIALER_CLOSED;
    default:
        return DIALER_QUIET;
    }
}

static enum dialer_event read_message(void *socket, struct message *message)
{
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    enum dialer_event event = DIALER_QUIET;
    if (zmq_msg_recv(&frame, socket, ZMQ_DONTWAIT) >= 0) {
        bool decoded = wire_decode(zmq_msg_data(&frame), zmq_msg_size(&frame), MAX_REPLY_VALUES,
                                   message, &(struct error){0});
        event = decoded ? DIALER_MESSAGE : DIALER_UNREADABLE;
    }
    zmq_msg_close(&frame);
    return event;
}

enum dialer_event dialer_wait(struct dialer *dialer, int64_t timeout_ms, struct message *message)
{
    zmq_pollitem_t items[] = {
        {.socket = dialer->socket, .events = ZMQ_POLLIN},
        {.socket = dialer->monitor, .events = ZMQ_POLLIN},
    };
    if (zmq_poll(items, COUNT_OF(items), (long)timeout_ms) <= 0) {
        return DIALER_QUIET;
    }
    return items[0].revents ? read_message(dialer->socket, message) : read_event(dialer->monitor);
}
