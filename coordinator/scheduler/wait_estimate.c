/* Each waiting job's place and likely start, by treating work as a fluid: fair share raises the
 * rank key of everyone who has work to one common level, so the work done before a job's turn is
 * what it takes to fill the others up to the level at which that job stands. */
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/scheduler/state.h"

static const double UNKNOWN_TASK_SECONDS = 60;
static const double TELLING_PROGRESS = 0.1; /* From here on a job's own pace is the best guide. */

struct entry {
    struct job *job;
    const struct task *task;
    double work;  /* Machine seconds that the job has yet to use. */
    double ahead; /* Those that others use before its turn. */
};

/* A run of entries that compete as one: a user's queue, or a team. */
struct vessel {
    struct entry *entries;
    size_t count;
    double level;
    double width;
    double work;
};

struct task *wait_estimate_lead_task(const struct job *job)
{
    struct task *lead = job->tasks;
    for (struct task *task = job->tasks; task; task = task->sibling) {
        if (task->agent) {
            return task;
        }
        lead = task->since_ms <= lead->since_ms ? task : lead;
    }
    return lead;
}

static double task_seconds(const struct task *task)
{
    double typical = task->need->pool->task_seconds;
    if (task->seconds > 0) {
        return task->seconds;
    }
    return typical > 0 ? typical : UNKNOWN_TASK_SECONDS;
}

static double work_left(const struct job *job, const struct task *task)
{
    double whole = job->done >= TELLING_PROGRESS && job->spent_seconds > 0
                       ? job->spent_seconds / job->done
                       : task->need->pool->job_seconds;
    return fmax(whole * (1 - job->done), task_seconds(task));
}

static int compare_queues(const struct entry *left, const struct entry *right)
{
    const char *left_user = left->job->user ? left->job->user : "";
    const char *right_user = right->job->user ? right->job->user : "";
    int order = strcmp(left->task->need->pool->name, right->task->need->pool->name);
    order = order ? order : right->job->raised - left->job->raised;
    order = order ? order : strcmp(left->job->team->name, right->job->team->name);
    order = order ? order : (int)backlog_urgency(left->job) - (int)backlog_urgency(right->job);
    return order ? order : strcmp(left_user, right_user);
}

static int compare_in_queues(const void *left_item, const void *right_item)
{
    const struct entry *left = left_item;
    const struct entry *right = right_item;
    int order = left->task->seat == right->task->seat &&
                        backlog_urgency(left->job) == backlog_urgency(right->job)
                    ? 0
                    : compare_queues(left, right);
    return order ? order : accounting_compare_jobs(left->job, right->job);
}

static int compare_ahead(const void *left_item, const void *right_item)
{
    const struct entry *left = left_item;
    const struct entry *right = right_item;
    if (left->ahead != right->ahead) {
        return left->ahead < right->ahead ? -1 : 1;
    }
    return accounting_compare_jobs(left->job, right->job);
}

/* From the widest grouping to the narrowest. The even ones take turns by their rank keys; of the
 * odd ones, each goes wholly before the next. */
enum tier {
    TIER_RAISED = 1,
    TIER_TEAM,
    TIER_URGENCY,
    TIER_USER,
    TIER_JOB
};

static bool are_together(const struct entry *left, const struct entry *right, enum tier tier)
{
    switch (tier) {
    case TIER_RAISED:
        return left->job->raised == right->job->raised;
    case TIER_TEAM:
        return left->job->team == right->job->team;
    case TIER_URGENCY:
        return backlog_urgency(left->job) == backlog_urgency(right->job);
    case TIER_USER:
        return left->job->user == right->job->user;
    default:
        return false;
    }
}

/* Turns each entry's work ahead within its vessel into that within all of them. */
static void fill_evenly(const struct vessel *vessels, size_t count)
{
    for (const struct vessel *own = vessels; own < vessels + count; own++) {
        for (struct entry *entry = own->entries; entry < own->entries + own->count; entry++) {
            double level = own->level + entry->ahead / own->width;
            for (const struct vessel *other = vessels; other < vessels + count; other++) {
                double room = (level - other->level) * other->width;
                entry->ahead += other == own ? 0 : fmin(fmax(room, 0), other->work);
            }
        }
    }
}

static void fill_in_order(const struct vessel *vessels, size_t count)
{
    double before = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < vessels[i].count; j++) {
            vessels[i].entries[j].ahead += before;
        }
        before += vessels[i].work;
    }
}

