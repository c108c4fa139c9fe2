/* Seeded random numbers (SplitMix64), for code that must repeat. Never for secrets. */
#ifndef COMMON_RANDOM_H
#define COMMON_RANDOM_H

#include <stdint.h>

struct random {
    uint64_t state; /* Start it at any seed. */
};

uint64_t random_next(struct random *random);
uint64_t random_below(struct random *random, uint64_t limit); /* limit > 0 */
double random_unit(struct random *random);                    /* In [0, 1). */

#endif
