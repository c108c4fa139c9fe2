/* Each team's share against its use. */
#ifndef COORDINATOR_SERVICE_USAGE_H
#define COORDINATOR_SERVICE_USAGE_H

#include "coordinator/engine/engine.h"

/* The answer to the request `usage`, for the last `seconds`. The caller frees it. */
struct doc *usage_over(struct engine *engine, double seconds);

#endif
