/* A task's harness: a second repository, checked out and set up once for each agent. */
#ifndef AGENT_HARNESS_H
#define AGENT_HARNESS_H

#include "agent/task.h"

/* Sets task->harness if the task has one, or ends the task as `harness-failed`. */
bool harness_prepare(struct task *task, struct error *error);

#endif
