#include "tests/sim/chaos.h"

#include <inttypes.h>

#include "tests/sim/agenda.h"
#include "tests/sim/books.h"

enum {
    STORM_MS = 5 * 60 * 1000, /* Then the faults stop, and all work must get done */
    DEADLINE_MS = 60 * 60 * 1000,
    REPEAT_MS = BOOKS_LEASE_MS / 4,
    LONGEST_TASK_MS = 2 * BOOKS_LEASE_MS,
    LONGEST_DELAY_MS = 3 * BOOKS_LEASE_MS,
    USUAL_DELAY_MS = 50,
    MOST_MISHAPS = 12, /* Of each kind. */
};

/* Messages carry a request's number, a task and an attempt. */
enum happening {
    ASKS_NEXT,
    ASKS_RENEW,
    REPORTS_DONE,
    REPORTS_FAULT,
    ANSWER_TASK,
    ANSWER_OK,
    ANSWER_STALE,
    AGENT_REPEATS,
    WORK_ENDS,
    AGENT_CRASHES,
    COORDINATOR_STOPS,
    COORDINATOR_STARTS,
    TASK_IS_WISHED,
    JOB_IS_CANCELLED,
    AGENT_IS_DRAINED,
    AGENT_IS_GIVEN_BACK,
};

struct agent {
    enum happening request; /* What it sends until it is answered. */
    int64_t number;
    int64_t task;
    int64_t attempt;
    int64_t number_heard; /* By the coordinator, of its last `next`. */
};

struct world {
    struct books books;
    struct random random;
    struct agenda agenda;
    struct agent agents[BOOKS_AGENTS];
    double trouble; /* The chance of each kind of harm to a message. */
    struct chaos_tally *tally;
};

static int64_t up_to(struct world *world, int64_t limit)
{
    return (int64_t)random_below(&world->random, (uint64_t)limit);
}

static bool is_unlucky(struct world *world)
{
    return world->books.now_ms < STORM_MS && random_unit(&world->random) < world->trouble;
}

static void plan(struct world *world, int64_t delay_ms, struct event event)
{
    event.at_ms = world->books.now_ms + delay_ms;
    agenda_add(&world->agenda, event);
}

static void transmit(struct world *world, struct event message)
{
    if (is_unlucky(world)) {
        world->tally->lost++;
        return;
    }
    plan(world, up_to(world, is_unlucky(world) ? LONGEST_DELAY_MS : USUAL_DELAY_MS), message);
    if (is_unlucky(world)) {
        world->tally->repeated++;
        plan(world, up_to(world, LONGEST_DELAY_MS), message);
    }
}

static struct event about(const struct world *world, int at, enum happening kind)
{
    const struct agent *agent = &world->agents[at];
    return (struct event){0, (int)kind, at, {agent->number, agent->task, agent->attempt}};
}

static void send_request(struct world *world, int at)
{
    transmit(world, about(world, at, world->agents[at].request));
    plan(world, REPEAT_MS, about(world, at, AGENT_REPEATS));
}

static void begin_request(struct world *world, int at, enum happening request)
{
    world->agents[at].request = request;
    world->agents[at].number++;
    send_request(world, at);
}

static void happen_to_agent(struct world *world, const struct event *event)
{
    int at = event->subject;
    struct agent *agent = &world->agents[at];
    if (event->details[0] != agent->number) {
        return;
    }
    if (event->kind == AGENT_REPEATS) {
        send_request(world, at);
    } else if (event->kind == ANSWER_TASK) {
        agent->task = event->details[1];
        agent->attempt = event->details[2];
        begin_request(world, at, ASKS_RENEW);
        plan(world, up_to(world, LONGEST_TASK_MS), about(world, at, WORK_ENDS));
    } else if (event->kind == WORK_ENDS) {
        begin_request(world, at, is_unlucky(world) ? REPORTS_FAULT : REPORTS_DONE);
    } else if (event->kind == ANSWER_STALE || agent->request != ASKS_RENEW) {
        begin_request(world, at, ASKS_NEXT);
    }
}

static void answer(struct world *world, struct event request)
{
    struct books *books = &world->books;
    int64_t task = request.details[1];
    int64_t attempt = request.details[2];
    bool ok = false;
    if (request.kind == ASKS_RENEW) {
        ok = books_renew(books, request.subject, task, attempt);
    } else {
        ok = books_report(books, request.subject, task, attempt, request.kind == REPORTS_FAULT);
        world->tally->stale_results += !ok && request.kind == REPORTS_DONE;
    }
    request.kind = ok ? ANSWER_OK : ANSWER_STALE;
    transmit(world, request);
}

