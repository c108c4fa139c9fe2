#include "common/wire.h"

#include <msgpack.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

enum part {
    PART_VERSION,
    PART_TYPE,
    PART_ID,
    PART_BODY,
    PART_DATA,
    PART_COUNT
};

static int append(void *out, const char *bytes, size_t size)
{
    buffer_add(out, bytes, size);
    return 0;
}

static void pack_text(msgpack_packer *packer, const char *text)
{
    msgpack_pack_str_with_body(packer, text, strlen(text));
}

static void pack(msgpack_packer *packer, const struct doc *doc)
{
    switch (doc_kind(doc)) {
    case DOC_NULL:
        msgpack_pack_nil(packer);
        break;
    case DOC_FLAG:
        (doc_as_flag(doc) ? msgpack_pack_true : msgpack_pack_false)(packer);
        break;
    case DOC_INTEGER:
        msgpack_pack_int64(packer, doc_as_integer(doc, 0));
        break;
    case DOC_REAL:
        msgpack_pack_double(packer, doc_as_number(doc, 0));
        break;
    case DOC_TEXT:
        pack_text(packer, doc_as_text(doc));
        break;
    case DOC_LIST:
        msgpack_pack_array(packer, doc_count(doc));
        DOC_EACH (item, doc) {
            pack(packer, item);
        }
        break;
    case DOC_MAP:
        msgpack_pack_map(packer, doc_count(doc));
        DOC_EACH_MEMBER (member, doc) {
            pack_text(packer, member.key);
            pack(packer, member.value);
        }
        break;
    }
}

void wire_encode(const char *type, uint64_t id, const struct doc *body, const struct buffer *data,
                 struct buffer *out)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, append);
    msgpack_pack_array(&packer, PART_COUNT);
    msgpack_pack_int(&packer, WIRE_VERSION);
    pack_text(&packer, type);
    msgpack_pack_uint64(&packer, id);
    if (body) {
        pack(&packer, body);
    } else {
        msgpack_pack_map(&packer, 0);
    }
    msgpack_pack_bin_with_body(&packer, data ? data->bytes : NULL, data ? data->size : 0);
}

/* What follows a value's first byte. */
struct shape {
    unsigned count_bytes; /* The size of a big-endian count, or 0 where `count` is it. */
    uint64_t count;       /* Of bytes, or of items. */
    unsigned item_values; /* 0 for bytes, 1 for an array, 2 for a map. */
    bool known;           /* Extension types are not part of the protocol. */
};

static struct shape shape_of(unsigned char first)
{
    if (first <= 0x7F || first >= 0xE0 || first == 0xC0 || first == 0xC2 || first == 0xC3) {
        return (struct shape){.known = true};
    }
    if (first <= 0x9F) {
        return (struct shape){0, first & 0x0FU, first <= 0x8F ? 2 : 1, true};
    }
    if (first <= 0xBF) {
        return (struct shape){0, first & 0x1FU, 0, true};
    }
    if (first >= 0xC4 && first <= 0xC6) {
        return (struct shape){1U << (first - 0xC4), 0, 0, true};
    }
    if (first >= 0xCA && first <= 0xD3) {
        return (struct shape){0, 1U << (first & 3), 0, true};
    }
    if (first >= 0xD9 && first <= 0xDB) {
        return (struct shape){1U << (first - 0xD9), 0, 0, true};
    }
    return (struct shape){first & 1 ? 4 : 2, 0, first >= 0xDE ? 2 : 1, first >= 0xDC};
}

static bool refuse_malformed(struct error *error)
{
    return error_set(error, ERROR_INPUT, "a message is malformed, or is not Culprit's");
}

/* msgpack-c allocates for a declared count before it has seen any item, so that five bytes can
 * reserve gigabytes. This walks the bytes first, without allocating. */
static bool is_one_bounded_value(const unsigned char *bytes, size_t size, size_t max_values,
                                 struct error *error)
{
    size_t at = 0;
    for (uint64_t seen = 0, declared = 1; seen < declared; seen++) {
        struct shape shape = at < size ? shape_of(bytes[at++]) : (struct shape){0};
        if (!shape.known || shape.count_bytes > size - at) {
            return refuse_malformed(error);
        }
        for (unsigned digit = 0; digit < shape.count_bytes; digit++) {
            shape.count = shape.count << 8 | bytes[at++];
        }
        declared += shape.count * shape.item_values;
        if (shape.count > size - at) {
            return refuse_malformed(error);
        }
        if (declared > max_values) {
            return error_set(error, ERROR_INPUT, "a message has more values than the limit of %zu",
                             max_values);
        }
        at += shape.item_values ? 0 : shape.count;
    }
    return at == size || refuse_malformed(error);
}

