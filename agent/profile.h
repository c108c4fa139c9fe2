/* Launches under a profiler. What a profiler writes is sent on unread. */
#ifndef AGENT_PROFILE_H
#define AGENT_PROFILE_H

#include "agent/task.h"

struct profiler;

/* What a launch runs, by the files that it used (accesses_of_launch): "native", "python", "node",
 * "go", "java", "dotnet" or "none". `differing` is one of its own that differs between the ends of
 * the range, or NULL. */
const char *profile_runtime(const char *folder, const struct doc *files, const char *differing);

/* The profilers to try for a task, best first, up to the first that gives NULL. Only those that are
 * installed are given. */
const struct profiler *profile_choose(const struct task *task, const char *runtime, size_t rank);

/* How many launches of each build give the samples that the task wants, within its time. */
size_t profile_rounds(const struct task *task, const struct profiler *profiler);

struct profiled_launch {
    const char *folder;
    const char *commit;
    size_t spilled_bytes; /* As in struct launch. */
    struct doc *record;   /* Filled as docs/protocol.md says. */
};

/* A launch that gives no profile has the status `failed`. Only an interruption fails the call. */
bool profile_launch(struct task *task, const struct profiler *profiler,
                    const struct profiled_launch *launch, struct error *error);

#endif