/* Sets the work ahead of each entry among those given, and answers with their whole work. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each tier
static double pour(struct entry *entries, size_t count, enum tier tier)
{
    struct vessel *vessels = NULL;
    size_t vessel_count = 0;
    size_t capacity = 0;
    double work = 0;
    for (size_t from = 0, to = 1; from < count; from = to++) {
        while (to < count && are_together(&entries[from], &entries[to], tier)) {
            to++;
        }
        const struct seat *seat = entries[from].task->seat;
        struct vessel *vessel = MEMORY_APPEND(vessels, vessel_count, capacity);
        *vessel = (struct vessel){
            .entries = entries + from,
            .count = to - from,
            .level = tier == TIER_TEAM ? seat->account->rank_key : seat->rank_key,
            .width = tier == TIER_TEAM ? seat->account->team->share : 1,
            .work =
                tier == TIER_JOB ? entries[from].work : pour(entries + from, to - from, tier + 1),
        };
        work += vessel->work;
    }
    if (tier == TIER_TEAM || tier == TIER_USER) {
        fill_evenly(vessels, vessel_count);
    } else {
        fill_in_order(vessels, vessel_count);
    }
    free(vessels);
    return work;
}

/* How many ready agents the pool has, and when the first of them should be free. */
static int count_machines(const struct pool *pool, int64_t now_ms, double *free_seconds)
{
    int machines = 0;
    *free_seconds = INFINITY;
    for (size_t i = 0; i < pool->agent_count; i++) {
        const struct task *task = pool->agents[i]->task;
        if (pool->agents[i]->state == SCHEDULER_READY) {
            double left = task ? task_seconds(task) - (double)(now_ms - task->since_ms) / 1000 : 0;
            *free_seconds = fmin(*free_seconds, fmax(left, 0));
            machines++;
        }
    }
    return machines;
}

/* The first job of each team that is shut out goes ahead; among themselves they keep their order.
 */
static void advance_overdue(struct entry *entries, size_t count)
{
    static const double next_to_nothing = 1e-9;
    for (size_t from = 0, to = 1; from < count; from = to++) {
        struct entry *first = &entries[from];
        for (; to < count && are_together(first, &entries[to], TIER_TEAM) &&
               are_together(first, &entries[to], TIER_URGENCY);
             to++) {
            first = entries[to].ahead < first->ahead ? &entries[to] : first;
        }
        if (!entries[0].job->raised && first->task->queue &&
            accounting_is_overdue(first->task->queue)) {
            first->ahead *= next_to_nothing;
        }
    }
}

static void wait_estimate_pool(struct entry *entries, size_t count, int64_t now_ms)
{
    double free_seconds = 0;
    int machines = count_machines(entries[0].task->need->pool, now_ms, &free_seconds);
    pour(entries, count, TIER_RAISED);
    advance_overdue(entries, count);
    qsort(entries, count, sizeof(*entries), compare_ahead);
    size_t place = 0;
    for (size_t i = 0; i < count; i++) {
        struct job *job = entries[i].job;
        if (!entries[i].task->agent) {
            job->place = ++place;
            job->start_seconds =
                machines > 0 ? fmax(free_seconds, entries[i].ahead / machines) : NAN;
        }
    }
}

void wait_estimate_update(struct scheduler *scheduler, int64_t now_ms)
{
    TABLE_EACH (item, &scheduler->pools) {
        accounting_rank(scheduler, item->value, now_ms);
    }
    struct entry *entries = memory_array(scheduler->jobs.count, sizeof(*entries));
    size_t count = 0;
    TABLE_EACH (item, &scheduler->jobs) {
        struct job *job = item->value;
        struct task *task = wait_estimate_lead_task(job);
        job->place = 0;
        if (task) {
            accounting_update_rank_key(scheduler, task->seat, now_ms);
            entries[count++] = (struct entry){job, task, work_left(job, task), 0};
        }
    }
    qsort(entries, count, sizeof(*entries), compare_in_queues);
    for (size_t from = 0, to = 1; from < count; from = to++) {
        while (to < count && entries[to].task->need->pool == entries[from].task->need->pool) {
            to++;
        }
        wait_estimate_pool(entries + from, to - from, now_ms);
    }
    free(entries);
    scheduler->wait_estimate_ms = now_ms;
}
