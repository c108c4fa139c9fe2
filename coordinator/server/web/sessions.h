/* Sessions: secrets that stand for a member's key over HTTP. They are kept in a map, by hash only,
 * so that a stored copy signs nobody in. No I/O and no clock. */
#ifndef COORDINATOR_SERVER_WEB_SESSIONS_H
#define COORDINATOR_SERVER_WEB_SESSIONS_H

#include "common/hash.h"

enum session_kind {
    SESSION_LINK,   /* A sign-in link, which is exchanged once for a cookie. */
    SESSION_COOKIE, /* A browser's. */
    SESSION_TOKEN,  /* A script's bearer token. */
};

enum {
    SESSION_LINK_SECONDS = 10 * 60,
    SESSION_SECONDS = 30 * 24 * 60 * 60,
    SESSIONS_PER_KEY = 20, /* Of each kind; one more ends the oldest. */
};

/* Gives the secret. `key` is the member's public key. */
struct hash sessions_issue(struct doc *sessions, enum session_kind kind, const char *key,
                           int64_t now_ms);

/* The key that a secret stands for, borrowed; NULL if it is NULL, unknown or expired. */
const char *sessions_holder(const struct doc *sessions, enum session_kind kind, const char *secret,
                            int64_t now_ms);

void sessions_end(struct doc *sessions, const char *secret);
void sessions_end_all(struct doc *sessions, const char *key);

/* What a session's forms carry, to prove that they came from our own pages. */
struct hash sessions_form_proof(const char *secret);

#endif
