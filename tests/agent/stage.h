/* A real culprit-agent in front of a stand-in coordinator, which speaks the protocol from the
 * test's own thread. A process has one stage, in its scratch folder: the key is `agent.key`, the
 * work folder `work`, and sources come from the git repository `repo`. */
#ifndef TESTS_AGENT_STAGE_H
#define TESTS_AGENT_STAGE_H

#include "tests/support/shell.h"

struct stage_result {
    const struct doc *body; /* Of `done`. */
    const char *data;       /* With the bundle in its place, if there is one. */
    const struct doc *launches;
    const char *reason; /* The task's, or its last launch's; "" if there is none. */
};

/* Starts `PREFIX culprit-agent agent.key --work work FLAGS`. */
struct child stage_start(const char *prefix, const char *flags);

/* Runs a script in `repo`, commits all that is there, and gives the commit's id. */
const char *stage_commit(const char *script);

/* Hands a task out; the lease and the names of job, pool and agent are filled in. */
void stage_offer(const struct doc *task);
/* Serves the agent until it asks this, and gives the request's body. */
const struct doc *stage_await(const char *type);
/* From now on, answers requests of this type with an error; with NULL, answers all again. */
void stage_refuse(const char *type, enum error_kind kind);

struct stage_result stage_perform(const struct doc *task);

/* `more` is a map of further keys, or NULL. A command that is NULL is absent. */
struct doc *stage_build_task(const char *commit, const char *command, const struct doc *more);
/* Builds, and gives {commit, artifact}. */
const struct doc *stage_build(const char *commit, const char *command, const struct doc *more);
/* One launch of each build, in order; `second` may be NULL. */
struct doc *stage_measure_task(const struct doc *first, const struct doc *second,
                               const char *command, const struct doc *more);

/* The text of one output of one launch. */
const char *stage_output(struct stage_result result, size_t launch, size_t output);

/* Packs a file or folder of the scratch folder under its own name, and gives the blob's hash. */
const char *stage_pin(const char *name);

#endif
