/* How wide a job should go, what a pool can serve, and totals by pool and team. */
#include "coordinator/scheduler/advice.h"

#include "common/text.h"
#include "coordinator/scheduler/state.h"

static bool others_wait(const struct pool *pool, const struct job *job)
{
    for (size_t i = 0; i < pool->queue_count; i++) {
        const struct queue *queue = pool->queues[i];
        for (size_t j = 0; j < queue->count && !accounting_at_limit(queue->seat->account->team);
             j++) {
            const struct task *task = queue->tasks[j];
            if (task->job != job && !(task->twins && task->twins->running)) {
                return true;
            }
        }
    }
    return false;
}

int advice_width(const struct scheduler *scheduler, int64_t job, const char *pool)
{
    const struct job *known = backlog_job(scheduler, job);
    const struct pool *where = table_get(&scheduler->pools, pool);
    if (!known || !where || others_wait(where, known)) {
        return 1;
    }
    int width = 0;
    for (size_t i = 0; i < where->agent_count && width < ADVICE_MOST_WIDTH; i++) {
        const struct agent *agent = where->agents[i];
        bool is_free = !agent->task || agent->task->job == known;
        bool is_quieted = agent->host->alone && agent->host->alone->task &&
                          agent->host->alone->task->job != known;
        width += agent->state == SCHEDULER_READY && is_free && !is_quieted;
    }
    int limit = known->team->machines;
    width = limit > 0 && limit < width ? limit : width;
    return width > 1 ? width : 1;
}

static bool has_role(const struct agent *agent, const struct scheduler_task *task)
{
    return task->kind == SCHEDULER_BUILD ? agent->builds : agent->benches;
}

static bool might_match(const char *wanted, const char *trait)
{
    return !wanted || !trait || text_equal(wanted, trait);
}

static bool may_use_host(const struct agent *agent, const struct scheduler_task *task)
{
    bool may = task->host_count == 0 || task->placement != SCHEDULER_ONLY;
    for (size_t i = 0; i < task->host_count && !may; i++) {
        may = text_equal(task->hosts[i], agent->host_name);
    }
    return may;
}

int advice_machines(const struct scheduler *scheduler, const struct scheduler_task *task)
{
    const struct pool *pool = table_get(&scheduler->pools, task->pool);
    size_t count = pool ? pool->agent_count : 0;
    int machines = 0;
    for (size_t i = 0; i < count; i++) {
        pool->agents[i]->host->counted = false;
    }
    for (size_t i = 0; i < count; i++) {
        const struct agent *agent = pool->agents[i];
        if (agent->state == SCHEDULER_READY && has_role(agent, task) &&
            might_match(task->platform, agent->platform) &&
            might_match(task->toolchain, agent->toolchain) && may_use_host(agent, task)) {
            machines +=
                task->kind == SCHEDULER_BUILD || agent->shares_host || !agent->host->counted;
            agent->host->counted = true;
        }
    }
    return machines;
}

/* How far an agent gets through what a task asks. */
enum shortfall {
    LACKS_AGENTS,
    LACKS_ROLE,
    LACKS_FITNESS,
    LACKS_PLATFORM,
    LACKS_TOOLCHAIN,
    LACKS_HOST,
    LACKS_NOTHING
};

static enum shortfall shortfall_of(const struct agent *agent, const struct scheduler_task *task)
{
    if (!has_role(agent, task)) {
        return LACKS_ROLE;
    }
    if (agent->state == SCHEDULER_UNFIT) {
        return LACKS_FITNESS;
    }
    if (!might_match(task->platform, agent->platform)) {
        return LACKS_PLATFORM;
    }
    if (!might_match(task->toolchain, agent->toolchain)) {
        return LACKS_TOOLCHAIN;
    }
    return !agent->platform || may_use_host(agent, task) ? LACKS_NOTHING : LACKS_HOST;
}

bool advice_can_serve(const struct scheduler *scheduler, const struct scheduler_task *task,
                      struct error *error)
{
    const struct pool *pool = table_get(&scheduler->pools, task->pool);
    enum shortfall least = LACKS_AGENTS;
    for (size_t i = 0; pool && i < pool->agent_count && least != LACKS_NOTHING; i++) {
        enum shortfall shortfall = shortfall_of(pool->agents[i], task);
        least = shortfall > least ? shortfall : least;
    }
    const char *role = task->kind == SCHEDULER_BUILD ? "build" : "bench";
    switch (least) {
    case LACKS_AGENTS:
        return error_set(error, ERROR_FAILED,
                         "pool %s has no agent; add one with `culprit lab enroll`", task->pool);
    case LACKS_ROLE:
        return error_set(
            error, ERROR_FAILED, "no agent of pool %s has the role %s; enroll one with --role %s%s",
            task->pool, role, role, task->kind == SCHEDULER_BUILD ? ", or set build_pool" : "");
    case LACKS_FITNESS:
        return error_set(error, ERROR_FAILED,
                         "no %s agent of pool %s has what the pool requires; see `culprit lab "
                         "agents`",
                         role, task->pool);
    case LACKS_PLATFORM:
        return error_set(error, ERROR_FAILED, "no %s agent of pool %s runs %s", role, task->pool,
                         task->platform);
    case LACKS_TOOLCHAIN:
        return error_set(error, ERROR_FAILED,
                         "no %s agent of pool %s has the toolchain that this job began with (%s)",
                         role, task->pool, task->toolchain);
    case LACKS_HOST:
        return error_set(error, ERROR_FAILED, "no %s agent of pool %s runs on %s", role, task->pool,
                         task->hosts[0]);
    default:
        return true;
    }
}

