/* What an x64 CPU says of itself, on any OS. On other CPUs these find nothing. */
#ifndef AGENT_PLATFORM_X64_H
#define AGENT_PLATFORM_X64_H

#include "common/doc.h"

/* Sets `cpu` and `features`. */
void x64_describe(struct doc *traits);

bool x64_is_virtual(void);

#endif
