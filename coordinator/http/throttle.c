#include "coordinator/http/throttle.h"

#include <math.h>

#include "common/memory.h"

static const double MINUTE_MS = 60000;

struct bucket {
    double used;
    int64_t updated_ms;
};

bool throttle_admit(struct throttle *throttle, const char *client, int per_minute, int64_t now_ms)
{
    struct bucket *bucket = table_get(&throttle->buckets, client);
    if (!bucket) {
        /* Whoever has this many addresses is not held back by a limit on each of them. */
        if (throttle->buckets.count >= THROTTLE_MAX_CLIENTS) {
            throttle_clear(throttle);
        }
        bucket = memory_new(sizeof *bucket);
        table_put(&throttle->buckets, client, bucket);
    }
    double drained = (double)(now_ms - bucket->updated_ms) * per_minute / MINUTE_MS;
    bucket->used = fmax(0, bucket->used - drained);
    bucket->updated_ms = now_ms;
    if (bucket->used + 1 > per_minute) {
        return false;
    }
    bucket->used += 1;
    return true;
}

void throttle_clear(struct throttle *throttle)
{
    table_clear(&throttle->buckets, free);
}
