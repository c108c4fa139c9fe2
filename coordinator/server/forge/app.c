#include "coordinator/server/forge/app.h"

#include <openssl/pem.h>
#include <sodium.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"

enum {
    MAX_KEY_BYTES = 1 << 16,
    MAX_SIGNATURE_BYTES = 2048,
    /* GitHub allows ten minutes, and advises a minute for a clock that is ahead. */
    CLOCK_SLACK_SECONDS = 60,
    LIFE_SECONDS = 480,
};

static void add_encoded(struct buffer *out, const void *bytes, size_t size)
{
    size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    char *text = sodium_bin2base64(memory_new(room), room, bytes, size,
                                   sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    buffer_format(out, "%s%s", out->size ? "." : "", text);
    free(text);
}

char *app_make_proof(const char *app, const char *key_path, int64_t now_seconds,
                     struct error *error)
{
    static const char HEADER[] = "{\"alg\":\"RS256\",\"typ\":\"JWT\"}";
    struct buffer pem = {0};
    if (!files_read(key_path, MAX_KEY_BYTES, &pem, error)) {
        buffer_clear(&pem);
        return NULL;
    }
    struct doc *claims = doc_new_map();
    doc_set_text(claims, "iss", app);
    doc_set_integer(claims, "iat", now_seconds - CLOCK_SLACK_SECONDS);
    doc_set_integer(claims, "exp", now_seconds + LIFE_SECONDS);
    char *json = doc_to_json(claims, DOC_COMPACT);
    struct buffer proof = {0};
    add_encoded(&proof, HEADER, strlen(HEADER));
    add_encoded(&proof, json, strlen(json));
    free(json);
    doc_free(claims);

    BIO *source = BIO_new_mem_buf(buffer_text(&pem), (int)pem.size);
    /* With a passphrase given, an encrypted key fails instead of asking on the terminal. */
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, "");
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    unsigned char signature[MAX_SIGNATURE_BYTES];
    size_t size = sizeof signature;
    bool ok = key && EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
              EVP_DigestSign(signer, signature, &size, (const unsigned char *)proof.bytes,
                             proof.size) == 1;
    EVP_MD_CTX_free(signer);
    EVP_PKEY_free(key);
    BIO_free(source);
    buffer_clear(&pem);
    if (!ok) {
        buffer_clear(&proof);
        error_fill(error, ERROR_INPUT, "%s is not a private key in PEM, as GitHub gives for an App",
                   key_path);
        return NULL;
    }
    add_encoded(&proof, signature, size);
    return buffer_release(&proof);
}
