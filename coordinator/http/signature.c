#include "coordinator/http/signature.h"

#include <sodium.h>
#include <string.h>

#include "common/text.h"

char *signature_of(const char *secret, const struct buffer *body)
{
    /* The one-shot call takes only keys of 32 bytes. */
    crypto_auth_hmacsha256_state state;
    unsigned char digest[crypto_auth_hmacsha256_BYTES];
    char hex[2 * sizeof digest + 1];
    crypto_auth_hmacsha256_init(&state, (const unsigned char *)secret, strlen(secret));
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)buffer_text(body), body->size);
    crypto_auth_hmacsha256_final(&state, digest);
    return text_format("sha256=%s", sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
}

bool signature_holds(const char *secret, const struct buffer *body, const char *given)
{
    char *expected = signature_of(secret, body);
    bool holds = given && strlen(given) == strlen(expected) &&
                 sodium_memcmp(given, expected, strlen(expected)) == 0;
    free(expected);
    return holds;
}
