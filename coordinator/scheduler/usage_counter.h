/* Machine time that is billed as it passes, and fades with a half-life. Start from {0}. */
#ifndef COORDINATOR_SCHEDULER_USAGE_COUNTER_H
#define COORDINATOR_SCHEDULER_USAGE_COUNTER_H

#include <stdint.h>

struct usage_counter {
    double seconds;
    double total_seconds; /* Does not fade. */
    int64_t at_ms;
    int running; /* Machines in use since at_ms. Advance before changing it. */
};

void usage_counter_advance(struct usage_counter *usage, int64_t half_life_ms, int64_t now_ms);

#endif
