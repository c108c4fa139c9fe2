/* What is alike on every OS in describing a machine: entries of the doctor's list, and x64 CPUs. */
#ifndef AGENT_PLATFORM_MACHINE_SHARED_H
#define AGENT_PLATFORM_MACHINE_SHARED_H

#include "common/doc.h"

/* Adds {subject, finding, advice}; `advice` is NULL where all is well. */
void noise_add(struct doc *checks, const char *subject, const char *finding, const char *advice);

/* Watches for half a second how the time that all CPUs have worked grows. */
void noise_add_load(struct doc *checks, double (*busy_seconds)(void));
void noise_add_power(struct doc *checks, bool on_battery);
void noise_add_virtual(struct doc *checks, bool is_virtual);

/* What an x64 CPU says of itself, on any OS. On other CPUs these find nothing. */

/* Sets `cpu` and `features`. */
void x64_describe(struct doc *traits);

bool x64_is_virtual(void);

#endif
