/* A task of launches: to measure, or to diagnose. */
#ifndef AGENT_MEASURE_H
#define AGENT_MEASURE_H

#include "agent/task.h"

bool measure_perform(struct task *task, struct error *error);

#endif
