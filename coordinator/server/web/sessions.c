#include "coordinator/server/web/sessions.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"

static const char *const KINDS[] = {
    [SESSION_LINK] = "link", [SESSION_COOKIE] = "session", [SESSION_TOKEN] = "token"};

static struct hash name_of(const char *secret)
{
    return hash_bytes(secret, strlen(secret));
}

static void remove_take(struct doc *sessions, struct doc *names)
{
    DOC_EACH (name, names) {
        doc_remove(sessions, doc_as_text(name));
    }
    doc_free(names);
}

static void make_room(struct doc *sessions, enum session_kind kind, const char *key, int64_t now_ms)
{
    struct doc *ended = doc_new_list();
    const char *oldest = NULL;
    size_t count = 0;
    DOC_EACH_MEMBER (session, sessions) {
        if (doc_integer(session.value, "expires_ms", 0) <= now_ms) {
            doc_add_text(ended, session.key);
        } else if (doc_text_is(session.value, "key", key) &&
                   doc_text_is(session.value, "kind", KINDS[kind])) {
            oldest = count++ == 0 ? session.key : oldest;
        }
    }
    if (count >= SESSIONS_PER_KEY) {
        doc_add_text(ended, oldest);
    }
    remove_take(sessions, ended);
}

struct hash sessions_issue(struct doc *sessions, enum session_kind kind, const char *key,
                           int64_t now_ms)
{
    make_room(sessions, kind, key, now_ms);
    struct hash secret = hash_random();
    struct doc *session = doc_set_map(sessions, name_of(secret.hex).hex);
    int64_t seconds = kind == SESSION_LINK ? SESSION_LINK_SECONDS : SESSION_SECONDS;
    doc_set_text(session, "kind", KINDS[kind]);
    doc_set_text(session, "key", key);
    doc_set_integer(session, "expires_ms", now_ms + 1000 * seconds);
    return secret;
}

const char *sessions_holder(const struct doc *sessions, enum session_kind kind, const char *secret,
                            int64_t now_ms)
{
    const struct doc *session = secret ? doc_get(sessions, name_of(secret).hex) : NULL;
    bool valid =
        doc_text_is(session, "kind", KINDS[kind]) && now_ms < doc_integer(session, "expires_ms", 0);
    return valid ? doc_text(session, "key") : NULL;
}

void sessions_end(struct doc *sessions, const char *secret)
{
    doc_remove(sessions, name_of(secret).hex);
}

void sessions_end_all(struct doc *sessions, const char *key)
{
    struct doc *ended = doc_new_list();
    DOC_EACH_MEMBER (session, sessions) {
        if (doc_text_is(session.value, "key", key)) {
            doc_add_text(ended, session.key);
        }
    }
    remove_take(sessions, ended);
}

struct hash sessions_form_proof(const char *secret)
{
    char *text = text_format("form %s", secret);
    struct hash proof = name_of(text);
    free(text);
    return proof;
}
