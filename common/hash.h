/* Content hashes (BLAKE2b-256) and unguessable tokens, both as lower-case hexadecimal. */
#ifndef COMMON_HASH_H
#define COMMON_HASH_H

#include <stddef.h>

#include "common/doc.h"

enum {
    HASH_DIGITS = 64
};

struct hash {
    char hex[HASH_DIGITS + 1];
};

struct hash hash_bytes(const void *bytes, size_t size);
struct hash hash_doc(const struct doc *doc); /* The order of keys does not matter. */
struct hash hash_random(void);

struct hasher;
struct hasher *hasher_new(void);
void hasher_add(struct hasher *hasher, const void *bytes, size_t size);
struct hash hasher_finish(struct hasher *hasher); /* Frees the hasher. */

#endif
