/* A build task: check out, build, pack the artifacts, and put the checkout out of reach. */
#ifndef AGENT_BUILD_H
#define AGENT_BUILD_H

#include "agent/task.h"

bool build_perform(struct task *task, struct error *error);

#endif
