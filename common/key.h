/* CURVE keys, and the file that gives its owner all that is needed to reach a lab. */
#ifndef COMMON_KEY_H
#define COMMON_KEY_H

#include "common/buffer.h"
#include "common/error.h"

enum {
    KEY_BYTES = 32,
    KEY_DIGITS = 2 * KEY_BYTES,
    KEY_FILE_TEXT_BYTES = 256
};

struct key {
    char hex[KEY_DIGITS + 1];
};

struct key key_new_secret(void);
struct key key_public(const struct key *secret);
struct key key_from_bytes(const unsigned char *bytes);
void key_to_bytes(const struct key *key, unsigned char *bytes);

struct key_file {
    char kind[KEY_FILE_TEXT_BYTES]; /* "agent" or "user". A hint: the lab decides. */
    char name[KEY_FILE_TEXT_BYTES];
    char address[KEY_FILE_TEXT_BYTES]; /* tcp://HOST:PORT */
    struct key lab;                    /* Public. */
    struct key secret;
};

bool key_file_parse(const char *bytes, size_t size, struct key_file *file, struct error *error);
bool key_file_read(const char *path, struct key_file *file, struct error *error);
void key_file_format(const struct key_file *file, struct buffer *out);
/* Only its owner can read the file. */
bool key_file_write(const char *path, const struct key_file *file, struct error *error);

#endif
