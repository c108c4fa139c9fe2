#include "coordinator/http/pace.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_LIMIT_MS = 1000
};

int64_t pace_backoff_ms(int64_t first_ms, int64_t failures)
{
    return (int64_t)fmin((double)first_ms * exp2((double)failures - 1), PACE_LONGEST_WAIT_MS);
}

static double seconds_in(const struct http_answer *answer, const char *header)
{
    const char *text = doc_text_or(answer->headers, header, "");
    char *end = NULL;
    double seconds = (double)strtoll(text, &end, 10);
    return end > text ? seconds : NAN;
}

int64_t pace_limit_ms(const struct http_answer *answer, int64_t limits, int64_t unix_ms)
{
    if (answer->status != 403 && answer->status != 429 && answer->status != 503) {
        return -1;
    }
    double wait_ms = 1000 * seconds_in(answer, "retry-after");
    if (isnan(wait_ms) && doc_text_is(answer->headers, "x-ratelimit-remaining", "0")) {
        wait_ms = 1000 * seconds_in(answer, "x-ratelimit-reset") - (double)unix_ms;
    }
    if (!isnan(wait_ms)) {
        /* By a clock that runs ahead of GitHub's, the limit seems over each time. */
        int64_t least_ms = pace_backoff_ms(SHORTEST_LIMIT_MS, limits + 1);
        return (int64_t)fmin(fmax(wait_ms, (double)least_ms), PACE_LONGEST_WAIT_MS);
    }
    /* Any other 403 is about one issue or repository, and need not hold up the rest. */
    bool limited = answer->status == 429 || strcasestr(buffer_text(answer->body), "rate limit");
    return limited ? pace_backoff_ms(PACE_UNSTATED_LIMIT_MS, limits + 1) : -1;
}
