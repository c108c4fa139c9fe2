#include "coordinator/service/agent_state.h"

const char *const AGENT_STATES[] = {"idle",    "busy",      "offline", "draining",
                                    "drained", "set-aside", "unfit",   NULL};

const char *agent_state_of(const struct agent *agent)
{
    if (agent->drained) {
        return agent->task ? "draining" : "drained";
    }
    switch (agent->state) {
    case SCHEDULER_READY:
        return agent->task ? "busy" : "idle";
    case SCHEDULER_SET_ASIDE:
        return "set-aside";
    case SCHEDULER_UNFIT:
        return "unfit";
    default:
        return "offline";
    }
}
