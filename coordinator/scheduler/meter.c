#include "coordinator/scheduler/meter.h"

#include <math.h>

void meter_advance(struct meter *meter, int64_t half_life_ms, int64_t now_ms)
{
    if (now_ms > meter->at_ms) {
        /* The exact solution of u' = running - u / life, so it matters not how often we look. */
        double life_seconds = (double)half_life_ms / 1000 / M_LN2;
        double faded = -expm1(-(double)(now_ms - meter->at_ms) / 1000 / life_seconds);
        meter->seconds += (meter->running * life_seconds - meter->seconds) * faded;
        meter->total_seconds += meter->running * (double)(now_ms - meter->at_ms) / 1000;
    }
    meter->at_ms = now_ms;
}
