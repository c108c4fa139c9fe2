/* The issue that the lab keeps on a forge for a regression. */
#ifndef COORDINATOR_SERVER_FORGE_ISSUE_H
#define COORDINATOR_SERVER_FORGE_ISSUE_H

#include "coordinator/engine/state.h"

/* The regression has changed. Once it is open it gets an issue, if its project asks for that. */
void issue_follow(struct engine *engine, const struct doc *regression);

#endif
