/* Messages as bytes; docs/protocol.md says what they mean. */
#ifndef COMMON_WIRE_H
#define COMMON_WIRE_H

#include <stdint.h>

#include "common/buffer.h"
#include "common/doc.h"

enum {
    WIRE_VERSION = 1,
    WIRE_MAX_REQUEST_BYTES = 16 << 20,
    WIRE_MAX_REPLY_BYTES = 256 << 20,
    WIRE_MAX_INLINE_BYTES = 256 << 10, /* Larger data travels as a blob. */
    WIRE_CHUNK_BYTES = 256 << 10,
    WIRE_HOLD_MS = 10000, /* The longest that the coordinator keeps a waiting request. */
    WIRE_MAX_DEPTH = 30,  /* Of lists and maps within a body; msgpack-c takes no more. */
    WIRE_TYPE_BYTES = 32,
};

/* Owns its body and data. */
struct message {
    int64_t version;
    char type[WIRE_TYPE_BYTES];
    uint64_t id;
    struct doc *body;
    struct buffer data;
};

/* A NULL body is an empty one; `data` may be NULL. */
void wire_encode(const char *type, uint64_t id, const struct doc *body, const struct buffer *data,
                 struct buffer *out);

/* Safe on hostile bytes: memory stays in proportion to `max_values`. */
bool wire_decode(const void *bytes, size_t size, size_t max_values, struct message *message,
                 struct error *error);

void message_clear(struct message *message);

#endif
