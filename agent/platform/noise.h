/* Entries of the doctor's list that read alike on every OS. */
#ifndef AGENT_PLATFORM_NOISE_H
#define AGENT_PLATFORM_NOISE_H

#include "common/doc.h"

/* Adds {subject, finding, advice}; `advice` is NULL where all is well. */
void noise_add(struct doc *checks, const char *subject, const char *finding, const char *advice);

/* Watches for half a second how the time that all CPUs have worked grows. */
void noise_add_load(struct doc *checks, double (*busy_seconds)(void));
void noise_add_power(struct doc *checks, bool on_battery);
void noise_add_virtual(struct doc *checks, bool is_virtual);

#endif
