/* Only for agent/platform/ on Windows. */
#ifndef AGENT_PLATFORM_SERVICE_H
#define AGENT_PLATFORM_SERVICE_H

#include "agent/platform/platform.h"

/* From now on Ctrl-C, and the end of `parent` unless it is 0, are requests to stop. */
void service_watch(int64_t parent);

#endif
