/* Jobs, their tasks, and the queues in which the queued ones stand. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/text.h"
#include "coordinator/scheduler/state.h"

struct number_key {
    char text[24];
};

static struct number_key key_of(int64_t id)
{
    struct number_key key;
    snprintf(key.text, sizeof(key.text), "%" PRId64, id);
    return key;
}

struct job *backlog_job(const struct scheduler *scheduler, int64_t id)
{
    return table_get(&scheduler->jobs, key_of(id).text);
}

struct task *backlog_task(const struct scheduler *scheduler, int64_t id)
{
    return table_get(&scheduler->tasks, key_of(id).text);
}

enum urgency backlog_urgency(const struct job *job)
{
    if (job->raised) {
        return URGENCY_RAISED;
    }
    return job->automatic ? URGENCY_AUTOMATIC : URGENCY_PERSON;
}

static size_t position_in(const struct queue *queue, const struct task *task)
{
    size_t low = 0;
    size_t high = queue->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct task *other = queue->tasks[middle];
        int order = accounting_compare_jobs(other->job, task->job);
        if (order < 0 || (order == 0 && other->id < task->id)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void join_queue(struct task *task)
{
    struct pool *pool = task->need->pool;
    struct queue *queue = &task->seat->queues[backlog_urgency(task->job)];
    if (queue->count == 0) {
        POINTERS_ADD(pool->queues, pool->queue_count, pool->queue_capacity, queue);
    }
    POINTERS_INSERT(queue->tasks, queue->count, queue->capacity, position_in(queue, task), task);
    task->queue = queue;
}

static void leave_queue(struct task *task)
{
    struct pool *pool = task->need->pool;
    struct queue *queue = task->queue;
    POINTERS_REMOVE(queue->tasks, queue->count, position_in(queue, task), task);
    if (queue->count == 0) {
        POINTERS_REMOVE(pool->queues, pool->queue_count, 0, queue);
    }
}

void backlog_enqueue(struct task *task)
{
    join_queue(task);
    if (task->need->queued++ == 0) {
        task->need->pool->needs_queued++;
    }
}

void backlog_dequeue(struct scheduler *scheduler, struct task *task)
{
    if (!task->queue) {
        return;
    }
    leave_queue(task);
    task->queue = NULL;
    if (--task->need->queued == 0) {
        task->need->pool->needs_queued--;
    }
    if (task->claim) {
        roster_drop_claim(scheduler, task->claim);
    }
}

static void each_queued(struct job *job, void (*act)(struct task *))
{
    if (job->placeholder.queue) {
        act(&job->placeholder);
    }
    for (struct task *task = job->tasks; task; task = task->sibling) {
        if (task->queue) {
            act(task);
        }
    }
}

void scheduler_set_job(struct scheduler *scheduler, const struct scheduler_job *job)
{
    struct job *known = backlog_job(scheduler, job->id);
    if (!known) {
        known = memory_new(sizeof(*known));
        known->id = job->id;
        known->team = accounting_team(scheduler, job->team);
        known->user = accounting_name(scheduler, job->user);
        known->spent_seconds = job->spent_seconds;
        known->waiting_since_ms = job->waiting_since_ms;
        known->placeholder.job = known;
        table_put(&scheduler->jobs, key_of(job->id).text, known);
    }
    each_queued(known, leave_queue);
    known->automatic = job->automatic;
    known->raised = job->raised;
    known->submitted_ms = job->submitted_ms;
    known->done = fmin(fmax(job->done, 0), 1);
    each_queued(known, join_queue);
}

void scheduler_set_planning(struct scheduler *scheduler, int64_t job, bool planning, int64_t now_ms)
{
    struct job *known = backlog_job(scheduler, job);
    if (!known) {
        return;
    }
    if (!planning) {
        backlog_dequeue(scheduler, &known->placeholder);
    } else if (known->placeholder.need && !known->placeholder.queue) {
        known->planning_until_ms = now_ms + known->patience_ms;
        known->patience_ms = 0; /* It is earned anew with each task. */
        backlog_enqueue(&known->placeholder);
    }
}

