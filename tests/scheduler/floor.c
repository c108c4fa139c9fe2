#include "tests/scheduler/floor.h"

#include <check.h>

struct floor here;

void floor_open(const struct scheduler_team *teams, size_t team_count)
{
    scheduler_free(here.scheduler);
    here.scheduler = scheduler_new();
    struct scheduler_settings settings = {HOUR_MS, INT64_C(24) * HOUR_MS, teams, team_count, false};
    scheduler_configure(here.scheduler, &settings, here.now_ms);
}

void floor_add_agent(struct scheduler_agent agent)
{
    agent.pool = agent.pool ? agent.pool : "pool";
    if (!agent.builds && !agent.benches) {
        agent.builds = agent.benches = true;
    }
    scheduler_set_agent(here.scheduler, &agent, here.now_ms);
    scheduler_ask(here.scheduler, agent.name, here.now_ms);
}

void floor_add_task(struct scheduler_task task)
{
    task.pool = task.pool ? task.pool : "pool";
    scheduler_add_task(here.scheduler, &task, here.now_ms);
}

void floor_add_job(struct scheduler_job job)
{
    job.submitted_ms = here.now_ms;
    scheduler_set_job(here.scheduler, &job);
    FLOOR_TASK(job.id, .job = job.id, .kind = SCHEDULER_MEASURE);
}

struct scheduler_lease floor_next(void)
{
    struct scheduler_lease lease = {0};
    scheduler_next(here.scheduler, here.now_ms, &lease);
    return lease;
}

void floor_finish(struct scheduler_lease lease, int64_t after_ms)
{
    here.now_ms += after_ms;
    ck_assert(scheduler_finish(here.scheduler, &lease, here.now_ms));
    scheduler_ask(here.scheduler, lease.agent, here.now_ms);
}

int64_t floor_run(int64_t duration_ms)
{
    struct scheduler_lease lease = floor_next();
    floor_finish(lease, duration_ms);
    return lease.task;
}
