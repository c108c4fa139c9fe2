/* What a unit's spelling says about it. */
#ifndef COORDINATOR_RESULTS_UNITS_H
#define COORDINATOR_RESULTS_UNITS_H

#include <stdbool.h>

/* `ms`, `seconds`, and the time of one operation: `ns/op`, `ns/iter`. */
bool unit_is_time(const char *unit);

/* Something other than time, for each unit of time: `ops/ms`, `requests per second`, `fps`. */
bool unit_is_rate(const char *unit);

/* The end of a rate that names its time: `sec` of `Requests/sec`. NULL if there is none. */
const char *unit_rate_period(const char *unit);

/* Whatever is read off a clock: a time, a rate, or the time of anything (`ms/frame`). */
bool unit_is_clocked(const char *unit);

/* A time, a rate, a size or a percentage. */
bool unit_is_known(const char *unit);

/* `µs` after a program took its bytes for those of another code page. */
bool unit_is_garbled(const char *unit);

/* What to multiply a value in `from` by to have it in `to`; NaN if they are of two kinds. */
double unit_factor(const char *from, const char *to);

#endif
