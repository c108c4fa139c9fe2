/* Machine time that is billed as it passes, and fades with a half-life. Start from {0}. */
#ifndef COORDINATOR_SCHEDULER_METER_H
#define COORDINATOR_SCHEDULER_METER_H

#include <stdint.h>

struct meter {
    double seconds;
    double total_seconds; /* Does not fade. */
    int64_t at_ms;
    int running; /* Machines in use since at_ms. Advance before changing it. */
};

void meter_advance(struct meter *meter, int64_t half_life_ms, int64_t now_ms);

#endif
