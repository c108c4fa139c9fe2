/* `culprit-agent doctor`: what will add noise on this machine, and how much noise there is. */
#ifndef AGENT_DOCTOR_H
#define AGENT_DOCTOR_H

#include <stddef.h>

#include "agent/options.h"

bool doctor_report(const struct options *options, struct error *error);

/* A fixed amount of arithmetic and cache traffic, some tens of milliseconds long. */
void doctor_workload(void);

/* One launch's noise as a fraction, from the ratios of neighbours as a search sees them, so that
 * slow drift does not count. Takes at least two times. */
double doctor_noise(const double *seconds, size_t count);

/* The smallest change that so many pairs show four times in five, at 95 % confidence. */
double doctor_detectable(double noise, int pairs);

#endif
