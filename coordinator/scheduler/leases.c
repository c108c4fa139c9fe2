/* A lease is one agent's right to run one attempt at a task, until it fails to renew it. */
#include <math.h>

#include "coordinator/scheduler/state.h"

enum {
    /* An agent waits for a planning job for a hundredth of the task it just ran, within bounds. */
    PATIENCE_DIVISOR = 100,
    LEAST_PATIENCE_MS = 250,
    MOST_PATIENCE_MS = 3000,
};

static void extend(struct scheduler *scheduler, struct agent *agent, int64_t now_ms)
{
    agent->expires_ms = now_ms + scheduler->lease_ms;
    if (agent->expires_ms < scheduler->first_expiry_ms) {
        scheduler->first_expiry_ms = agent->expires_ms;
    }
}

static double seconds_since(const struct task *task, int64_t now_ms)
{
    return fmax((double)(now_ms - task->since_ms) / 1000, 0);
}

void leases_grant(struct scheduler *scheduler, struct task *task, struct agent *agent,
                  int64_t now_ms)
{
    backlog_dequeue(scheduler, task);
    scheduler->granted++;
    scheduler->waited_seconds += seconds_since(task, now_ms);
    task->agent = agent;
    task->attempt++;
    task->job->waiting_since_ms = 0;
    task->since_ms = now_ms;
    if (task->twins) {
        task->twins->running = task;
    }
    agent->task = task;
    roster_occupy(scheduler, agent, task->need->kind);
    extend(scheduler, agent, now_ms);
    accounting_count_running(scheduler, task->seat, +1, now_ms);
}

/* Bills a running task and parts it from its agent, whose host stays occupied. */
static void end_lease(struct scheduler *scheduler, struct task *task, int64_t now_ms)
{
    accounting_count_running(scheduler, task->seat, -1, now_ms);
    task->seat->account->last_ended_ms = now_ms;
    task->seat->account->last_task_ms = now_ms - task->since_ms;
    task->job->spent_seconds += seconds_since(task, now_ms);
    if (task->twins) {
        task->twins->running = NULL;
    }
    task->agent->task = NULL;
    task->agent = NULL;
}

/* Frees the agent and its host. Gives the task that is queued again, or 0. */
static int64_t release(struct scheduler *scheduler, struct agent *agent, int64_t now_ms)
{
    struct task *task = agent->task;
    roster_vacate(agent);
    if (!task) {
        return 0;
    }
    end_lease(scheduler, task, now_ms);
    task->since_ms = now_ms;
    backlog_enqueue(task);
    return task->id;
}

bool scheduler_restore_lease(struct scheduler *scheduler, const struct scheduler_lease *lease,
                             int64_t now_ms)
{
    struct task *task = backlog_task(scheduler, lease->task);
    struct agent *agent = table_get(&scheduler->agents, lease->agent);
    if (!task || lease->attempt < task->attempt || task->agent) {
        return false;
    }
    task->attempt = lease->attempt; /* Even if the lease is lost, its number is used up. */
    if (!agent || agent->occupied || (task->twins && task->twins->running)) {
        return false;
    }
    leases_grant(scheduler, task, agent, now_ms);
    task->attempt = lease->attempt;
    return true;
}

static struct task *held_task(const struct scheduler *scheduler,
                              const struct scheduler_lease *lease)
{
    const struct agent *agent = table_get(&scheduler->agents, lease->agent);
    struct task *task = agent ? agent->task : NULL;
    /* One agent can win a task twice, so its name alone proves nothing. */
    return task && task->id == lease->task && task->attempt == lease->attempt ? task : NULL;
}

bool scheduler_renew(struct scheduler *scheduler, const struct scheduler_lease *lease,
                     int64_t now_ms)
{
    struct task *task = held_task(scheduler, lease);
    if (task && now_ms + scheduler->lease_ms > task->agent->expires_ms) {
        extend(scheduler, task->agent, now_ms);
    }
    return task != NULL;
}

static void learn_length(struct pool *pool, double seconds)
{
    static const double usual_weight = 0.01;
    double weight = pool->task_seconds > 0 ? usual_weight : 1;
    pool->task_seconds += (seconds - pool->task_seconds) * weight;
    pool->task_squares += (seconds * seconds - pool->task_squares) * weight;
}

