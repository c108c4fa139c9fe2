#include "tests/sim/fairness.h"

#include <math.h>
#include <stdio.h>

#include "common/memory.h"
#include "common/random.h"
#include "common/sample.h"
#include "coordinator/scheduler/scheduler.h"
#include "tests/sim/agenda.h"

enum {
    MACHINES = 200,
    HOUR_MS = 3600 * 1000,
    DAY_MS = 24 * HOUR_MS,
    FLOODER = 1,
    FEWEST_TASKS = 5,
    MOST_TASKS = 35,
    LONGEST_PLANNING_MS = 200,
    LONGEST_RETURN_MS = 50,
};

const struct fairness_team FAIRNESS_TEAM[FAIRNESS_TEAMS] = {
    {"jit", 4, 5, 3600, 0.6},   {"libraries", 1, 20, 600, 10}, {"gc", 3, 1800, 3600, 0.5},
    {"startup", 1, 2, 60, 0.3}, {"web", 2, 60, 1800, 2},       {"interop", 1, 2400, 3600, 4},
};

static const char *const POOL_NAMES[FAIRNESS_POOLS] = {"linux-x64", "windows-x64", "linux-arm64",
                                                       "windows-arm64"};
static const int POOL_MACHINES[FAIRNESS_POOLS] = {100, 60, 30, 10};
static const char *const USERS[] = {"first", "second", "third"};
static const double WORKDAY_LOAD = 0.7;

enum happening {
    TASK_ENDS,
    AGENT_ASKS,
    JOB_HAS_PLANNED,
    JOB_MAY_ARRIVE,
    FLOOD_ARRIVES,
    VISITOR_ARRIVES,
};

struct job {
    struct scheduler_job known;
    int team;
    int pool;
    int tasks;
    int tasks_done;
    bool replaced; /* Another like it is submitted when it ends. */
    int64_t grants_before;
    int64_t started_ms;
    double machine_ms;
};

struct pool {
    int busy;
    int waiting;
    int64_t grants;
    int running[FAIRNESS_TEAMS];
    int64_t settled_ms;
    double used_ms[FAIRNESS_TEAMS];
};

struct numbers {
    double *values;
    size_t count;
    size_t capacity;
};

struct lab {
    const struct fairness_trial *trial;
    struct scheduler *scheduler;
    struct random random;
    struct agenda agenda;
    int64_t now_ms;
    char names[MACHINES][12];
    struct pool pools[FAIRNESS_POOLS];
    struct job *jobs; /* A job has one task at a time, which takes the job's number. */
    size_t job_count;
    size_t job_capacity;
    double wanted_ms;
    double worked_ms;
    struct numbers waits;
    struct numbers stretches;
    struct fairness_result result;
};

static void note(struct numbers *numbers, double value)
{
    *MEMORY_APPEND(numbers->values, numbers->count, numbers->capacity) = value;
}

static double take_quantile(struct numbers *numbers, double part)
{
    sample_sort(numbers->values, numbers->count);
    return numbers->count ? numbers->values[(size_t)((double)numbers->count * part)] : NAN;
}

static void plan(struct lab *lab, double delay_ms, enum happening kind, int subject, int64_t detail)
{
    agenda_add(&lab->agenda,
               (struct event){lab->now_ms + (int64_t)delay_ms, (int)kind, subject, {detail}});
}

/* Adds up the time since the pool last changed. */
static struct pool *settle(struct lab *lab, int number)
{
    struct pool *pool = &lab->pools[number];
    double elapsed_ms = (double)(lab->now_ms - pool->settled_ms);
    pool->settled_ms = lab->now_ms;
    for (int team = 0; team < FAIRNESS_TEAMS; team++) {
        pool->used_ms[team] += pool->running[team] * elapsed_ms;
    }
    if (pool->waiting > 0) {
        lab->wanted_ms += POOL_MACHINES[number] * elapsed_ms;
        lab->worked_ms += pool->busy * elapsed_ms;
    }
    return pool;
}

