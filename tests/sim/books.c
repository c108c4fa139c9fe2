#include "tests/sim/books.h"

#include <math.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/scheduler/advice.h"

enum {
    /* An agent may be kept for a few thinking jobs in a row. */
    LONGEST_NEEDLESS_IDLE_MS = 3000
};

static const int64_t ENDLESS_HALF_LIFE_MS = INT64_C(1) << 52;
static const char *const NAMES[BOOKS_AGENTS] = {"0", "1", "2", "3", "4", "5"};
static const char *const POOLS[] = {"one", "two"};
static const char *const HOSTS[] = {NULL, "left", "right"};
static const char *const PLATFORMS[] = {"linux-x64", "windows-x64"};
static const char *const SHARE_KEYS[] = {NULL, NULL, "a", "b", "c", "d"};

#define ANY(random, choices) ((choices)[random_below((random), COUNT_OF(choices))])

void books_require(struct books *books, bool holds, const char *invariant)
{
    if (!holds && !books->broken) {
        books->broken = invariant;
    }
}

/* Modelled on one of the agents, so that some agent can run it. */
static struct scheduler_task invent_task(const struct books *books, int at, struct random *random)
{
    const struct scheduler_agent *able = &ANY(random, books->agents).known;
    bool builds = able->builds && (!able->benches || random_below(random, 2));
    return (struct scheduler_task){
        .id = at + 1,
        .job = at / BOOKS_TASKS_PER_JOB + 1,
        .kind = builds ? SCHEDULER_BUILD : SCHEDULER_MEASURE,
        .pool = able->pool,
        .platform = random_below(random, 2) ? able->platform : NULL,
        .prefer = random_below(random, 4) ? NULL : ANY(random, NAMES),
        .builds = &ANY(random, NAMES),
        .build_count = 1,
        .share_key = builds ? ANY(random, SHARE_KEYS) : NULL,
    };
}

void books_init(struct books *books, struct random *random)
{
    *books = (struct books){.now_ms = 1};
    for (int i = 0; i < BOOKS_TEAMS; i++) {
        books->teams[i] = (struct scheduler_team){NAMES[i], 1 + i, (int)random_below(random, 3)};
    }
    for (int i = 0; i < BOOKS_AGENTS; i++) {
        uint64_t role = random_below(random, 4);
        struct scheduler_agent *agent = &books->agents[i].known;
        *agent = (struct scheduler_agent){NAMES[i], .builds = role != 0, .benches = role != 1};
        agent->pool = ANY(random, POOLS);
        agent->host = ANY(random, HOSTS);
        agent->platform = ANY(random, PLATFORMS);
        agent->shares_host = random_below(random, 5) == 0;
    }
    for (int i = 0; i < BOOKS_JOBS; i++) {
        struct scheduler_job *job = &books->jobs[i];
        *job = (struct scheduler_job){.id = i + 1, .team = ANY(random, books->teams).name};
        job->user = ANY(random, NAMES);
        job->automatic = random_below(random, 2);
        job->raised = random_below(random, 8) == 0;
        job->submitted_ms = -(int64_t)random_below(random, UINT64_C(3600) * 1000);
    }
    for (int i = 0; i < BOOKS_TASKS; i++) {
        books->tasks[i] = (struct booked_task){invent_task(books, i, random), .holder = -1};
    }
}

void books_clear(struct books *books)
{
    scheduler_free(books->scheduler);
    doc_free(books->usage);
}

static struct scheduler_lease lease_of(const struct booked_task *task)
{
    return (struct scheduler_lease){task->known.id, task->known.attempt, NAMES[task->holder]};
}

static void bill(struct books *books, const struct booked_task *task)
{
    books->billed_seconds += (double)(books->now_ms - task->granted_ms) / 1000;
}

static void release(struct books *books, struct booked_task *task)
{
    if (task->holder >= 0) {
        bill(books, task);
    }
    task->holder = -1;
}

static void begin_lease(struct books *books, struct booked_task *task)
{
    task->granted_ms = books->now_ms;
    task->expires_ms = books->now_ms + BOOKS_LEASE_MS;
}

static const struct booked_task *tasks_end(const struct books *books)
{
    return books->tasks + BOOKS_TASKS;
}

