/* Limits how often each client may ask, with a token bucket each. Start from {0}. */
#ifndef COORDINATOR_HTTP_THROTTLE_H
#define COORDINATOR_HTTP_THROTTLE_H

#include "common/table.h"

enum {
    THROTTLE_MAX_CLIENTS = 20000
};

struct throttle {
    struct table buckets;
};

/* Counts a request, unless the client is over its rate. A minute's worth may come at once. */
bool throttle_admit(struct throttle *throttle, const char *client, int per_minute, int64_t now_ms);
void throttle_clear(struct throttle *throttle);

#endif
