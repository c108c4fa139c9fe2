/* Gets a commit's sources from the coordinator, less what is here already, and checks them out. */
#ifndef AGENT_SOURCE_H
#define AGENT_SOURCE_H

#include "agent/task.h"

/* Of the task's commit or its harness's, with submodules. `git_folders` is where this checkout's
 * git state is kept; given that of an earlier checkout in `folder`, only what differs is written.
 * ERROR_INPUT means that this commit cannot be checked out anywhere. */
bool source_check_out(struct task *task, bool harness, const char *git_folders, const char *folder,
                      struct error *error);

#endif