static struct doc *unpacked(const msgpack_object *object);

static struct doc *unpacked_map(const msgpack_object_map *members)
{
    struct doc *map = doc_new_map();
    for (uint32_t at = 0; at < members->size; at++) {
        const msgpack_object *key = &members->ptr[at].key;
        if (key->type == MSGPACK_OBJECT_STR) {
            char *name = text_copy_part(key->via.str.ptr, key->via.str.size);
            doc_set_take(map, name, unpacked(&members->ptr[at].val));
            free(name);
        }
    }
    return map;
}

static struct doc *unpacked(const msgpack_object *object)
{
    switch (object->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        return doc_new_flag(object->via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return object->via.u64 <= INT64_MAX ? doc_new_integer((int64_t)object->via.u64)
                                            : doc_new_number((double)object->via.u64);
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return doc_new_integer(object->via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return doc_new_number(object->via.f64);
    case MSGPACK_OBJECT_STR:
        return doc_new_text_part(object->via.str.ptr, object->via.str.size);
    case MSGPACK_OBJECT_MAP:
        return unpacked_map(&object->via.map);
    case MSGPACK_OBJECT_ARRAY: {
        struct doc *list = doc_new_list();
        for (uint32_t at = 0; at < object->via.array.size; at++) {
            doc_add_take(list, unpacked(&object->via.array.ptr[at]));
        }
        return list;
    }
    default:
        return doc_new_null();
    }
}

static bool read_envelope(const msgpack_object *envelope, struct message *message)
{
    if (envelope->type != MSGPACK_OBJECT_ARRAY || envelope->via.array.size < PART_COUNT) {
        return false;
    }
    const msgpack_object *parts = envelope->via.array.ptr;
    if (parts[PART_VERSION].type != MSGPACK_OBJECT_POSITIVE_INTEGER ||
        parts[PART_VERSION].via.u64 > INT32_MAX || parts[PART_TYPE].type != MSGPACK_OBJECT_STR ||
        parts[PART_TYPE].via.str.size >= WIRE_TYPE_BYTES ||
        parts[PART_ID].type != MSGPACK_OBJECT_POSITIVE_INTEGER ||
        parts[PART_BODY].type != MSGPACK_OBJECT_MAP ||
        parts[PART_DATA].type != MSGPACK_OBJECT_BIN) {
        return false;
    }
    *message = (struct message){
        .version = (int64_t)parts[PART_VERSION].via.u64,
        .id = parts[PART_ID].via.u64,
        .body = unpacked(&parts[PART_BODY]),
    };
    /* msgpack-c gives NULL for an empty string. */
    if (parts[PART_TYPE].via.str.size > 0) {
        memcpy(message->type, parts[PART_TYPE].via.str.ptr, parts[PART_TYPE].via.str.size);
    }
    buffer_add(&message->data, parts[PART_DATA].via.bin.ptr, parts[PART_DATA].via.bin.size);
    return true;
}

bool wire_decode(const void *bytes, size_t size, size_t max_values, struct message *message,
                 struct error *error)
{
    if (!is_one_bounded_value(bytes, size, max_values, error)) {
        return false;
    }
    msgpack_unpacked result;
    msgpack_unpacked_init(&result);
    size_t offset = 0;
    msgpack_unpack_return outcome = msgpack_unpack_next(&result, bytes, size, &offset);
    bool ok = outcome == MSGPACK_UNPACK_SUCCESS && read_envelope(&result.data, message);
    msgpack_unpacked_destroy(&result);
    /* That is how msgpack-c reports that its fixed stack is full. */
    if (outcome == MSGPACK_UNPACK_NOMEM_ERROR) {
        return error_set(error, ERROR_INPUT, "a message is nested deeper than the limit of %d",
                         WIRE_MAX_DEPTH);
    }
    return ok || refuse_malformed(error);
}

void message_clear(struct message *message)
{
    doc_free(message->body);
    buffer_clear(&message->data);
    *message = (struct message){0};
}