static struct need *need_of(struct scheduler *scheduler, const struct scheduler_task *task)
{
    struct need wanted = {
        .pool = accounting_pool(scheduler, task->pool),
        .kind = task->kind,
        .platform = accounting_name(scheduler, task->platform),
        .toolchain = accounting_name(scheduler, task->toolchain),
    };
    char *key = text_format("%p %d %p %p", (void *)wanted.pool, (int)wanted.kind,
                            (const void *)wanted.platform, (const void *)wanted.toolchain);
    struct need *need = table_get(&scheduler->needs, key);
    if (!need) {
        need = memory_copy(&wanted, sizeof(wanted));
        table_put(&scheduler->needs, key, need);
    }
    free(key);
    return need;
}

static struct twins *join_twins(struct scheduler *scheduler, const char *key)
{
    struct twins *twins = table_get(&scheduler->twins, key);
    if (!twins) {
        twins = memory_new(sizeof(*twins));
        twins->key = text_copy(key);
        table_put(&scheduler->twins, key, twins);
    }
    twins->count++;
    return twins;
}

static void free_twins(void *value)
{
    struct twins *twins = value;
    free(twins->key);
    free(twins);
}

static struct task *new_task(struct scheduler *scheduler, struct job *job,
                             const struct scheduler_task *wanted)
{
    struct task *task = memory_new(sizeof(*task));
    task->id = wanted->id;
    task->job = job;
    task->need = need_of(scheduler, wanted);
    task->seat = accounting_seat(task->need->pool, job->team, job->user);
    task->twins = wanted->share_key ? join_twins(scheduler, wanted->share_key) : NULL;
    task->seconds = fmax(wanted->seconds, 0);
    task->attempt = wanted->attempt;
    task->builds = memory_array(wanted->build_count, sizeof(char *));
    task->build_count = wanted->build_count;
    for (size_t i = 0; i < wanted->build_count; i++) {
        task->builds[i] = text_copy(wanted->builds[i] ? wanted->builds[i] : "");
    }
    task->hosts = memory_array(wanted->host_count, sizeof(char *));
    task->host_count = wanted->host_count;
    task->placement = wanted->placement;
    for (size_t i = 0; i < wanted->host_count; i++) {
        task->hosts[i] = accounting_name(scheduler, wanted->hosts[i]);
    }
    task->sibling = job->tasks;
    job->tasks = task;
    table_put(&scheduler->tasks, key_of(task->id).text, task);
    return task;
}

void backlog_name_agent(char **field, const char *agent)
{
    char *copy = text_copy(agent);
    free(*field);
    *field = copy;
}

void scheduler_add_task(struct scheduler *scheduler, const struct scheduler_task *task,
                        int64_t now_ms)
{
    struct job *job = backlog_job(scheduler, task->job);
    if (!job) {
        return;
    }
    struct task *known = backlog_task(scheduler, task->id);
    if (!known) {
        known = new_task(scheduler, job, task);
        bool has_waited = job->waiting_since_ms != 0 && job->waiting_since_ms < now_ms;
        known->since_ms = has_waited ? job->waiting_since_ms : now_ms;
        backlog_enqueue(known);
    }
    backlog_name_agent(&known->avoid, task->avoid);
    backlog_name_agent(&known->prefer, task->prefer);
}

static void free_task(void *value)
{
    struct task *task = value;
    for (size_t i = 0; i < task->build_count; i++) {
        free(task->builds[i]);
    }
    free(task->builds);
    free((void *)task->hosts);
    free(task->avoid);
    free(task->prefer);
    free(task);
}

static void free_job(void *value)
{
    struct job *job = value;
    free(job->placeholder.prefer);
    free(job);
}

void backlog_delete(struct scheduler *scheduler, struct task *task)
{
    struct task **link = &task->job->tasks;
    while (*link != task) {
        link = &(*link)->sibling;
    }
    *link = task->sibling;
    if (task->twins && --task->twins->count == 0) {
        free_twins(table_remove(&scheduler->twins, task->twins->key));
    }
    free_task(table_remove(&scheduler->tasks, key_of(task->id).text));
}

void backlog_delete_job(struct scheduler *scheduler, struct job *job)
{
    free_job(table_remove(&scheduler->jobs, key_of(job->id).text));
}

void backlog_clear(struct scheduler *scheduler)
{
    table_clear(&scheduler->tasks, free_task);
    table_clear(&scheduler->twins, free_twins);
    table_clear(&scheduler->jobs, free_job);
    table_clear(&scheduler->needs, free);
}
