/* An agent's state in the words that users see. */
#ifndef COORDINATOR_SERVICE_AGENT_STATE_H
#define COORDINATOR_SERVICE_AGENT_STATE_H

#include "coordinator/engine/agents.h"

extern const char *const AGENT_STATES[]; /* Ends with NULL. */

const char *agent_state_of(const struct agent *agent);

#endif
