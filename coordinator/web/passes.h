/* Passes: secrets that stand for a member's key over HTTP. They are kept in a map, by hash only,
 * so that a stored copy signs nobody in. No I/O and no clock. */
#ifndef COORDINATOR_WEB_PASSES_H
#define COORDINATOR_WEB_PASSES_H

#include "common/hash.h"

enum pass_kind {
    PASS_LINK,    /* Is traded once for a session. */
    PASS_SESSION, /* A browser's cookie. */
    PASS_TOKEN,   /* A script's bearer token. */
};

enum {
    PASS_LINK_SECONDS = 10 * 60,
    PASS_SECONDS = 30 * 24 * 60 * 60,
    PASSES_PER_KEY = 20, /* Of each kind; one more ends the oldest. */
};

/* Gives the secret. `key` is the member's public key. */
struct hash passes_issue(struct doc *passes, enum pass_kind kind, const char *key, int64_t now_ms);

/* The key that a secret stands for, borrowed; NULL if it is NULL, unknown or expired. */
const char *passes_holder(const struct doc *passes, enum pass_kind kind, const char *secret,
                          int64_t now_ms);

void passes_end(struct doc *passes, const char *secret);
void passes_end_all(struct doc *passes, const char *key);

/* What a session's forms carry, to prove that they came from our own pages. */
struct hash passes_form_proof(const char *secret);

#endif
