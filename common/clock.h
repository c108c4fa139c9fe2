#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include <stdint.h>

/* Never goes back; means nothing in another process. */
int64_t clock_steady_ms(void);
double clock_steady_seconds(void);

/* Since 1970, UTC. */
int64_t clock_unix_ms(void);

void clock_sleep_ms(int64_t duration_ms);

#endif
