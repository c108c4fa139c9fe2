/* Webhook signatures in GitHub's form: `sha256=` and the HMAC of the raw body. */
#ifndef COORDINATOR_HTTP_SIGNATURE_H
#define COORDINATOR_HTTP_SIGNATURE_H

#include "common/buffer.h"

char *signature_of(const char *secret, const struct buffer *body); /* The caller frees it. */

/* In constant time. `given` may be NULL. */
bool signature_holds(const char *secret, const struct buffer *body, const char *given);

#endif