static void queue_task(struct lab *lab, struct job *job)
{
    job->known.done = (double)job->tasks_done / job->tasks;
    scheduler_set_job(lab->scheduler, &job->known);
    struct scheduler_task task = {.id = job->known.id,
                                  .job = job->known.id,
                                  .kind = SCHEDULER_MEASURE,
                                  .pool = POOL_NAMES[job->pool]};
    scheduler_add_task(lab->scheduler, &task, lab->now_ms);
    settle(lab, job->pool)->waiting++;
}

static struct job *submit(struct lab *lab, int team, int pool, bool automatic)
{
    struct job *job = MEMORY_APPEND(lab->jobs, lab->job_count, lab->job_capacity);
    *job = (struct job){
        .known = {.id = (int64_t)lab->job_count,
                  .team = FAIRNESS_TEAM[team].name,
                  .user = automatic ? "alerts" : USERS[random_below(&lab->random, COUNT_OF(USERS))],
                  .automatic = automatic,
                  .submitted_ms = lab->now_ms},
        .team = team,
        .pool = pool,
        .tasks = FEWEST_TASKS + (int)random_below(&lab->random, MOST_TASKS - FEWEST_TASKS + 1),
        .grants_before = lab->pools[pool].grants,
        .started_ms = -1,
    };
    queue_task(lab, job);
    return job;
}

static void start_task(struct lab *lab, const struct scheduler_lease *lease)
{
    struct job *job = &lab->jobs[lease->task - 1];
    const struct fairness_team *team = &FAIRNESS_TEAM[job->team];
    struct pool *pool = settle(lab, job->pool);
    if (job->started_ms < 0) {
        job->started_ms = lab->now_ms;
        lab->result.passed_over += !job->known.automatic && pool->grants > job->grants_before;
    }
    pool->grants++;
    pool->waiting--;
    pool->busy++;
    pool->running[job->team]++;
    double length_ms =
        1000 * team->shortest_seconds *
        pow(team->longest_seconds / team->shortest_seconds, random_unit(&lab->random));
    job->machine_ms += length_ms;
    plan(lab, length_ms, TASK_ENDS, (int)strtol(lease->agent, NULL, 10), lease->task);
}

static void end_task(struct lab *lab, int agent, struct job *job)
{
    struct scheduler_lease lease = {job->known.id, 1, lab->names[agent]};
    lab->result.tasks += scheduler_finish(lab->scheduler, &lease, lab->now_ms);
    scheduler_set_planning(lab->scheduler, job->known.id, true, lab->now_ms);
    struct pool *pool = settle(lab, job->pool);
    pool->busy--;
    pool->running[job->team]--;
    job->tasks_done++;
    plan(lab, random_unit(&lab->random) * LONGEST_RETURN_MS, AGENT_ASKS, agent, 0);
    plan(lab, random_unit(&lab->random) * LONGEST_PLANNING_MS, JOB_HAS_PLANNED, 0, job->known.id);
}

static void go_on(struct lab *lab, struct job *job)
{
    scheduler_set_planning(lab->scheduler, job->known.id, false, lab->now_ms);
    if (job->tasks_done < job->tasks) {
        queue_task(lab, job);
        return;
    }
    scheduler_remove_job(lab->scheduler, job->known.id, lab->now_ms);
    if (!job->known.automatic) {
        note(&lab->stretches, (double)(lab->now_ms - job->known.submitted_ms) / job->machine_ms);
    }
    if (job->replaced) {
        submit(lab, job->team, job->pool, job->known.automatic)->replaced = true;
    }
}

static double total_share(void)
{
    double total = 0;
    for (int team = 0; team < FAIRNESS_TEAMS; team++) {
        total += FAIRNESS_TEAM[team].share;
    }
    return total;
}

static int random_pool(struct lab *lab)
{
    int machine = (int)random_below(&lab->random, MACHINES);
    int pool = 0;
    while ((machine -= POOL_MACHINES[pool]) >= 0) {
        pool++;
    }
    return pool;
}

