#ifndef TESTS_SUPPORT_NOISE_H
#define TESTS_SUPPORT_NOISE_H

#include "common/random.h"

/* Mean 0, deviation 1. */
double noise_normal(struct random *random);

#endif