void books_start(struct books *books)
{
    struct scheduler *scheduler = books->scheduler = scheduler_new();
    struct scheduler_settings settings = {ENDLESS_HALF_LIFE_MS, BOOKS_LEASE_MS, books->teams,
                                          BOOKS_TEAMS, false};
    scheduler_configure(scheduler, &settings, books->now_ms);
    scheduler_restore_usage(scheduler, books->usage, 0, books->now_ms);
    for (int i = 0; i < BOOKS_AGENTS; i++) {
        scheduler_set_agent(scheduler, &books->agents[i].known, books->now_ms);
        books->agents[i].asking = false;
        books->agents[i].needless_idle_ms = 0;
    }
    for (struct booked_task *task = books->tasks; task < tasks_end(books); task++) {
        if (task->state == BOOKED_OPEN) {
            scheduler_set_job(scheduler, &books->jobs[task->known.job - 1]);
            scheduler_add_task(scheduler, &task->known, books->now_ms);
        }
        if (task->holder >= 0) {
            struct scheduler_lease lease = lease_of(task);
            books_require(books, scheduler_restore_lease(scheduler, &lease, books->now_ms),
                          "a lease survives a restart");
            begin_lease(books, task);
        }
    }
}

void books_stop(struct books *books)
{
    doc_free(advice_queue(books->scheduler, books->now_ms));
    doc_free(books->usage);
    books->usage = scheduler_export_usage(books->scheduler, books->now_ms);
    double seconds = 0;
    DOC_EACH (row, books->usage) {
        seconds += doc_number(row, "seconds", 0);
    }
    for (struct booked_task *task = books->tasks; task < tasks_end(books); task++) {
        if (task->holder >= 0) {
            bill(books, task);
        }
    }
    books_require(books, fabs(seconds - books->billed_seconds) < 0.05,
                  "every leased second is billed once");
    scheduler_free(books->scheduler);
    books->scheduler = NULL;
}

void books_wish(struct books *books, int task)
{
    struct booked_task *wished = &books->tasks[task];
    struct scheduler_job *job = &books->jobs[wished->known.job - 1];
    if (wished->state == BOOKED_UNWISHED) {
        wished->state = BOOKED_OPEN;
        job->done += 1.0 / BOOKS_TASKS_PER_JOB;
        scheduler_set_job(books->scheduler, job);
        scheduler_add_task(books->scheduler, &wished->known, books->now_ms);
        scheduler_set_thinking(books->scheduler, job->id, false, books->now_ms);
    }
}

void books_cancel(struct books *books, int job)
{
    scheduler_remove_job(books->scheduler, job + 1, books->now_ms);
    for (struct booked_task *task = books->tasks; task < tasks_end(books); task++) {
        if (task->known.job == job + 1 && task->state != BOOKED_COUNTED) {
            release(books, task);
            task->state = BOOKED_DROPPED;
        }
    }
}

void books_set_state(struct books *books, int agent, enum scheduler_state state)
{
    books->agents[agent].known.state = state;
    scheduler_set_agent(books->scheduler, &books->agents[agent].known, books->now_ms);
}

void books_ask(struct books *books, int agent)
{
    int64_t held = 0;
    for (struct booked_task *task = books->tasks; task < tasks_end(books); task++) {
        if (task->holder == agent) {
            held = task->known.id;
            release(books, task);
        }
    }
    books_require(books, scheduler_ask(books->scheduler, NAMES[agent], books->now_ms) == held,
                  "asking gives up the agent's own lease, and no other");
    books->agents[agent].asking = true;
}

bool books_renew(struct books *books, int agent, int64_t task, int64_t attempt)
{
    struct booked_task *booked = &books->tasks[task - 1];
    struct scheduler_lease lease = {task, attempt, NAMES[agent]};
    bool holds = booked->holder == agent && booked->known.attempt == attempt;
    books_require(books, scheduler_renew(books->scheduler, &lease, books->now_ms) == holds,
                  "only the holder of the latest attempt renews");
    if (holds) {
        booked->expires_ms = books->now_ms + BOOKS_LEASE_MS;
    }
    return holds;
}

static bool are_twins(const struct booked_task *left, const struct booked_task *right)
{
    return left->known.share_key && text_equal(left->known.share_key, right->known.share_key);
}

static void count_result(struct books *books, struct booked_task *counted)
{
    counted->state = BOOKED_COUNTED;
    scheduler_set_thinking(books->scheduler, counted->known.job, true, books->now_ms);
    for (struct booked_task *task = books->tasks; task < tasks_end(books); task++) {
        if (task->state == BOOKED_OPEN && are_twins(task, counted)) {
            task->state = BOOKED_DROPPED;
            scheduler_remove_task(books->scheduler, task->known.id, books->now_ms);
        }
    }
}

