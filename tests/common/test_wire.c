#include "common/memory.h"
#include "common/wire.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct buffer sample(const struct doc *body)
{
    struct buffer bytes = {0};
    wire_encode("done", 7, body, &(struct buffer){.bytes = "a\0b", .size = 3}, &bytes);
    return bytes;
}

#define BODY "{'a': [1, -2, 300, -70000, 5000000000, 0.5, true, false, null], 'b': {'c': 'é'}}"

TEST(a_message_comes_back_as_it_was_sent)
{
    struct error error;
    struct buffer bytes = sample(json_of(BODY));
    struct message message;
    ASSERT_OK(wire_decode(bytes.bytes, bytes.size, 100, &message, &error));
    ck_assert_int_eq(message.version, WIRE_VERSION);
    ck_assert_str_eq(message.type, "done");
    ck_assert_uint_eq(message.id, 7);
    ck_assert(doc_equal(message.body, json_of(BODY)));
    ck_assert_mem_eq(message.data.bytes, "a\0b", 3);
    message_clear(&message);
    buffer_clear(&bytes);
}

TEST(a_cut_or_padded_or_overfull_message_is_refused)
{
    struct error error;
    struct message message;
    struct buffer bytes = sample(json_of(BODY));
    for (size_t size = 0; size < bytes.size; size++) {
        ck_assert(!wire_decode(bytes.bytes, size, 100, &message, &error));
    }
    ck_assert(!wire_decode(bytes.bytes, bytes.size, 10, &message, &error));
    buffer_add_char(&bytes, 0);
    ck_assert(!wire_decode(bytes.bytes, bytes.size, 100, &message, &error));
    buffer_clear(&bytes);
}

TEST(huge_declared_counts_and_deep_nesting_are_refused)
{
    struct error error;
    struct message message;
    ck_assert(!wire_decode("\xDD\x7F\xFF\xFF\xFF", 5, SIZE_MAX, &message, &error));
    ck_assert(!wire_decode("\xDF\xFF\xFF\xFF\xFF", 5, SIZE_MAX, &message, &error));
    unsigned char nested[1000];
    memset(nested, 0x91, sizeof nested);
    nested[sizeof nested - 1] = 0;
    ck_assert(!wire_decode(nested, sizeof nested, SIZE_MAX, &message, &error));
}

TEST_ROUNDS(a_body_may_be_nested_as_deep_as_the_limit_and_no_deeper, 2)
{
    struct error error;
    struct message message = {0};
    struct doc *body = doc_new_map();
    struct doc *inner = body;
    for (int depth = 0; depth < WIRE_MAX_DEPTH + _i; depth++) {
        inner = doc_set_map(inner, "inner");
    }
    doc_set_flag(inner, "last", true);
    struct buffer bytes = sample(body);
    ck_assert(wire_decode(bytes.bytes, bytes.size, 1000, &message, &error) == (_i == 0));
    ck_assert(_i == 0 || strstr(error.message, "limit of 30"));
    message_clear(&message);
    buffer_clear(&bytes);
    doc_free(body);
}
