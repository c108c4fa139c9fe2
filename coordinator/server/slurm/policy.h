/* When a pool should get more agents from Slurm, and when each should go. No I/O and no clock. */
#ifndef COORDINATOR_SERVER_SLURM_POLICY_H
#define COORDINATOR_SERVER_SLURM_POLICY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    POLICY_SILENCE_MS = 5 * 60 * 1000, /* How long a node is kept without its agent connected. */
    POLICY_MOST_AT_ONCE = 20,          /* Submitted before the queue is looked at again. */
};

enum policy_fate {
    POLICY_KEEP,
    POLICY_DISMISS, /* The agent finishes its task and leaves. */
    POLICY_CANCEL,
};

struct policy_allocation {
    bool running; /* Otherwise pending. */
    bool online;
    bool busy;
    bool set_aside;
    bool dismissed;
    int64_t quiet_ms; /* How long it has been idle; if it is not online, how long that. */
    int64_t left_ms;  /* Of its time limit; while it is pending, of its key's life. */
};

struct policy_pool {
    int max_agents; /* 0 once the pool no longer uses Slurm. */
    int64_t time_limit_ms;
    int64_t idle_ms;
    int64_t long_task_ms;
    int waiting;         /* Tasks that more agents would start. */
    int idle_agents;     /* Ready ones, Slurm's or not. */
    int64_t unwaited_ms; /* How long nothing has waited. */
};

/* Gives each allocation its fate, and answers with the number of new ones to submit. */
int policy_decide(const struct policy_pool *pool, const struct policy_allocation *allocations,
                  size_t count, enum policy_fate *fates);

/* How long to hold off after so many failures in a row. */
int64_t policy_pause_ms(int failures);

#endif