/* Chances come at twice the team's mean rate; by day 90 % of them are taken, by night 10 %. */
static void maybe_submit(struct lab *lab, int number)
{
    const struct fairness_team *team = &FAIRNESS_TEAM[number];
    bool is_day = lab->now_ms % DAY_MS < DAY_MS / 2;
    if (random_unit(&lab->random) < (is_day ? 0.9 : 0.1)) {
        submit(lab, number, random_pool(lab), !is_day || random_below(&lab->random, 3) > 0);
    }
    double task_ms = 1000 * (team->longest_seconds - team->shortest_seconds) /
                     log(team->longest_seconds / team->shortest_seconds);
    double job_ms = task_ms * (FEWEST_TASKS + MOST_TASKS) / 2;
    double gap_ms = job_ms / (2 * WORKDAY_LOAD * MACHINES * team->share / total_share());
    plan(lab, -log1p(-random_unit(&lab->random)) * gap_ms, JOB_MAY_ARRIVE, number, 0);
}

static void flood(struct lab *lab, int pool, bool replaced)
{
    for (int i = 0; i < FAIRNESS_FLOOD_JOBS; i++) {
        submit(lab, FLOODER, pool, true)->replaced = replaced;
    }
}

/* Visitors take turns and bring one task, so each finds its team idle and under its share. */
static void visit(struct lab *lab, int visits)
{
    int team = (FLOODER + 1 + visits % (FAIRNESS_TEAMS - 1)) % FAIRNESS_TEAMS;
    submit(lab, team, visits % FAIRNESS_POOLS, false)->tasks = 1;
    plan(lab, HOUR_MS / 2.0, VISITOR_ARRIVES, visits + 1, 0);
}

static void happen(struct lab *lab, const struct event *event)
{
    switch ((enum happening)event->kind) {
    case TASK_ENDS:
        end_task(lab, event->subject, &lab->jobs[event->details[0] - 1]);
        break;
    case AGENT_ASKS:
        scheduler_ask(lab->scheduler, lab->names[event->subject], lab->now_ms);
        break;
    case JOB_HAS_PLANNED:
        go_on(lab, &lab->jobs[event->details[0] - 1]);
        break;
    case JOB_MAY_ARRIVE:
        maybe_submit(lab, event->subject);
        break;
    case FLOOD_ARRIVES:
        flood(lab, event->subject % FAIRNESS_POOLS, false);
        plan(lab, 2 * DAY_MS, FLOOD_ARRIVES, event->subject + 1, 0);
        break;
    case VISITOR_ARRIVES:
        visit(lab, event->subject);
        break;
    }
}

static void open_lab(struct lab *lab)
{
    struct scheduler_team teams[FAIRNESS_TEAMS];
    for (int i = 0; i < FAIRNESS_TEAMS; i++) {
        teams[i] = (struct scheduler_team){FAIRNESS_TEAM[i].name, FAIRNESS_TEAM[i].share, 0};
    }
    /* No agent is lost here, so leases are long enough to need no renewing. */
    struct scheduler_settings settings = {DAY_MS, DAY_MS, teams, FAIRNESS_TEAMS,
                                          lab->trial->first_come};
    scheduler_configure(lab->scheduler, &settings, 0);
    int number = 0;
    for (int pool = 0; pool < FAIRNESS_POOLS; pool++) {
        for (int i = 0; i < POOL_MACHINES[pool]; i++, number++) {
            snprintf(lab->names[number], sizeof lab->names[number], "%d", number);
            struct scheduler_agent agent = {
                .name = lab->names[number], .pool = POOL_NAMES[pool], .benches = true};
            scheduler_set_agent(lab->scheduler, &agent, 0);
            plan(lab, 0, AGENT_ASKS, number, 0);
        }
    }
}

static void contend(struct lab *lab, int pool)
{
    for (int team = 0; team < FAIRNESS_TEAMS; team++) {
        for (int i = 0; i < FAIRNESS_TEAM[team].jobs_per_machine * POOL_MACHINES[pool]; i++) {
            submit(lab, team, pool, i % 2)->replaced = true;
        }
    }
}

