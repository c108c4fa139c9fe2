/* The agent's life: ask for a task, do it, report, until told to stop. */
#ifndef AGENT_SERVE_H
#define AGENT_SERVE_H

#include "agent/options.h"

/* True if it stopped because it was asked to, or its time was up. */
bool serve(const struct options *options, struct error *error);

#endif
