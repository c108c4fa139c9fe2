/* Agents and their hosts: who is asking, and what runs where. */
#include "common/text.h"
#include "coordinator/scheduler/state.h"

enum {
    /* How long after a task's end its agent is expected to ask for the next. */
    RETURN_MS = 200
};

bool roster_fits(const struct agent *agent, const struct need *need)
{
    return (need->kind == SCHEDULER_BUILD ? agent->builds : agent->benches) &&
           (!need->platform || need->platform == agent->platform) &&
           (!need->toolchain || need->toolchain == agent->toolchain);
}

bool roster_serves(const struct agent *agent, const struct need *need)
{
    return agent->state == SCHEDULER_READY && roster_fits(agent, need);
}

static void set_spare(struct agent *agent, bool spare, bool asking)
{
    struct pool *pool = agent->pool;
    if (spare && !agent->spare) {
        POINTERS_ADD(pool->spare, pool->spare_count, pool->spare_capacity, agent);
    } else if (!spare && agent->spare) {
        POINTERS_REMOVE(pool->spare, pool->spare_count, 0, agent);
    }
    pool->asking = pool->asking + asking - agent->asking;
    agent->spare = spare;
    agent->asking = asking;
}

void roster_expect(struct agent *agent, int64_t now_ms)
{
    agent->finished_ms = now_ms;
    agent->expected_until_ms = now_ms + RETURN_MS;
    set_spare(agent, true, false);
}

void roster_claim(struct scheduler *scheduler, struct agent *agent, struct task *task)
{
    agent->host->claimant = agent;
    agent->host->claimer = task;
    task->claim = agent->host;
    scheduler->claim_count++;
}

void roster_drop_claim(struct scheduler *scheduler, struct host *host)
{
    if (host->claimer) {
        host->claimer->claim = NULL;
        host->claimer = NULL;
        host->claimant = NULL;
        scheduler->claim_count--;
    }
}

static void drop_own_claim(struct scheduler *scheduler, const struct agent *agent)
{
    if (agent->host->claimant == agent) {
        roster_drop_claim(scheduler, agent->host);
    }
}

void roster_occupy(struct scheduler *scheduler, struct agent *agent, enum scheduler_kind kind)
{
    set_spare(agent, false, false);
    drop_own_claim(scheduler, agent);
    agent->occupied = agent->host;
    agent->host->running++;
    if (kind == SCHEDULER_MEASURE && !agent->shares_host) {
        agent->host->alone = agent;
    }
}

void roster_vacate(struct agent *agent)
{
    struct host *host = agent->occupied;
    if (host) {
        host->running--;
        host->alone = host->alone == agent ? NULL : host->alone;
        agent->occupied = NULL;
    }
}

static struct host *host_of(struct scheduler *scheduler, const struct scheduler_agent *agent)
{
    char *key =
        agent->host ? text_format("host %s", agent->host) : text_format("agent %s", agent->name);
    struct host *host = table_get(&scheduler->hosts, key);
    if (!host) {
        host = memory_new(sizeof(*host));
        host->key = text_copy(key);
        table_put(&scheduler->hosts, key, host);
    }
    free(key);
    return host;
}

static void move_to_pool(struct agent *agent, struct pool *pool)
{
    bool asking = agent->asking;
    if (agent->pool) {
        set_spare(agent, false, false);
        POINTERS_REMOVE(agent->pool->agents, agent->pool->agent_count, 0, agent);
    }
    agent->pool = pool;
    if (pool) {
        POINTERS_ADD(pool->agents, pool->agent_count, pool->agent_capacity, agent);
        set_spare(agent, asking, asking);
    }
}

static void free_host(void *value)
{
    struct host *host = value;
    free(host->key);
    free(host);
}

static void leave_host(struct scheduler *scheduler, struct agent *agent)
{
    drop_own_claim(scheduler, agent);
    roster_vacate(agent);
    if (--agent->host->agent_count == 0) {
        free_host(table_remove(&scheduler->hosts, agent->host->key));
    }
}

/* An agent whose lease was restored may tell its host only later. */
static void move_to_host(struct scheduler *scheduler, struct agent *agent, struct host *host)
{
    if (agent->host) {
        leave_host(scheduler, agent);
    }
    agent->host = host;
    host->agent_count++;
    if (agent->task) {
        roster_occupy(scheduler, agent, agent->task->need->kind);
    }
}

void scheduler_set_agent(struct scheduler *scheduler, const struct scheduler_agent *agent,
                         int64_t now_ms)
{
    (void)now_ms;
    struct agent *known = table_get(&scheduler->agents, agent->name);
    if (!known) {
        known = memory_new(sizeof(*known));
        known->name = text_copy(agent->name);
        table_put(&scheduler->agents, agent->name, known);
    }
    known->platform = accounting_name(scheduler, agent->platform);
    known->toolchain = accounting_name(scheduler, agent->toolchain);
    known->host_name = accounting_name(scheduler, agent->host);
    known->builds = agent->builds;
    known->benches = agent->benches;
    known->shares_host = agent->shares_host;
    known->state = agent->state;
    struct pool *pool = accounting_pool(scheduler, agent->pool);
    if (pool != known->pool) {
        move_to_pool(known, pool);
    }
    struct host *host = host_of(scheduler, agent);
    if (host != known->host) {
        move_to_host(scheduler, known, host);
    }
    if (known->state != SCHEDULER_READY) {
        drop_own_claim(scheduler, known);
    }
}

static void free_agent(void *value)
{
    struct agent *agent = value;
    free(agent->name);
    free(agent);
}

void roster_clear(struct scheduler *scheduler)
{
    TABLE_EACH (entry, &scheduler->agents) {
        affinity_forget(&scheduler->affinity, entry->value);
    }
    affinity_clear(&scheduler->affinity);
    table_clear(&scheduler->agents, free_agent);
    table_clear(&scheduler->hosts, free_host);
}

void roster_delete(struct scheduler *scheduler, struct agent *agent)
{
    leave_host(scheduler, agent);
    move_to_pool(agent, NULL);
    affinity_forget(&scheduler->affinity, agent);
    free_agent(table_remove(&scheduler->agents, agent->name));
}

void roster_note_asking(struct agent *agent)
{
    set_spare(agent, true, true);
}

void scheduler_stop_asking(struct scheduler *scheduler, const char *agent)
{
    struct agent *known = table_get(&scheduler->agents, agent);
    if (known) {
        set_spare(known, false, false);
    }
}