static void begin_load(struct lab *lab)
{
    switch (lab->trial->load) {
    case FAIRNESS_CONTENTION:
        for (int pool = 0; pool < FAIRNESS_POOLS; pool++) {
            contend(lab, pool);
        }
        break;
    case FAIRNESS_WORKDAYS:
        for (int team = 0; team < FAIRNESS_TEAMS; team++) {
            maybe_submit(lab, team);
        }
        plan(lab, 2 * HOUR_MS, FLOOD_ARRIVES, 0, 0);
        break;
    case FAIRNESS_FLOOD:
        for (int pool = 0; pool < FAIRNESS_POOLS; pool++) {
            flood(lab, pool, true);
        }
        plan(lab, HOUR_MS / 4.0, VISITOR_ARRIVES, 0, 0);
        break;
    }
}

static void sum_up_shares(struct lab *lab)
{
    double pool_ms[FAIRNESS_POOLS] = {0};
    double lab_ms = 0;
    for (int pool = 0; pool < FAIRNESS_POOLS; pool++) {
        pool_ms[pool] = sample_mean(settle(lab, pool)->used_ms, FAIRNESS_TEAMS) * FAIRNESS_TEAMS;
        lab_ms += pool_ms[pool];
    }
    for (int pool = 0; pool < FAIRNESS_POOLS; pool++) {
        for (int team = 0; team < FAIRNESS_TEAMS; team++) {
            double used_ms = lab->pools[pool].used_ms[team];
            double due_ms = pool_ms[pool] * FAIRNESS_TEAM[team].share / total_share();
            lab->result.used[team] += used_ms / lab_ms;
            lab->result.worst_error = fmax(lab->result.worst_error, fabs(used_ms / due_ms - 1));
        }
    }
    lab->result.busy = lab->worked_ms / lab->wanted_ms;
}

static void sum_up_waits(struct lab *lab)
{
    for (const struct job *job = lab->jobs; job < lab->jobs + lab->job_count; job++) {
        if (job->known.automatic) {
            continue;
        }
        bool started = job->started_ms >= 0;
        int64_t until_ms = started ? job->started_ms : lab->now_ms;
        note(&lab->waits, (double)(until_ms - job->known.submitted_ms) / 1000);
        lab->result.jobs++;
        lab->result.passed_over += !started && lab->pools[job->pool].grants > job->grants_before;
    }
    lab->result.median_wait_seconds = take_quantile(&lab->waits, 0.5);
    lab->result.slow_wait_seconds = take_quantile(&lab->waits, 0.95);
    lab->result.median_stretch = take_quantile(&lab->stretches, 0.5);
}

struct fairness_result fairness_run(const struct fairness_trial *trial)
{
    struct lab lab = {.trial = trial, .scheduler = scheduler_new(), .random = {trial->seed}};
    open_lab(&lab);
    begin_load(&lab);
    int64_t end_ms = (int64_t)trial->hours * HOUR_MS;
    while (lab.now_ms < end_ms) {
        int64_t wake_ms = scheduler_wake_ms(lab.scheduler);
        struct event event = {.at_ms = wake_ms < end_ms ? wake_ms : end_ms};
        bool happens = agenda_next(&lab.agenda, event.at_ms, &event);
        lab.now_ms = event.at_ms;
        if (happens) {
            happen(&lab, &event);
        }
        struct scheduler_lease lease;
        if (scheduler_expire(lab.scheduler, lab.now_ms, &lease)) {
            abort();
        }
        while (scheduler_next(lab.scheduler, lab.now_ms, &lease)) {
            start_task(&lab, &lease);
        }
    }
    sum_up_shares(&lab);
    sum_up_waits(&lab);
    scheduler_free(lab.scheduler);
    agenda_clear(&lab.agenda);
    free(lab.jobs);
    free(lab.waits.values);
    free(lab.stretches.values);
    return lab.result;
}
