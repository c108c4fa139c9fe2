/* One attempt at a connection to the coordinator. It never reconnects, since ZeroMQ's own retries
 * hide refusals and deliver stale messages: whoever sees it end makes a new one. */
#ifndef COMMON_DIALER_H
#define COMMON_DIALER_H

#include "common/key.h"
#include "common/wire.h"

struct dialer;

enum dialer_event {
    DIALER_QUIET,
    DIALER_CONNECTED,
    DIALER_MESSAGE,
    DIALER_UNREADABLE, /* A message that is malformed, or past a limit. */
    DIALER_CLOSED,
    DIALER_STRANGER, /* Something listens there, but does not hold the lab's key. */
    DIALER_REFUSED,  /* The lab does not know our key. */
};

struct dialer *dialer_new(const struct key_file *key, struct error *error);
void dialer_free(struct dialer *dialer);

void dialer_send(struct dialer *dialer, const struct buffer *bytes);

/* Fills `message` only for DIALER_MESSAGE. */
enum dialer_event dialer_wait(struct dialer *dialer, int64_t timeout_ms, struct message *message);

#endif
