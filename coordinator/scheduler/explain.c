/* Why each job waits, in words. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/scheduler/state.h"

enum {
    WAIT_ESTIMATE_LIFE_MS = 1000,
    /* Below this many jobs a wait estimate is cheap enough to make for every question. */
    FEW_JOBS = 100,
};

static void take_census(const struct scheduler *scheduler, struct need *need)
{
    if (need->census_pass == scheduler->pass) {
        return;
    }
    need->census_pass = scheduler->pass;
    memset(need->fitting, 0, sizeof(need->fitting));
    need->idle = 0;
    for (size_t i = 0; i < need->pool->agent_count; i++) {
        const struct agent *agent = need->pool->agents[i];
        bool is_unknown = agent->state == SCHEDULER_OFFLINE && !agent->platform &&
                          (need->kind == SCHEDULER_BUILD ? agent->builds : agent->benches);
        need->fitting[agent->state] += is_unknown || roster_fits(agent, need);
        need->idle += roster_serves(agent, need) && !agent->occupied && agent->host->running > 0;
    }
}

static void explain_no_agent(const struct need *need, struct doc *row)
{
    struct buffer counts = {0};
    static const char *const states[] = {
        [SCHEDULER_OFFLINE] = "offline",
        [SCHEDULER_DRAINED] = "drained",
        [SCHEDULER_SET_ASIDE] = "set aside",
        [SCHEDULER_UNFIT] = "without what the pool requires",
    };
    for (size_t state = SCHEDULER_OFFLINE; state < COUNT_OF(states); state++) {
        if (need->fitting[state] > 0) {
            buffer_format(&counts, "%s%d %s", counts.size ? ", " : ": ", need->fitting[state],
                          states[state]);
        }
    }
    doc_set_text(row, "why", "no-agent");
    doc_set_format(row, "reason", "no %s%s%s agent of pool %s is ready%s",
                   need->platform ? need->platform : "", need->platform ? " " : "",
                   need->kind == SCHEDULER_BUILD ? "build" : "bench", need->pool->name,
                   buffer_text(&counts));
    buffer_clear(&counts);
}

static void explain_turn(const struct task *task, struct doc *row)
{
    const struct pool *pool = task->need->pool;
    const struct queue *first = pool->queues[0];
    const struct job *job = task->job;
    if (job->place <= 1) {
        doc_set_text(row, "why", "busy");
        doc_set_format(row, "reason", "it is next for a suitable machine of pool %s", pool->name);
    } else if (first->urgency == URGENCY_RAISED && !job->raised) {
        doc_set_text(row, "why", "raised");
        doc_set_format(row, "reason", "job %" PRId64 " was raised by an admin",
                       first->tasks[0]->job->id);
    } else if (first->seat->account != task->seat->account) {
        doc_set_text(row, "why", "share");
        doc_set_format(row, "reason", "team %s has had less of its share of pool %s",
                       first->seat->account->team->name, pool->name);
    } else if (first->urgency < task->queue->urgency) {
        doc_set_text(row, "why", "turn");
        doc_set_text(row, "reason", "it is automatic, and a person of its team is waiting");
    } else {
        doc_set_text(row, "why", "turn");
        doc_set_format(row, "reason", "other jobs of team %s are ahead", job->team->name);
    }
}

static void explain_wait(const struct task *task, struct doc *row)
{
    const struct team *team = task->job->team;
    if (task->twins && task->twins->running) {
        doc_set_text(row, "why", "shared-build");
        doc_set_format(row, "reason", "job %" PRId64 " is making the same build",
                       task->twins->running->job->id);
    } else if (task->need->fitting[SCHEDULER_READY] == 0) {
        explain_no_agent(task->need, row);
        doc_set_take(row, "start_seconds", NULL);
    } else if (placement_lacks_host(task)) {
        doc_set_text(row, "why", "no-agent");
        doc_set_format(row, "reason", "it must measure on %s%s, where no agent is ready",
                       task->hosts[0], task->host_count > 1 ? " or a machine like it" : "");
        doc_set_take(row, "start_seconds", NULL);
    } else if (accounting_at_limit(team)) {
        doc_set_text(row, "why", "limit");
        doc_set_format(row, "reason", "team %s is at its limit of %d machine%s at once", team->name,
                       team->machines, team->machines == 1 ? "" : "s");
    } else if (task->claim || (task->job->place <= 1 && task->need->idle > 0)) {
        doc_set_text(row, "why", "host");
        doc_set_text(row, "reason", "an agent is idle, but measuring needs its host to itself");
    } else {
        explain_turn(task, row);
    }
}

static struct doc *describe(const struct scheduler *scheduler, const struct job *job,
                            int64_t now_ms)
{
    const struct task *lead = wait_estimate_lead_task(job);
    int64_t running = 0;
    int64_t queued = 0;
    for (const struct task *task = job->tasks; task; task = task->sibling) {
        running += task->agent != NULL;
        queued += task->agent == NULL;
    }
    struct doc *row = doc_new_map();
    doc_set_integer(row, "job", job->id);
    doc_set_text(row, "team", job->team->name);
    doc_set_text(row, "user", job->user);
    doc_set_text(row, "pool", lead->need->pool->name);
    doc_set_integer(row, "running", running);
    doc_set_integer(row, "queued", queued);
    doc_set_flag(row, "raised", job->raised);
    doc_set_flag(row, "automatic", job->automatic);
    if (running == 0) {
        doc_set_integer(row, "place", (int64_t)job->place);
        doc_set_number(row, "start_seconds", ceil(job->start_seconds));
        doc_set_number(row, "waited_seconds", fmax((double)(now_ms - lead->since_ms) / 1000, 0));
        take_census(scheduler, lead->need);
        explain_wait(lead, row);
    }
    return row;
}

static int compare_places(const void *left_item, const void *right_item)
{
    const struct job *left = *(struct job *const *)left_item;
    const struct job *right = *(struct job *const *)right_item;
    if (left->place != right->place) {
        return left->place < right->place ? -1 : 1;
    }
    return (left->id > right->id) - (left->id < right->id);
}

struct doc *advice_queue(struct scheduler *scheduler, int64_t now_ms)
{
    scheduler->pass++;
    wait_estimate_update(scheduler, now_ms);
    struct job **jobs = memory_array(scheduler->jobs.count, sizeof(void *));
    size_t count = 0;
    TABLE_EACH (entry, &scheduler->jobs) {
        struct job *job = entry->value;
        if (job->tasks) {
            jobs[count++] = job;
        }
    }
    qsort(jobs, count, sizeof(void *), compare_places);
    struct doc *queue = doc_new_list();
    for (size_t i = 0; i < count; i++) {
        doc_add_take(queue, describe(scheduler, jobs[i], now_ms));
    }
    free(jobs);
    return queue;
}

struct doc *advice_job(struct scheduler *scheduler, int64_t job, int64_t now_ms)
{
    const struct job *known = backlog_job(scheduler, job);
    const struct task *lead = known ? wait_estimate_lead_task(known) : NULL;
    if (!lead) {
        return NULL;
    }
    if (!lead->agent) {
        scheduler->pass++;
        accounting_rank(scheduler, lead->need->pool, now_ms);
        if (known->place == 0 || scheduler->jobs.count < FEW_JOBS ||
            llabs(now_ms - scheduler->wait_estimate_ms) >= WAIT_ESTIMATE_LIFE_MS) {
            wait_estimate_update(scheduler, now_ms);
        }
    }
    return describe(scheduler, known, now_ms);
}
