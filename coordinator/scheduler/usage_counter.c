#include "coordinator/scheduler/usage_counter.h"

#include <math.h>

void usage_counter_advance(struct usage_counter *usage, int64_t half_life_ms, int64_t now_ms)
{
    if (now_ms > usage->at_ms) {
        /* The exact solution of u' = running - u / life, so it matters not how often we look. */
        double life_seconds = (double)half_life_ms / 1000 / M_LN2;
        double faded = -expm1(-(double)(now_ms - usage->at_ms) / 1000 / life_seconds);
        usage->seconds += (usage->running * life_seconds - usage->seconds) * faded;
        usage->total_seconds += usage->running * (double)(now_ms - usage->at_ms) / 1000;
    }
    usage->at_ms = now_ms;
}