static void happen_to_coordinator(struct world *world, const struct event *event)
{
    struct books *books = &world->books;
    switch (event->kind) {
    case ASKS_NEXT:
        world->agents[event->subject].number_heard = event->details[0];
        books_ask(books, event->subject);
        break;
    case COORDINATOR_STOPS:
        world->tally->restarts++;
        books_stop(books);
        plan(world, up_to(world, LONGEST_DELAY_MS), (struct event){.kind = COORDINATOR_STARTS});
        break;
    case TASK_IS_WISHED:
        books_wish(books, event->subject);
        break;
    case JOB_IS_CANCELLED:
        books_cancel(books, event->subject);
        break;
    case AGENT_IS_DRAINED:
        books_set_state(books, event->subject, SCHEDULER_DRAINED);
        plan(world, up_to(world, LONGEST_DELAY_MS),
             about(world, event->subject, AGENT_IS_GIVEN_BACK));
        break;
    case AGENT_IS_GIVEN_BACK:
        books_set_state(books, event->subject, SCHEDULER_READY);
        break;
    default:
        answer(world, *event);
    }
}

static void happen(struct world *world, const struct event *event)
{
    if (event->kind == AGENT_CRASHES) {
        world->tally->crashes++;
        world->agents[event->subject].number++;
        world->agents[event->subject].request = ASKS_NEXT;
        plan(world, up_to(world, LONGEST_DELAY_MS), about(world, event->subject, AGENT_REPEATS));
    } else if (event->kind >= ANSWER_TASK && event->kind <= WORK_ENDS) {
        happen_to_agent(world, event);
    } else if (event->kind == COORDINATOR_STARTS) {
        books_start(&world->books);
    } else if (world->books.scheduler) {
        happen_to_coordinator(world, event);
    } else if (event->kind >= TASK_IS_WISHED) {
        plan(world, REPEAT_MS, *event);
    }
}

static void hand_out(struct world *world)
{
    while (!world->books.broken && books_expire(&world->books)) {
        world->tally->expiries++;
    }
    const struct booked_task *task = NULL;
    while (!world->books.broken && (task = books_grant(&world->books))) {
        int64_t number = world->agents[task->holder].number_heard;
        transmit(world,
                 (struct event){
                     0, ANSWER_TASK, task->holder, {number, task->known.id, task->known.attempt}});
    }
}

static void scatter(struct world *world, enum happening kind, int most, int subjects)
{
    for (int64_t left = up_to(world, most + 1); left > 0; left--) {
        struct event event = {.kind = (int)kind, .subject = (int)up_to(world, subjects)};
        plan(world, up_to(world, STORM_MS), event);
    }
}

static void set_scene(struct world *world)
{
    static const double most_trouble = 0.3;
    books_init(&world->books, &world->random);
    books_start(&world->books);
    world->trouble = random_unit(&world->random) * most_trouble;
    for (int i = 0; i < BOOKS_AGENTS; i++) {
        begin_request(world, i, ASKS_NEXT);
    }
    for (int i = 0; i < BOOKS_TASKS; i++) {
        plan(world, up_to(world, STORM_MS / 2), (struct event){0, TASK_IS_WISHED, i, {0}});
    }
    scatter(world, AGENT_CRASHES, MOST_MISHAPS, BOOKS_AGENTS);
    scatter(world, COORDINATOR_STOPS, MOST_MISHAPS, 1);
    scatter(world, AGENT_IS_DRAINED, MOST_MISHAPS, BOOKS_AGENTS);
    scatter(world, JOB_IS_CANCELLED, 2, BOOKS_JOBS);
}

static int count_tasks(const struct books *books, enum booked_state state)
{
    int count = 0;
    for (int i = 0; i < BOOKS_TASKS; i++) {
        count += books->tasks[i].state == state;
    }
    return count;
}

static bool is_over(const struct books *books)
{
    return books->now_ms > STORM_MS && books->scheduler &&
           count_tasks(books, BOOKED_UNWISHED) + count_tasks(books, BOOKED_OPEN) == 0;
}

bool chaos_run(uint64_t seed, struct chaos_tally *tally, struct error *error)
{
    struct world world = {.random = {seed}, .tally = tally};
    struct books *books = &world.books;
    set_scene(&world);
    while (!books->broken && !is_over(books)) {
        struct event event = {books->scheduler ? scheduler_wake_ms(books->scheduler) : INT64_MAX,
                              .kind = 0};
        bool happens = agenda_next(&world.agenda, event.at_ms, &event);
        books->now_ms = event.at_ms;
        if (happens) {
            happen(&world, &event);
        }
        if (books->scheduler) {
            hand_out(&world);
        }
        books_require(books, books->now_ms < DEADLINE_MS, "every task ends once the faults do");
    }
    if (!books->broken) {
        books_stop(books);
    }
    tally->results += count_tasks(books, BOOKED_COUNTED);
    books_clear(books);
    agenda_clear(&world.agenda);
    return !books->broken ||
           error_set(error, ERROR_FAILED, "seed %" PRIu64 ", at %" PRId64 " ms, broke: %s", seed,
                     books->now_ms, books->broken);
}