struct backlog_totals {
    int64_t queued;
    int64_t runnable;
    int64_t oldest_ms;
};

static struct backlog_totals add_up(const struct account *account)
{
    const struct pool *pool = account->pool;
    struct backlog_totals totals = {.oldest_ms = INT64_MAX};
    struct table share_keys = {0};
    for (size_t i = 0; i < pool->queue_count; i++) {
        const struct queue *queue = pool->queues[i];
        for (size_t j = 0; j < queue->count && queue->seat->account == account; j++) {
            struct task *task = queue->tasks[j];
            struct twins *twins = task->twins && task->twins->count > 1 ? task->twins : NULL;
            if (task->id == 0) {
                continue;
            }
            totals.queued++;
            totals.oldest_ms =
                task->since_ms < totals.oldest_ms ? task->since_ms : totals.oldest_ms;
            if (twins && (twins->running || table_get(&share_keys, twins->key))) {
                continue;
            }
            if (twins) {
                table_put(&share_keys, twins->key, twins);
            }
            totals.runnable++;
        }
    }
    table_clear(&share_keys, NULL);
    return totals;
}

struct doc *advice_shares(struct scheduler *scheduler, int64_t now_ms)
{
    struct doc *shares = doc_new_list();
    TABLE_EACH (entry, &scheduler->pools) {
        const struct pool *pool = entry->value;
        for (size_t i = 0; i < pool->account_count; i++) {
            struct account *account = pool->accounts[i];
            usage_counter_advance(&account->usage, scheduler->half_life_ms, now_ms);
            struct doc *row = doc_add_map(shares);
            doc_set_text(row, "pool", pool->name);
            doc_set_text(row, "team", account->team->name);
            doc_set_number(row, "share", account->team->share);
            doc_set_number(row, "recent_seconds", account->usage.seconds);
            doc_set_number(row, "total_seconds", account->usage.total_seconds);
            doc_set_integer(row, "running", account->usage.running);
            doc_set_integer(row, "queued", add_up(account).queued);
        }
    }
    return shares;
}

static void describe_agents(const struct pool *pool, struct doc *row)
{
    int64_t ready = 0;
    int64_t idle = 0;
    for (size_t i = 0; i < pool->agent_count; i++) {
        const struct agent *agent = pool->agents[i];
        ready += agent->state == SCHEDULER_READY;
        idle += agent->state == SCHEDULER_READY && !agent->occupied;
    }
    doc_set_integer(row, "ready", ready);
    doc_set_integer(row, "idle", idle);
}

static void describe_tasks(const struct pool *pool, int64_t now_ms, struct doc *row)
{
    int64_t running = 0;
    struct backlog_totals all = {.oldest_ms = now_ms};
    for (size_t i = 0; i < pool->account_count; i++) {
        const struct team *team = pool->accounts[i]->team;
        struct backlog_totals own = add_up(pool->accounts[i]);
        int64_t room = team->machines > team->running ? team->machines - team->running : 0;
        running += pool->accounts[i]->usage.running;
        all.queued += own.queued;
        all.runnable += team->machines > 0 && room < own.runnable ? room : own.runnable;
        all.oldest_ms = own.oldest_ms < all.oldest_ms ? own.oldest_ms : all.oldest_ms;
    }
    doc_set_integer(row, "running", running);
    doc_set_integer(row, "queued", all.queued);
    doc_set_integer(row, "runnable", all.runnable);
    doc_set_number(row, "longest_wait_seconds", (double)(now_ms - all.oldest_ms) / 1000);
}

struct doc *advice_pools(struct scheduler *scheduler, int64_t now_ms)
{
    struct doc *pools = doc_new_list();
    TABLE_EACH (entry, &scheduler->pools) {
        struct doc *row = doc_add_map(pools);
        doc_set_text(row, "pool", entry->key);
        describe_agents(entry->value, row);
        describe_tasks(entry->value, now_ms, row);
        doc_set_number(row, "long_task_seconds", accounting_long_task_seconds(entry->value));
    }
    return pools;
}

int64_t advice_last_finish_ms(const struct scheduler *scheduler, const char *agent)
{
    const struct agent *known = table_get(&scheduler->agents, agent);
    return known ? known->finished_ms : 0;
}

struct doc *advice_waits(const struct scheduler *scheduler)
{
    struct doc *waits = doc_new_map();
    doc_set_integer(waits, "granted", scheduler->granted);
    doc_set_number(waits, "seconds", scheduler->waited_seconds);
    return waits;
}
