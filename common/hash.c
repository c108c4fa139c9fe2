#include "common/hash.h"

#include <sodium.h>
#include <stdint.h>

#include "common/memory.h"

enum {
    HASH_BYTES = HASH_DIGITS / 2,
    STATE_ALIGNMENT = 64
};

/* libsodium wants its state aligned more strictly than malloc promises. */
struct hasher {
    unsigned char room[sizeof(crypto_generichash_state) + STATE_ALIGNMENT];
};

/* Picks the fastest implementation for this processor. */
__attribute__((constructor)) static void start_sodium(void)
{
    if (sodium_init() < 0) {
        abort();
    }
}

static crypto_generichash_state *state_of(struct hasher *hasher)
{
    size_t skipped = STATE_ALIGNMENT - (uintptr_t)hasher->room % STATE_ALIGNMENT;
    return (crypto_generichash_state *)(void *)(hasher->room + skipped);
}

static struct hash spelled(const unsigned char *raw)
{
    struct hash hash;
    sodium_bin2hex(hash.hex, sizeof hash.hex, raw, HASH_BYTES);
    return hash;
}

struct hash hash_bytes(const void *bytes, size_t size)
{
    struct hasher *hasher = hasher_new();
    hasher_add(hasher, bytes, size);
    return hasher_finish(hasher);
}

struct hash hash_doc(const struct doc *doc)
{
    struct buffer json = {0};
    doc_write_json(doc, DOC_CANONICAL, &json);
    struct hash hash = hash_bytes(json.bytes, json.size);
    buffer_clear(&json);
    return hash;
}

struct hash hash_random(void)
{
    unsigned char raw[HASH_BYTES];
    randombytes_buf(raw, sizeof raw);
    return spelled(raw);
}

struct hasher *hasher_new(void)
{
    struct hasher *hasher = memory_new(sizeof *hasher);
    crypto_generichash_init(state_of(hasher), NULL, 0, HASH_BYTES);
    return hasher;
}

void hasher_add(struct hasher *hasher, const void *bytes, size_t size)
{
    if (size) {
        crypto_generichash_update(state_of(hasher), bytes, size);
    }
}

struct hash hasher_finish(struct hasher *hasher)
{
    unsigned char raw[HASH_BYTES];
    crypto_generichash_final(state_of(hasher), raw, sizeof raw);
    free(hasher);
    return spelled(raw);
}
