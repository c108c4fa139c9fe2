#include "common/key.h"

#include <ctype.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "common/address.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"

#define VERSION_FIELD "culprit-key"
#define COPY_AGAIN "copy the whole file again, as plain text"
#define HOW_TO_GET_ONE "`culprit lab enroll` prints one"

enum {
    FORMAT_VERSION = 1,
    KEY_FILE_MAX_BYTES = 64 * 1024,
};

struct key key_from_bytes(const unsigned char *bytes)
{
    struct key key;
    sodium_bin2hex(key.hex, sizeof key.hex, bytes, KEY_BYTES);
    return key;
}

void key_to_bytes(const struct key *key, unsigned char *bytes)
{
    memset(bytes, 0, KEY_BYTES);
    sodium_hex2bin(bytes, KEY_BYTES, key->hex, KEY_DIGITS, NULL, NULL, NULL);
}

struct key key_new_secret(void)
{
    unsigned char secret[KEY_BYTES];
    randombytes_buf(secret, sizeof secret);
    return key_from_bytes(secret);
}

struct key key_public(const struct key *secret)
{
    unsigned char secret_bytes[KEY_BYTES];
    unsigned char public_bytes[KEY_BYTES];
    key_to_bytes(secret, secret_bytes);
    crypto_scalarmult_base(public_bytes, secret_bytes);
    return key_from_bytes(public_bytes);
}

static char *trimmed(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start)) {
        start++;
    }
    while (end > start && isspace((unsigned char)end[-1])) {
        end--;
    }
    return text_copy_part(start, (size_t)(end - start));
}

static void add_field(struct doc *fields, const char *line, const char *colon, const char *end)
{
    char *given_name = trimmed(line, colon);
    char *given_value = trimmed(colon + 1, end);
    char *name = text_lower_case(given_name);
    char *value = text_lower_case(given_value);
    doc_set_text(fields, name, text_equal(name, "name") ? given_value : value);
    free(value);
    free(name);
    free(given_value);
    free(given_name);
}

/* `name: value` lines. Others are passed over, so that a key survives being pasted into a mail. */
static struct doc *fields_of(const char *bytes, size_t size)
{
    struct doc *fields = doc_new_map();
    for (size_t start = 0, end = 0; start < size; start = end + 1) {
        for (end = start; end < size && bytes[end] != '\n' && bytes[end] != '\r';) {
            end++;
        }
        const char *colon = memchr(bytes + start, ':', end - start);
        if (colon) {
            add_field(fields, bytes + start, colon, bytes + end);
        }
    }
    return fields;
}

static bool read_key(const struct doc *fields, const char *name, struct key *key,
                     struct error *error)
{
    const char *hex = doc_text(fields, name);
    if (!text_is_hex(hex, KEY_DIGITS)) {
        return error_set(error, ERROR_INPUT,
                         "`%s` is missing or damaged (it has %d hexadecimal digits); " COPY_AGAIN,
                         name, KEY_DIGITS);
    }
    memcpy(key->hex, hex, sizeof key->hex);
    return true;
}

static bool check_version(const struct doc *fields, struct error *error)
{
    const char *text = doc_text(fields, VERSION_FIELD);
    int64_t version = 0;
    if (!text) {
        return error_set(error, ERROR_INPUT, "this is not a key file; " HOW_TO_GET_ONE);
    }
    if (!quantity_parse_count(text, FORMAT_VERSION, INT32_MAX, &version, error)) {
        return error_set(error, ERROR_INPUT, "`" VERSION_FIELD "` is damaged; " COPY_AGAIN);
    }
    return version == FORMAT_VERSION ||
           error_set(error, ERROR_INPUT, "a newer Culprit wrote this key file; upgrade");
}

static bool read_fields(const struct doc *fields, struct key_file *file, struct error *error)
{
    if (!check_version(fields, error)) {
        return false;
    }
    const char *address = doc_text_or(fields, "address", "");
    if (!address_check_lab(address, error)) {
        return error_wrap(error, "`address`");
    }
    _Static_assert(sizeof "tcp://" + ADDRESS_MAX_BYTES <= sizeof file->address, "it would be cut");
    snprintf(file->address, sizeof file->address, "%s", address);
    snprintf(file->kind, sizeof file->kind, "%s", doc_text_or(fields, "kind", ""));
    snprintf(file->name, sizeof file->name, "%s", doc_text_or(fields, "name", ""));
    return read_key(fields, "lab", &file->lab, error) &&
           read_key(fields, "secret", &file->secret, error);
}

bool key_file_parse(const char *bytes, size_t size, struct key_file *file, struct error *error)
{
    struct buffer converted = {0};
    bool ok = text_decode(&bytes, &size, &converted, error) &&
              (size > 0 || error_set(error, ERROR_INPUT,
                                     "the key file is empty, as `>` leaves it when a command "
                                     "fails; " HOW_TO_GET_ONE));
    struct doc *fields = ok ? fields_of(bytes, size) : NULL;
    struct key_file parsed = {0};
    ok = ok && read_fields(fields, &parsed, error);
    doc_free(fields);
    buffer_clear(&converted);
    if (ok) {
        *file = parsed;
    }
    return ok;
}

bool key_file_read(const char *path, struct key_file *file, struct error *error)
{
    struct buffer text = {0};
    bool ok = files_read(path, KEY_FILE_MAX_BYTES, &text, error);
    if (!ok) {
        error->kind = ERROR_INPUT;
    } else if (!key_file_parse(buffer_text(&text), text.size, file, error)) {
        ok = error_wrap(error, "%s", path);
    }
    buffer_clear(&text);
    return ok;
}

void key_file_format(const struct key_file *file, struct buffer *out)
{
    buffer_format(out,
                  "# A key to a Culprit lab. Keep it secret.\n"
                  "%s: %d\nkind: %s\nname: %s\naddress: %s\nlab: %s\nsecret: %s\n",
                  VERSION_FIELD, FORMAT_VERSION, file->kind, file->name, file->address,
                  file->lab.hex, file->secret.hex);
}

bool key_file_write(const char *path, const struct key_file *file, struct error *error)
{
    struct buffer text = {0};
    key_file_format(file, &text);
    bool ok = files_write(path, text.bytes, text.size, 0600, error);
    buffer_clear(&text);
    return ok;
}
