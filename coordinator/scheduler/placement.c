/* Which agent a task should go to. Whose turn it is has been settled, so nothing here is unfair. */
#include <math.h>

#include "coordinator/scheduler/state.h"

enum {
    /* An agent's score is the sum of these; each outweighs all below it. */
    SCORE_PREFERRED = 1 << 24,
    SCORE_PER_HOST_RANK = 1 << 12,
    SCORE_PER_BUILD = 4,
    SCORE_ASKING = 2,
    SCORE_SPECIALIST = 1, /* Leaves the agents that can do both for what only they can do. */

    /* A busy host ends its task within about one task's time, and may then owe another job a turn.
     * So a task waits that long twice for a host that it prefers. */
    PREFERRED_WAIT_TASKS = 2,
    LEAST_PREFERRED_WAIT_MS = 2000,
};

struct options {
    struct agent *best;
    int best_score;
    struct agent *blocked; /* Could run it, once its host has been cleared. */
    bool passed_over;      /* An agent was free, but not for this task. */
};

static bool is_available(const struct scheduler *scheduler, const struct agent *agent,
                         int64_t now_ms)
{
    return (agent->asking || now_ms < agent->expected_until_ms) &&
           agent->kept_pass != scheduler->pass && agent->host->kept_pass != scheduler->pass;
}

static bool host_allows(const struct agent *agent, enum scheduler_kind kind)
{
    const struct host *host = agent->host;
    if (host->alone || (host->claimant && host->claimant != agent)) {
        return false;
    }
    return kind == SCHEDULER_BUILD || agent->shares_host || host->running == 0;
}

/* A measurement by an agent that could take the task next ends in a fair choice by itself. */
static bool is_worth_claiming(const struct agent *agent, const struct need *need)
{
    const struct agent *alone = agent->host->alone;
    return agent->asking && !agent->host->claimant &&
           !(alone && alone->pool == need->pool && roster_serves(alone, need));
}

/* 0 if the task does not name the agent's host, and otherwise higher for a better one. */
static int host_rank(const struct task *task, const struct agent *agent)
{
    for (size_t i = 0; i < task->host_count; i++) {
        if (task->hosts[i] == agent->host_name) {
            return (int)(task->host_count - i);
        }
    }
    return 0;
}

static bool another_serves(const struct task *task, const struct agent *except, bool on_its_hosts)
{
    const struct pool *pool = task->need->pool;
    for (size_t i = 0; i < pool->agent_count; i++) {
        const struct agent *agent = pool->agents[i];
        if (agent != except && roster_serves(agent, task->need) &&
            (!on_its_hosts || host_rank(task, agent) > 0)) {
            return true;
        }
    }
    return false;
}

bool placement_lacks_host(const struct task *task)
{
    return task->host_count > 0 && task->placement == SCHEDULER_ONLY &&
           !another_serves(task, NULL, true);
}

static bool keeps_to_its_hosts(struct scheduler *scheduler, const struct task *task,
                               const struct agent *avoided, int64_t now_ms)
{
    if (task->host_count == 0 || task->placement == SCHEDULER_ONLY) {
        return task->host_count > 0;
    }
    if (task->placement == SCHEDULER_PREFERRED) {
        int64_t until_ms = task->since_ms + (int64_t)fmax(PREFERRED_WAIT_TASKS * 1000 *
                                                              task->need->pool->task_seconds,
                                                          LEAST_PREFERRED_WAIT_MS);
        if (now_ms >= until_ms) {
            return false;
        }
        if (until_ms < scheduler->kept_until_ms) {
            scheduler->kept_until_ms = until_ms;
        }
    }
    return another_serves(task, avoided, true);
}

static void add_fondness(const struct scheduler *scheduler, const struct task *task, int change)
{
    for (size_t i = 0; i < task->build_count; i++) {
        const struct holders *holders = affinity_holders(&scheduler->affinity, task->builds[i]);
        for (size_t j = 0; j < AFFINITY_HOLDERS && holders->agents[j]; j++) {
            holders->agents[j]->fondness += change;
        }
    }
}

static int score_of(const struct task *task, const struct agent *agent,
                    const struct agent *preferred)
{
    return (agent == preferred ? SCORE_PREFERRED : 0) +
           SCORE_PER_HOST_RANK * host_rank(task, agent) + agent->fondness +
           (agent->asking ? SCORE_ASKING : 0) +
           (agent->builds != agent->benches ? SCORE_SPECIALIST : 0);
}

static struct options survey(struct scheduler *scheduler, const struct task *task, int64_t now_ms)
{
    const struct need *need = task->need;
    const struct agent *avoided = table_get(&scheduler->agents, task->avoid);
    const struct agent *preferred = table_get(&scheduler->agents, task->prefer);
    bool confined = keeps_to_its_hosts(scheduler, task, avoided, now_ms);
    struct options options = {.best_score = -1};
    add_fondness(scheduler, task, SCORE_PER_BUILD);
    for (size_t i = 0; i < need->pool->spare_count; i++) {
        struct agent *agent = need->pool->spare[i];
        if (!roster_serves(agent, need) || !is_available(scheduler, agent, now_ms)) {
            continue;
        }
        if ((confined && host_rank(task, agent) == 0) ||
            (agent == avoided && another_serves(task, agent, confined))) {
            options.passed_over = true;
        } else if (!host_allows(agent, need->kind)) {
            if (!options.blocked && is_worth_claiming(agent, need)) {
                options.blocked = agent;
            }
        } else if (score_of(task, agent, preferred) > options.best_score) {
            options.best = agent;
            options.best_score = score_of(task, agent, preferred);
        }
    }
    add_fondness(scheduler, task, -SCORE_PER_BUILD);
    return options;
}

static void keep(struct scheduler *scheduler, struct agent *agent, int64_t until_ms)
{
    agent->kept_pass = scheduler->pass;
    if (!agent->shares_host) {
        agent->host->kept_pass = scheduler->pass;
    }
    if (until_ms < scheduler->kept_until_ms) {
        scheduler->kept_until_ms = until_ms;
    }
}

struct agent *placement_find(struct scheduler *scheduler, struct task *task, int64_t now_ms)
{
    struct options options = survey(scheduler, task, now_ms);
    bool is_placeholder = task->id == 0;
    if (options.best && !options.best->asking) {
        keep(scheduler, options.best, options.best->expected_until_ms);
    } else if (options.best && is_placeholder) {
        keep(scheduler, options.best, task->job->planning_until_ms);
    } else if (options.best) {
        return options.best;
    } else if (options.blocked && !task->claim && !is_placeholder) {
        roster_claim(scheduler, options.blocked, task);
    } else if (!options.blocked && !options.passed_over) {
        task->need->unmet_pass = scheduler->pass;
    }
    return NULL;
}