static void shape_placeholder(struct scheduler *scheduler, const struct task *task, int64_t now_ms)
{
    struct job *job = task->job;
    bool planning = job->placeholder.queue != NULL;
    backlog_dequeue(scheduler, &job->placeholder);
    job->placeholder.need = task->need;
    job->placeholder.seat = task->seat;
    backlog_name_agent(&job->placeholder.prefer, task->agent->name);
    double patience_ms = (double)(now_ms - task->since_ms) / PATIENCE_DIVISOR;
    job->patience_ms = (int64_t)fmin(fmax(patience_ms, LEAST_PATIENCE_MS), MOST_PATIENCE_MS);
    scheduler_set_planning(scheduler, job->id, planning, now_ms);
}

bool scheduler_finish(struct scheduler *scheduler, const struct scheduler_lease *lease,
                      int64_t now_ms)
{
    struct task *task = held_task(scheduler, lease);
    if (!task) {
        return false;
    }
    struct agent *agent = task->agent;
    for (size_t i = 0; i < task->build_count; i++) {
        affinity_note(&scheduler->affinity, task->builds[i], agent);
    }
    learn_length(task->need->pool, seconds_since(task, now_ms));
    shape_placeholder(scheduler, task, now_ms);
    end_lease(scheduler, task, now_ms);
    backlog_delete(scheduler, task);
    roster_vacate(agent);
    roster_expect(agent, now_ms);
    return true;
}

bool scheduler_give_back(struct scheduler *scheduler, const struct scheduler_lease *lease,
                         bool fault, int64_t now_ms)
{
    struct task *task = held_task(scheduler, lease);
    if (!task) {
        return false;
    }
    if (fault) {
        backlog_name_agent(&task->avoid, task->agent->name);
    }
    release(scheduler, task->agent, now_ms);
    return true;
}

bool scheduler_expire(struct scheduler *scheduler, int64_t now_ms, struct scheduler_lease *lease)
{
    if (now_ms < scheduler->first_expiry_ms) {
        return false;
    }
    int64_t first_ms = INT64_MAX;
    TABLE_EACH (entry, &scheduler->agents) {
        struct agent *agent = entry->value;
        if (!agent->occupied) {
            continue;
        }
        if (agent->expires_ms > now_ms) {
            first_ms = agent->expires_ms < first_ms ? agent->expires_ms : first_ms;
        } else if (!agent->task) {
            roster_vacate(agent);
        } else {
            *lease = (struct scheduler_lease){agent->task->id, agent->task->attempt, agent->name};
            return scheduler_give_back(scheduler, lease, true, now_ms);
        }
    }
    scheduler->first_expiry_ms = first_ms;
    return false;
}

void scheduler_remove_task(struct scheduler *scheduler, int64_t task, int64_t now_ms)
{
    struct task *known = backlog_task(scheduler, task);
    if (!known) {
        return;
    }
    if (known->agent) {
        end_lease(scheduler, known, now_ms);
    }
    backlog_dequeue(scheduler, known);
    backlog_delete(scheduler, known);
}

void scheduler_remove_job(struct scheduler *scheduler, int64_t job, int64_t now_ms)
{
    static const double weight = 0.1;
    struct job *known = backlog_job(scheduler, job);
    if (!known) {
        return;
    }
    while (known->tasks) {
        scheduler_remove_task(scheduler, known->tasks->id, now_ms);
    }
    backlog_dequeue(scheduler, &known->placeholder);
    if (known->placeholder.need) {
        double *typical = &known->placeholder.need->pool->job_seconds;
        *typical += (known->spent_seconds - *typical) * (*typical > 0 ? weight : 1);
    }
    backlog_delete_job(scheduler, known);
}

int64_t scheduler_remove_agent(struct scheduler *scheduler, const char *agent, int64_t now_ms)
{
    struct agent *known = table_get(&scheduler->agents, agent);
    if (!known) {
        return 0;
    }
    int64_t task = release(scheduler, known, now_ms);
    roster_delete(scheduler, known);
    return task;
}

int64_t scheduler_ask(struct scheduler *scheduler, const char *agent, int64_t now_ms)
{
    struct agent *known = table_get(&scheduler->agents, agent);
    if (!known) {
        return 0;
    }
    int64_t task = release(scheduler, known, now_ms);
    roster_note_asking(known);
    return task;
}
