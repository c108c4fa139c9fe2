/* Reads the launches that an agent reports for a measuring or diagnosing task. */
#ifndef COORDINATOR_ENGINE_BLOCKS_H
#define COORDINATOR_ENGINE_BLOCKS_H

#include "coordinator/engine/task.h"

/* Owns all but `agent`. */
struct block_report {
    const char *agent;
    struct doc *task_spec;
    struct doc *recipe;
    struct doc *result;
    double seconds;
    struct buffer data;
    char *bundle_path;
};

void blocks_clear_report(struct block_report *report);

/* A list of one block observation, or of a diagnosis for each build. NULL if the report is malformed. The
 * caller frees it. Any thread may call this. */
struct doc *blocks_read(const struct block_report *report, struct error *error);

/* Weighs the block's noise against that of the pool's other agents. True sets the agent aside. */
bool blocks_judge_agent(const struct task *task, const struct doc *block);

#endif
