/* Which agents to set aside: those that keep failing, those that fail the launches which others
 * pass, and those whose launches are far noisier than their pool's. No I/O and no clock. */
#ifndef COORDINATOR_SCHEDULER_HEALTH_H
#define COORDINATOR_SCHEDULER_HEALTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct health;

struct health *health_new(void);
void health_free(struct health *health);

/* A task ended without a fault of the machine, whatever it said about its commit. */
void health_note_success(struct health *health, const char *agent);

/* A task ended in a fault, or its lease ran out. True if this sets the agent aside. */
bool health_note_fault(struct health *health, const char *agent, const char *reason,
                       int64_t now_ms);

/* A launch has passed on the agent. */
void health_note_launch(struct health *health, const char *agent);

/* A launch failed on the agent, and then passed on another. True if this sets the agent aside. */
bool health_note_lone_failure(struct health *health, const char *agent, const char *reason,
                              int64_t now_ms);

struct health_launch {
    size_t build;     /* Any number that tells the block's builds apart. */
    double log_value; /* Of one benchmark, the same throughout the block. */
};

struct health_block {
    const char *agent;
    const char *pool;
    int64_t job;
    /* Blocks are compared only if this is equal: the recipe and the benchmark. One job has too few
     * blocks to judge by. */
    const char *subject;
    const struct health_launch *launches; /* Without warm-ups. */
    size_t launch_count;
    int ready_agents; /* Of the pool's bench agents, this one too; the last is never set aside. */
};

/* True if this sets the agent aside. */
bool health_note_block(struct health *health, const struct health_block *block, int64_t now_ms);

/* Why the agent is set aside now, or NULL. It gets another chance after a while, so ask again
 * whenever it asks for work. Valid until the next change. */
const char *health_reason(const struct health *health, const char *agent, int64_t now_ms);

/* One word for that reason: "faults", "launches" or "noise". */
const char *health_cause(const struct health *health, const char *agent);

/* Forgets all about the agent, as for `drain --undo`. */
void health_forget(struct health *health, const char *agent);

#endif
