/* Which agent a task should go to. Whose turn it is has been settled, so nothing here is unfair. */
#include "coordinator/scheduler/state.h"

enum {
    /* An agent's score is the sum of these; each outweighs all below it. */
    SCORE_PREFERRED = 1 << 24,
    SCORE_PER_BUILD = 4,
    SCORE_ASKING = 2,
    SCORE_SPECIALIST = 1, /* Leaves the agents that can do both for what only they can do. */
};

struct options {
    struct agent *best;
    int best_score;
    struct agent *blocked; /* Could run it, once its host has been cleared. */
    bool avoided;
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

static bool another_serves(const struct agent *agent, const struct need *need)
{
    for (size_t i = 0; i < need->pool->agent_count; i++) {
        if (need->pool->agents[i] != agent && roster_serves(need->pool->agents[i], need)) {
            return true;
        }
    }
    return false;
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

static int score_of(const struct agent *agent, const struct agent *preferred)
{
    return (agent == preferred ? SCORE_PREFERRED : 0) + agent->fondness +
           (agent->asking ? SCORE_ASKING : 0) +
           (agent->builds != agent->benches ? SCORE_SPECIALIST : 0);
}

static struct options survey(const struct scheduler *scheduler, const struct task *task,
                             int64_t now_ms)
{
    const struct need *need = task->need;
    const struct agent *avoided = table_get(&scheduler->agents, task->avoid);
    const struct agent *preferred = table_get(&scheduler->agents, task->prefer);
    struct options options = {.best_score = -1};
    add_fondness(scheduler, task, SCORE_PER_BUILD);
    for (size_t i = 0; i < need->pool->spare_count; i++) {
        struct agent *agent = need->pool->spare[i];
        if (!roster_serves(agent, need) || !is_available(scheduler, agent, now_ms)) {
            continue;
        }
        if (agent == avoided && another_serves(agent, need)) {
            options.avoided = true;
        } else if (!host_allows(agent, need->kind)) {
            if (!options.blocked && is_worth_claiming(agent, need)) {
                options.blocked = agent;
            }
        } else if (score_of(agent, preferred) > options.best_score) {
            options.best = agent;
            options.best_score = score_of(agent, preferred);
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
        keep(scheduler, options.best, task->job->thinking_until_ms);
    } else if (options.best) {
        return options.best;
    } else if (options.blocked && !task->claim && !is_placeholder) {
        roster_claim(scheduler, options.blocked, task);
    } else if (!options.blocked && !options.avoided) {
        task->need->unmet_pass = scheduler->pass;
    }
    return NULL;
}