bool books_report(struct books *books, int agent, int64_t task, int64_t attempt, bool fault)
{
    struct booked_task *booked = &books->tasks[task - 1];
    struct scheduler_lease lease = {task, attempt, NAMES[agent]};
    bool holds = booked->holder == agent && booked->known.attempt == attempt;
    bool accepted = fault ? scheduler_give_back(books->scheduler, &lease, true, books->now_ms)
                          : scheduler_finish(books->scheduler, &lease, books->now_ms);
    books_require(books, accepted == holds, "a result counts once, and only from its holder");
    if (holds) {
        release(books, booked);
        booked->has_failed |= fault;
    }
    if (holds && !fault) {
        count_result(books, booked);
    }
    return booked->state == BOOKED_COUNTED && booked->known.attempt == attempt;
}

bool books_expire(struct books *books)
{
    struct scheduler_lease lease;
    if (scheduler_expire(books->scheduler, books->now_ms, &lease)) {
        struct booked_task *task = &books->tasks[lease.task - 1];
        books_require(books, task->holder >= 0 && task->expires_ms <= books->now_ms,
                      "no lease ends early");
        release(books, task);
        task->has_failed = true;
        return true;
    }
    for (struct booked_task *task = books->tasks; task < tasks_end(books); task++) {
        books_require(books, task->holder < 0 || task->expires_ms > books->now_ms,
                      "no lease outlives its time");
    }
    return false;
}

static bool disturbs(const struct booked_task *task, const struct scheduler_agent *agent)
{
    return task->known.kind == SCHEDULER_MEASURE && !agent->shares_host;
}

/* The rule that a grant of the task to the agent would break, or NULL. */
static const char *objection(struct books *books, const struct booked_task *task, int number)
{
    const struct scheduler_agent *agent = &books->agents[number].known;
    if (task->state != BOOKED_OPEN || task->holder >= 0) {
        return "a task has one lease at a time, and none after its result";
    }
    if (!books->agents[number].asking || agent->state != SCHEDULER_READY) {
        return "only a ready agent that asks gets a task";
    }
    if (task->known.pool != agent->pool ||
        (task->known.platform && task->known.platform != agent->platform) ||
        !(task->known.kind == SCHEDULER_BUILD ? agent->builds : agent->benches)) {
        return "the agent suits the task";
    }
    const char *team = books->jobs[task->known.job - 1].team;
    int room = books->teams[team[0] - '0'].machines;
    for (struct booked_task *other = books->tasks; other < tasks_end(books); other++) {
        if (other->holder < 0) {
            continue;
        }
        const struct scheduler_agent *holder = &books->agents[other->holder].known;
        if (agent->host && agent->host == holder->host &&
            (disturbs(task, agent) || disturbs(other, holder))) {
            return "a measurement has its host to itself";
        }
        if (are_twins(task, other)) {
            return "a shared build runs once at a time";
        }
        if (books->jobs[other->known.job - 1].team == team && --room == 0) {
            return "a team keeps to its limit";
        }
    }
    return NULL;
}

/* Agents on a shared host may rightly idle while it is cleared, and any may for a task that
 * failed on it. */
static void check_nobody_idles(struct books *books)
{
    for (int i = 0; i < BOOKS_AGENTS; i++) {
        struct booked_agent *agent = &books->agents[i];
        bool could_work = false;
        for (int j = 0; j < BOOKS_TASKS && agent->asking && !agent->known.host; j++) {
            could_work |= !books->tasks[j].has_failed && !objection(books, &books->tasks[j], i);
        }
        if (!could_work || agent->needless_idle_ms == 0) {
            agent->needless_idle_ms = could_work ? books->now_ms : 0;
        } else {
            books_require(books,
                          books->now_ms - agent->needless_idle_ms <= LONGEST_NEEDLESS_IDLE_MS,
                          "no machine idles while work that it could do waits");
        }
    }
}

const struct booked_task *books_grant(struct books *books)
{
    struct scheduler_lease lease;
    if (!scheduler_next(books->scheduler, books->now_ms, &lease)) {
        check_nobody_idles(books);
        books_require(books, scheduler_wake_ms(books->scheduler) > books->now_ms,
                      "the scheduler never asks to be woken at once");
        return NULL;
    }
    struct booked_task *task = &books->tasks[lease.task - 1];
    int agent = lease.agent[0] - '0';
    const char *rule = objection(books, task, agent);
    books_require(books, !rule, rule);
    books_require(books, lease.attempt > task->known.attempt, "no attempt's number is used twice");
    task->known.attempt = lease.attempt;
    task->holder = agent;
    books->agents[agent].asking = false;
    begin_lease(books, task);
    return task;
}
