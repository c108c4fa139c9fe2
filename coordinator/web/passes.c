#include "coordinator/web/passes.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"

static const char *const KINDS[] = {
    [PASS_LINK] = "link", [PASS_SESSION] = "session", [PASS_TOKEN] = "token"};

static struct hash name_of(const char *secret)
{
    return hash_bytes(secret, strlen(secret));
}

static void remove_take(struct doc *passes, struct doc *names)
{
    DOC_EACH (name, names) {
        doc_remove(passes, doc_as_text(name));
    }
    doc_free(names);
}

static void make_room(struct doc *passes, enum pass_kind kind, const char *key, int64_t now_ms)
{
    struct doc *ended = doc_new_list();
    const char *oldest = NULL;
    size_t count = 0;
    DOC_EACH_MEMBER (pass, passes) {
        if (doc_integer(pass.value, "expires_ms", 0) <= now_ms) {
            doc_add_text(ended, pass.key);
        } else if (doc_text_is(pass.value, "key", key) &&
                   doc_text_is(pass.value, "kind", KINDS[kind])) {
            oldest = count++ == 0 ? pass.key : oldest;
        }
    }
    if (count >= PASSES_PER_KEY) {
        doc_add_text(ended, oldest);
    }
    remove_take(passes, ended);
}

struct hash passes_issue(struct doc *passes, enum pass_kind kind, const char *key, int64_t now_ms)
{
    make_room(passes, kind, key, now_ms);
    struct hash secret = hash_random();
    struct doc *pass = doc_set_map(passes, name_of(secret.hex).hex);
    int64_t seconds = kind == PASS_LINK ? PASS_LINK_SECONDS : PASS_SECONDS;
    doc_set_text(pass, "kind", KINDS[kind]);
    doc_set_text(pass, "key", key);
    doc_set_integer(pass, "expires_ms", now_ms + 1000 * seconds);
    return secret;
}

const char *passes_holder(const struct doc *passes, enum pass_kind kind, const char *secret,
                          int64_t now_ms)
{
    const struct doc *pass = secret ? doc_get(passes, name_of(secret).hex) : NULL;
    bool valid =
        doc_text_is(pass, "kind", KINDS[kind]) && now_ms < doc_integer(pass, "expires_ms", 0);
    return valid ? doc_text(pass, "key") : NULL;
}

void passes_end(struct doc *passes, const char *secret)
{
    doc_remove(passes, name_of(secret).hex);
}

void passes_end_all(struct doc *passes, const char *key)
{
    struct doc *ended = doc_new_list();
    DOC_EACH_MEMBER (pass, passes) {
        if (doc_text_is(pass.value, "key", key)) {
            doc_add_text(ended, pass.key);
        }
    }
    remove_take(passes, ended);
}

struct hash passes_form_proof(const char *secret)
{
    char *text = text_format("form %s", secret);
    struct hash proof = name_of(text);
    free(text);
    return proof;
}
