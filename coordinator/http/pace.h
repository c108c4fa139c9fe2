/* How long to leave a service alone after it has failed or refused. No I/O. */
#ifndef COORDINATOR_HTTP_PACE_H
#define COORDINATOR_HTTP_PACE_H

#include "coordinator/http/client.h"

enum {
    PACE_LONGEST_WAIT_MS = 60 * 60 * 1000,
    PACE_UNSTATED_LIMIT_MS = 60 * 1000, /* What GitHub asks for when it names no time. */
    PACE_MAX_FAILURES = 200,            /* In a row, before giving up: about eight days. */
};

/* Doubles from `first_ms` with each of the `failures` (at least 1) in a row. */
int64_t pace_backoff_ms(int64_t first_ms, int64_t failures);

/* The wait that a rate limit asks for; -1 if the answer is not about one. `limits` counts those
 * that came just before. */
int64_t pace_limit_ms(const struct http_answer *answer, int64_t limits, int64_t unix_ms);

#endif
