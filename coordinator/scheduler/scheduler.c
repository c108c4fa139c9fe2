/* Whose turn it is: the first task, in the order of the queues, that an agent can start. */
#include "common/memory.h"
#include "coordinator/scheduler/state.h"

enum {
    /* So that nothing starves, one in so many of a team's turns goes to its oldest job, */
    TURNS_FOR_OLDEST = 10,
    /* once that is this old. */
    OLD_JOB_MS = 30 * 60 * 1000,
};

struct choice {
    struct task *task;
    struct agent *agent;
};

/* One look for a grant in one pool. */
struct pass {
    struct scheduler *scheduler;
    struct pool *pool;
    int64_t now_ms;
    size_t needs_left;
    struct choice choice;
};

struct scheduler *scheduler_new(void)
{
    struct scheduler *scheduler = memory_new(sizeof(*scheduler));
    scheduler->half_life_ms = SCHEDULER_HALF_LIFE_MS;
    scheduler->lease_ms = SCHEDULER_LEASE_MS;
    scheduler->first_expiry_ms = INT64_MAX;
    scheduler->kept_until_ms = INT64_MAX;
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler) {
        return;
    }
    backlog_clear(scheduler);
    accounting_clear_accounts(scheduler);
    roster_clear(scheduler);
    free(scheduler);
}

void scheduler_configure(struct scheduler *scheduler, const struct scheduler_settings *settings,
                         int64_t now_ms)
{
    /* Exporting settles every meter, so that the past fades at the old rate. */
    doc_free(scheduler_export_usage(scheduler, now_ms));
    scheduler->half_life_ms =
        settings->half_life_ms > 0 ? settings->half_life_ms : SCHEDULER_HALF_LIFE_MS;
    scheduler->lease_ms = settings->lease_ms > 0 ? settings->lease_ms : SCHEDULER_LEASE_MS;
    scheduler->first_come = settings->first_come;
    TABLE_EACH (entry, &scheduler->teams) {
        struct team *team = entry->value;
        team->share = 1;
        team->machines = 0;
    }
    for (size_t i = 0; i < settings->team_count; i++) {
        struct team *team = accounting_team(scheduler, settings->teams[i].name);
        team->share = settings->teams[i].share > 0 ? settings->teams[i].share : 1;
        team->machines = settings->teams[i].machines;
    }
}

static bool may_start(const struct pass *pass, const struct task *task)
{
    return task->need->unmet_pass != pass->scheduler->pass &&
           !(task->twins && task->twins->running) &&
           (task->id != 0 || pass->now_ms < task->job->planning_until_ms);
}

static bool try_task(struct pass *pass, struct task *task)
{
    struct agent *agent = placement_find(pass->scheduler, task, pass->now_ms);
    if (agent) {
        pass->choice = (struct choice){task, agent};
    } else if (task->need->unmet_pass == pass->scheduler->pass) {
        pass->needs_left--;
    }
    return agent != NULL;
}

static bool try_queue(struct pass *pass, const struct queue *queue)
{
    for (size_t i = 0; i < queue->count && pass->needs_left > 0; i++) {
        if (may_start(pass, queue->tasks[i]) && try_task(pass, queue->tasks[i])) {
            return true;
        }
    }
    return false;
}

/* Of the account's tasks, or of all. */
static struct task *find_oldest(const struct pass *pass, const struct account *account)
{
    struct task *oldest = NULL;
    for (size_t i = 0; i < pass->pool->queue_count; i++) {
        const struct queue *queue = pass->pool->queues[i];
        if (account && queue->seat->account != account) {
            continue;
        }
        for (size_t j = 0; j < queue->count; j++) {
            struct task *task = queue->tasks[j];
            bool is_older = !oldest || task->job->submitted_ms < oldest->job->submitted_ms;
            if (is_older && task->id != 0 && may_start(pass, task)) {
                oldest = task;
            }
        }
    }
    return oldest;
}

static bool try_oldest(struct pass *pass, const struct account *account, int64_t least_age_ms)
{
    while (pass->needs_left > 0) {
        struct task *task = find_oldest(pass, account);
        if (!task || pass->now_ms - task->job->submitted_ms < least_age_ms) {
            return false;
        }
        if (try_task(pass, task)) {
            return true;
        }
        if (task->need->unmet_pass != pass->scheduler->pass) {
            return false;
        }
    }
    return false;
}

static bool try_in_turn(struct pass *pass)
{
    accounting_rank(pass->scheduler, pass->pool, pass->now_ms);
    const struct account *looked_at = NULL;
    for (size_t i = 0; i < pass->pool->queue_count && pass->needs_left > 0; i++) {
        const struct queue *queue = pass->pool->queues[i];
        struct account *account = queue->seat->account;
        if (accounting_at_limit(account->team)) {
            continue;
        }
        if (queue->urgency != URGENCY_RAISED && account != looked_at) {
            looked_at = account;
            if (account->turns == TURNS_FOR_OLDEST - 1 && try_oldest(pass, account, OLD_JOB_MS)) {
                account->turns = 0;
                return true;
            }
        }
        if (try_queue(pass, queue)) {
            account->turns = (account->turns + 1) % TURNS_FOR_OLDEST;
            return true;
        }
    }
    return false;
}

static struct choice choose(struct scheduler *scheduler, int64_t now_ms)
{
    scheduler->pass++;
    scheduler->kept_until_ms = INT64_MAX;
    TABLE_EACH (entry, &scheduler->pools) {
        struct pool *pool = entry->value;
        struct pass pass = {scheduler, pool, now_ms, pool->needs_queued, {0}};
        if (pool->asking > 0 &&
            (scheduler->first_come ? try_oldest(&pass, NULL, INT64_MIN) : try_in_turn(&pass))) {
            return pass.choice;
        }
    }
    return (struct choice){0};
}

/* A host that has fallen quiet, and whose claimant got nothing, is open to all again. */
static bool drop_unused_claims(struct scheduler *scheduler)
{
    size_t before = scheduler->claim_count;
    if (before == 0) {
        return false;
    }
    TABLE_EACH (entry, &scheduler->hosts) {
        struct host *host = entry->value;
        if (host->running == 0 && host->kept_pass != scheduler->pass) {
            roster_drop_claim(scheduler, host);
        }
    }
    return scheduler->claim_count < before;
}

bool scheduler_next(struct scheduler *scheduler, int64_t now_ms, struct scheduler_lease *lease)
{
    struct choice choice = choose(scheduler, now_ms);
    if (!choice.task && drop_unused_claims(scheduler)) {
        choice = choose(scheduler, now_ms);
    }
    if (!choice.task) {
        return false;
    }
    leases_grant(scheduler, choice.task, choice.agent, now_ms);
    *lease = (struct scheduler_lease){choice.task->id, choice.task->attempt, choice.agent->name};
    return true;
}

int64_t scheduler_wake_ms(const struct scheduler *scheduler)
{
    return scheduler->first_expiry_ms < scheduler->kept_until_ms ? scheduler->first_expiry_ms
                                                                 : scheduler->kept_until_ms;
}
