#include "tests/sim/chaos.h"

#include <inttypes.h>
#include <string.h>
#include <utime.h>

#include "common/blobs.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/text.h"
#include "common/wire.h"
#include "coordinator/config/settings/settings.h"
#include "coordinator/server/rpc/service.h"
#include "coordinator/store/sql.h"
#include "tests/sim/agenda.h"
#include "tests/sim/invariants.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"

enum {
    AGENTS = INVARIANTS_AGENTS,
    JOBS = 5,
    MOST_MISHAPS = 6, /* Of each kind. */
    MOST_PARTIES = AGENTS + JOBS + 5 * MOST_MISHAPS,
    COMMITS = 12,
    BROKEN_COMMIT = 3,
    CULPRIT = 8,

    STORM_MS = 5 * 60 * 1000, /* Then the faults stop, and all work must get done. */
    DEADLINE_MS = 3 * 60 * 60 * 1000,
    REPEAT_MS = INVARIANTS_LEASE_MS / 4,
    LONGEST_TASK_MS = 2 * INVARIANTS_LEASE_MS,
    LONGEST_DELAY_MS = 3 * INVARIANTS_LEASE_MS,
    USUAL_DELAY_MS = 50,
};

static const int64_t START_MS = INT64_C(1700000000000);
static const double MOST_TROUBLE = 0.3;

static const struct member MEMBERS[AGENTS] = {
    {MEMBER_AGENT, "a0", .pool = "one", .builds = true, .benches = true},
    {MEMBER_AGENT, "a1", .pool = "one", .builds = true, .benches = true},
    {MEMBER_AGENT, "a2", .pool = "one", .builds = true},
    {MEMBER_AGENT, "a3", .pool = "one", .benches = true},
    {MEMBER_AGENT, "a4", .pool = "two", .builds = true, .benches = true},
    {MEMBER_AGENT, "a5", .pool = "two", .builds = true, .benches = true},
};

/* An event's subject is a party, a message or a piece of work. */
enum happening {
    PARTY_SENDS,
    REQUEST_ARRIVES,
    ANSWER_ARRIVES,
    TASK_ENDS,
    AGENT_CRASHES,
    WORK_ENDS,
    COORDINATOR_STOPS,
    COORDINATOR_CRASHES,
    COORDINATOR_STARTS,
    ADMIN_TIDIES,
};

/* An agent, or a user with one request. Either repeats its request until that is answered. */
struct party {
    struct member member;
    int64_t number; /* Of the request. Answers and timers of earlier ones are ignored. */
    const char *type;
    struct doc *body;

    int sessions;
    struct doc *task;
    const char *verdict; /* The status that a submitted job must end with. */
    int64_t job;
};

struct packet {
    struct world *world;
    int party;
    int64_t number;
    const char *type;
    struct doc *body;
    bool held; /* On arrival, it named its sender's lease. */
    struct doc *answer;
    enum error_kind error;
};

struct world {
    struct random random;
    struct agenda agenda;
    double trouble; /* The chance of each kind of harm to a message or a task. */
    struct chaos_tally *tally;
    struct invariants invariants;

    struct party parties[MOST_PARTIES];
    int party_count;
    struct packet **messages;
    size_t message_count, message_capacity;

    struct doc *settings;
    struct engine *engine; /* NULL while the coordinator is down. */
    struct service *service;
    bool doomed; /* It will crash after its next request or piece of work, before it commits. */
    struct work *work;
    size_t work_count, work_capacity;
};

/* The repository, the keys and the one artifact are the same for every seed. */
static struct {
    const char *folder;
    struct repository *repository;
    struct hash artifact;
} lab;

static bool make_lab(struct error *error)
{
    lab.folder = scratch_path("lab");
    lab.repository = repository_with_step("repo", COMMITS, CULPRIT);
    scratch_write("lab/projects/demo.yaml",
                  scratch_keep(text_format("{repo: '%s', build: make, bench: run, format: lines}",
                                           repository_path(lab.repository))));
    bool ok = log_to_file(scratch_path("lab.log"), error) && members_init(lab.folder, error) &&
              blobs_adopt(scratch_path("lab/blobs"), scratch_write("lab/blobs/draft", "program"),
                          NULL, &lab.artifact, error);
    for (int i = 0; ok && i < AGENTS; i++) {
        struct key_file key;
        ok = members_enroll(lab.folder, &MEMBERS[i], "tcp://127.0.0.1:1", &key, error);
    }
    /* Keys that changed a moment ago are read again and again, by the real clock. */
    utime(scratch_path("lab/keys"), &(struct utimbuf){1, 1});
    return ok;
}

/* The network */

static int64_t up_to(struct world *world, int64_t limit)
{
    return (int64_t)random_below(&world->random, (uint64_t)limit);
}

static bool is_unlucky(struct world *world)
{
    return world->invariants.now_ms < START_MS + STORM_MS &&
           random_unit(&world->random) < world->trouble;
}

static int64_t some_delay_ms(struct world *world)
{
    return up_to(world, is_unlucky(world) ? LONGEST_DELAY_MS : USUAL_DELAY_MS);
}

static void schedule(struct world *world, int64_t delay_ms, enum happening kind, int subject)
{
    bool of_party = kind == PARTY_SENDS || kind == TASK_ENDS;
    agenda_add(&world->agenda, (struct event){world->invariants.now_ms + delay_ms,
                                              (int)kind,
                                              subject,
                                              {of_party ? world->parties[subject].number : 0}});
}

/* Each copy that arrives is a message of its own. */
static void transmit(struct world *world, enum happening arrival, struct packet message)
{
    int copies = is_unlucky(world) ? 0 : is_unlucky(world) ? 2 : 1;
    world->tally->lost += copies == 0;
    world->tally->repeated += copies == 2;
    for (int i = 0; i < copies; i++) {
        struct packet *copy = memory_new(sizeof *copy);
        *copy = message;
        copy->body = doc_share(message.body);
        copy->answer = doc_copy(message.answer);
        schedule(world, i ? up_to(world, LONGEST_DELAY_MS) : some_delay_ms(world), arrival,
                 (int)world->message_count);
        *MEMORY_APPEND(world->messages, world->message_count, world->message_capacity) = copy;
    }
}

/* Agents and users */

static void send_request(struct world *world, int at)
{
    const struct party *party = &world->parties[at];
    transmit(world, REQUEST_ARRIVES,
             (struct packet){world, at, party->number, party->type, .body = party->body});
    schedule(world, REPEAT_MS + (text_equal(party->type, "next") ? WIRE_HOLD_MS : 0), PARTY_SENDS,
             at);
}

/* Takes the body. */
static void begin_request(struct world *world, int at, int64_t delay_ms, const char *type,
                          struct doc *body)
{
    struct party *party = &world->parties[at];
    doc_free(party->body);
    party->number++;
    party->type = type;
    party->body = body;
    schedule(world, delay_ms, PARTY_SENDS, at);
}

static void ask_for_task(struct world *world, int at, int64_t delay_ms)
{
    struct doc *body = doc_new_map();
    doc_set_format(body, "session", "%d", world->parties[at].sessions);
    struct doc *traits = doc_set_map(body, "traits");
    doc_set_text(traits, "os", "linux");
    doc_set_text(traits, "arch", "x64");
    doc_set_text(traits, "toolchain", "cc");
    doc_set_text(traits, "host", world->invariants.agents[at].host);
    begin_request(world, at, delay_ms, "next", body);
}

static struct doc *lease_of(const struct doc *task)
{
    struct doc *lease = doc_new_map();
    doc_update_only(lease, task, (const char *const[]){"task", "attempt", NULL});
    return lease;
}

static int commit_number(const struct doc *build)
{
    int number = COMMITS;
    while (number > 1 && !doc_text_is(build, "commit", repository_id(lab.repository, number))) {
        number--;
    }
    return number;
}

/* Every result of a measurement comes with this data, and each launch points at one of its lines.
 */
#define FAST_LINE "work: 100 ns\n"
#define OUTPUTS FAST_LINE "work: 150 ns\n"

static struct doc *result_of(struct world *world, const struct doc *task)
{
    struct doc *result = lease_of(task);
    doc_set_number(result, "seconds", 1);
    if (is_unlucky(world)) {
        doc_set_text(result, "outcome", "fault");
        doc_set_text(result, "reason", "the disk is full");
    } else if (doc_text_is(task, "kind", "build")) {
        const char *commit = doc_text(task, "commit");
        doc_set_text(result, "outcome", commit_number(task) == BROKEN_COMMIT ? "broken" : "built");
        doc_set_text(result, "artifact", lab.artifact.hex);
        doc_set_text(result, "content", hash_bytes(commit, strlen(commit)).hex);
    } else {
        doc_set_text(result, "outcome", "measured");
        struct doc *launches = doc_set_list(result, "launches");
        DOC_EACH (position, doc_get(task, "order")) {
            const struct doc *build = doc_at(doc_get(task, "builds"), doc_as_integer(position, 0));
            struct doc *launch = doc_add_map(launches);
            doc_set(launch, "build", position);
            doc_set_text(launch, "status", "ok");
            doc_set_number(launch, "seconds", 0.1);
            struct doc *output = doc_add_map(doc_set_list(launch, "outputs"));
            doc_set_integer(output, "offset",
                            commit_number(build) < CULPRIT ? 0 : strlen(FAST_LINE));
            doc_set_integer(output, "size", strlen(FAST_LINE));
        }
    }
    return result;
}

static void restart_agent(struct world *world, int at)
{
    world->tally->crashes++;
    world->parties[at].sessions++;
    ask_for_task(world, at, up_to(world, LONGEST_DELAY_MS));
}

static void receive(struct world *world, const struct packet *message)
{
    int at = message->party;
    struct party *party = &world->parties[at];
    if (message->number != party->number || message->error == ERROR_UNREACHABLE) {
        return;
    }
    if (at >= AGENTS) {
        party->number++;
        party->job = doc_integer(message->answer, "job", 0);
    } else if (message->error == ERROR_REFUSED) {
        restart_agent(world, at);
    } else if (doc_get(message->answer, "task")) {
        doc_free(party->task);
        party->task = doc_share(doc_get(message->answer, "task"));
        begin_request(world, at, REPEAT_MS, "renew", lease_of(party->task));
        schedule(world, up_to(world, LONGEST_TASK_MS), TASK_ENDS, at);
    } else if (message->error || !text_equal(message->type, "renew")) {
        ask_for_task(world, at, 0);
    }
}

/* The coordinator */

static int64_t virtual_now_ms(void *context)
{
    return ((struct world *)context)->invariants.now_ms;
}

static void add_work(void *context, struct work work)
{
    struct world *world = context;
    schedule(world, some_delay_ms(world), WORK_ENDS, (int)world->work_count);
    *MEMORY_APPEND(world->work, world->work_count, world->work_capacity) = work;
}

static void end_work(struct world *world, size_t at, bool live)
{
    struct work work = world->work[at];
    world->work[at].done = NULL;
    if (work.done && live) {
        work.run(work.context);
    }
    if (work.done) {
        work.done(work.context, live);
    }
}

static bool deliver(void *context, const struct reply *reply)
{
    struct packet answer = *(struct packet *)context;
    struct world *world = answer.world;
    answer.answer = (struct doc *)reply->body;
    answer.error = reply->error ? reply->error->kind : ERROR_NONE;
    if (answer.party < AGENTS) {
        invariants_note_answer(&world->invariants, answer.party, answer.type, answer.body,
                               answer.held, reply->body, answer.error);
        world->tally->stale_results +=
            answer.error == ERROR_STALE && text_equal(answer.type, "done");
    }
    transmit(world, ANSWER_ARRIVES, answer);
    return true;
}

static void serve(struct world *world, struct packet *message)
{
    struct buffer data = {0};
    buffer_add_text(&data, doc_get(message->body, "launches") ? OUTPUTS : "");
    message->held =
        message->party < AGENTS &&
        invariants_note_request(&world->invariants, message->party, message->type, message->body);
    service_call(world->service, &world->parties[message->party].member, message->type,
                 message->body, &data, (struct reply_sink){deliver, message});
}

static void start_coordinator(struct world *world)
{
    struct engine_driver driver = {
        .now_ms = virtual_now_ms, .add_work = add_work, .context = world};
    struct error error;
    world->engine = engine_new_driven(driver, lab.folder, world->settings, &error);
    invariants_require(&world->invariants, world->engine, "the coordinator starts");
    if (world->engine) {
        world->service = service_new(world->engine);
        invariants_note_start(&world->invariants, lab.folder);
        engine_settle(world->engine);
        /* The process crashes here, never the machine, so waiting for the disk only costs time. */
        sql_execute(world->engine->store, "PRAGMA synchronous = OFF");
    }
}

static void stop_coordinator(struct world *world)
{
    engine_stop(world->engine);
    for (size_t at = 0; at < world->work_count; at++) {
        end_work(world, at, false);
    }
    service_hang_up(world->service);
    service_free(world->service);
    engine_free(world->engine);
    world->engine = NULL;
    world->doomed = false;
}

static void restart_coordinator(struct world *world)
{
    world->tally->restarts++;
    stop_coordinator(world);
    schedule(world, up_to(world, LONGEST_DELAY_MS), COORDINATOR_STARTS, 0);
}

static bool drop_answer(void *context, const struct reply *reply)
{
    (void)context;
    (void)reply;
    return true;
}

/* After the storm an admin gives back the drained agents, and resumes the jobs that were paused or
 * that failed because a task kept meeting faults. */
static void tidy_up(struct world *world)
{
    static const struct member ADMIN = {MEMBER_USER, "admin", .team = "t0", .admin = true};
    for (int i = 0; i < AGENTS; i++) {
        service_call(world->service, &ADMIN, "drain", json_of("{'agent': 'a%d', 'undo': true}", i),
                     NULL, (struct reply_sink){drop_answer, NULL});
    }
    for (int job = 1; job <= JOBS; job++) {
        if (invariants_count(&world->invariants,
                             "SELECT count(*) FROM jobs WHERE id = %d AND status != 'cancelled'",
                             job)) {
            service_call(world->service, &ADMIN, "resume", json_of("{'job': %d}", job), NULL,
                         (struct reply_sink){drop_answer, NULL});
        }
    }
}

static void happen(struct world *world, const struct event *event)
{
    int at = event->subject;
    bool is_current = (event->kind == PARTY_SENDS || event->kind == TASK_ENDS) &&
                      event->details[0] == world->parties[at].number;
    if (event->kind == PARTY_SENDS && is_current) {
        send_request(world, at);
    } else if (event->kind == TASK_ENDS && is_current) {
        begin_request(world, at, 0, "done", result_of(world, world->parties[at].task));
    } else if (event->kind == ANSWER_ARRIVES) {
        receive(world, world->messages[at]);
    } else if (event->kind == AGENT_CRASHES) {
        restart_agent(world, at);
    } else if (event->kind == COORDINATOR_STARTS) {
        start_coordinator(world);
    } else if (!world->engine) {
        return;
    } else if (event->kind == REQUEST_ARRIVES) {
        serve(world, world->messages[at]);
    } else if (event->kind == WORK_ENDS) {
        end_work(world, (size_t)at, true);
    } else if (event->kind == COORDINATOR_STOPS) {
        restart_coordinator(world);
    } else if (event->kind == COORDINATOR_CRASHES) {
        world->doomed = true;
    } else if (event->kind == ADMIN_TIDIES) {
        tidy_up(world);
    }
    bool wrote = event->kind == WORK_ENDS || (event->kind == REQUEST_ARRIVES &&
                                              !text_equal(world->messages[at]->type, "renew"));
    if (world->doomed && wrote && world->invariants.now_ms < START_MS + STORM_MS) {
        engine_halt(world->engine, &(struct error){.kind = ERROR_FAILED});
        restart_coordinator(world);
    }
}

/* One run */

static struct party *add_user(struct world *world, int64_t delay_ms, const char *type,
                              const struct doc *body)
{
    struct party *party = &world->parties[world->party_count];
    party->member = (struct member){MEMBER_USER, "user", .team = "t0", .admin = true};
    party->member.team[1] += (char)up_to(world, 3);
    begin_request(world, world->party_count++, delay_ms, type, doc_share(body));
    return party;
}

static void add_job(struct world *world, int number)
{
    bool compares = up_to(world, 4) == 0;
    int baseline = 1 + (int)up_to(world, BROKEN_COMMIT - 1);
    int compare = CULPRIT - 1 + (int)up_to(world, COMMITS - CULPRIT + 2);
    const struct doc *request =
        json_of("{'id': '%d', 'kind': '%s', 'baseline': '%s', 'compare': '%s', 'pools': ['%s']}",
                number, compares ? "compare" : "bisect", repository_id(lab.repository, baseline),
                repository_id(lab.repository, compare), up_to(world, 3) ? "one" : "two");
    add_user(world, up_to(world, STORM_MS / 2), "submit", request)->verdict = compares ? "compared"
                                                                              : compare < CULPRIT
                                                                                  ? "not-reproduced"
                                                                                  : "found";
}

static void add_mishap(struct world *world, int kind)
{
    int64_t at_ms = up_to(world, STORM_MS);
    int64_t later_ms = at_ms + up_to(world, LONGEST_DELAY_MS);
    int agent = (int)up_to(world, AGENTS);
    const struct doc *job = json_of("{'job': %d}", 1 + (int)up_to(world, JOBS));
    if (kind < 3) {
        static const enum happening CRASHES[] = {AGENT_CRASHES, COORDINATOR_STOPS,
                                                 COORDINATOR_CRASHES};
        schedule(world, at_ms, CRASHES[kind], agent);
    } else if (kind == 3) {
        add_user(world, at_ms, "drain", json_of("{'agent': 'a%d'}", agent));
        add_user(world, later_ms, "drain", json_of("{'agent': 'a%d', 'undo': true}", agent));
    } else if (up_to(world, 4) == 0) {
        add_user(world, at_ms, "cancel", job);
    } else {
        add_user(world, at_ms, "pause", job);
        add_user(world, later_ms, "resume", job);
    }
}

static bool set_scene(struct world *world, struct error *error)
{
    static const char *const SHARED_HOSTS[] = {"left", "right"};
    int limits[] = {(int)up_to(world, 3), (int)up_to(world, 3)};
    scratch_write("lab/lab.yaml", scratch_keep(text_format(
                                      "{lease: %ds, teams: {t0: {}, t1: {share: 2, max_machines: "
                                      "%d}, t2: {share: 3, max_machines: %d}}}",
                                      INVARIANTS_LEASE_MS / 1000, 1 + limits[0], 1 + limits[1])));
    world->invariants.settings = world->settings = settings_read(lab.folder, error);
    world->trouble = random_unit(&world->random) * MOST_TROUBLE;
    for (int i = 0; i < AGENTS; i++) {
        int64_t host = up_to(world, 4);
        world->parties[i].member = world->invariants.agents[i].member = MEMBERS[i];
        world->invariants.agents[i].host = host < 2 ? SHARED_HOSTS[host] : MEMBERS[i].name;
        ask_for_task(world, world->party_count++, 0);
    }
    for (int i = 0; i < JOBS; i++) {
        add_job(world, i);
    }
    for (int kind = 0; kind < 5; kind++) {
        for (int64_t left = up_to(world, MOST_MISHAPS + 1); left > 0; left--) {
            add_mishap(world, kind);
        }
    }
    schedule(world, 0, COORDINATOR_STARTS, 0);
    schedule(world, STORM_MS + 3 * LONGEST_DELAY_MS, ADMIN_TIDIES, 0);
    return world->settings && files_remove(scratch_path("lab/culprit.db"), error);
}

static void check_verdicts(struct world *world)
{
    struct invariants *invariants = &world->invariants;
    invariants_require(invariants,
                       invariants_count(invariants, "SELECT count(*) FROM jobs") == JOBS,
                       "a request that is repeated makes one job");
    invariants_require(invariants,
                       !invariants_count(invariants,
                                         "SELECT count(*) FROM culprits WHERE commit_id != '%s'",
                                         repository_id(lab.repository, CULPRIT)),
                       "no innocent commit is blamed");
    for (const struct party *user = world->parties + AGENTS; user->verdict; user++) {
        invariants_require(invariants,
                           invariants_count(invariants,
                                            "SELECT count(*) FROM jobs WHERE id = %" PRId64
                                            " AND status IN ('%s', 'cancelled')",
                                            user->job, user->verdict),
                           "every job ends with the right verdict");
    }
    world->tally->verdicts +=
        invariants_count(invariants, "SELECT count(*) FROM jobs WHERE status != 'cancelled'");
    world->tally->results += invariants_count(invariants, "SELECT count(task) FROM facts");
}

static void run(struct world *world)
{
    struct invariants *invariants = &world->invariants;
    int64_t tick_ms = START_MS;
    int64_t wake_ms = INT64_MAX;
    for (bool tidied = false, ended = false; !ended && !invariants->broken;) {
        struct event event = {.at_ms = wake_ms < tick_ms ? wake_ms : tick_ms};
        bool happens = agenda_next(&world->agenda, event.at_ms, &event);
        bool ticks = !happens && event.at_ms == tick_ms;
        invariants->now_ms = event.at_ms;
        tick_ms += ticks ? ENGINE_TICK_MS : 0;
        if (happens) {
            happen(world, &event);
            tidied |= event.kind == ADMIN_TIDIES;
        } else if (ticks && world->engine) {
            engine_tick(world->engine);
        }
        wake_ms = world->engine ? engine_settle(world->engine) : INT64_MAX;
        if (world->engine) {
            invariants_check_turn(invariants);
            invariants_require(invariants, !engine_has_halted(world->engine), "every commit works");
        }
        invariants_require(invariants, wake_ms > event.at_ms,
                           "the engine never asks to be woken at once");
        invariants_require(invariants, event.at_ms < START_MS + DEADLINE_MS,
                           "every job ends once the faults do");
        ended = tidied && ticks &&
                !invariants_count(invariants, "SELECT count(*) FROM jobs WHERE ended IS NULL");
    }
    invariants_check_end(invariants);
    check_verdicts(world);
}

bool chaos_run(uint64_t seed, struct chaos_tally *tally, struct error *error)
{
    struct world world = {.random = {seed}, .tally = tally, .invariants.now_ms = START_MS};
    bool ok = (lab.folder || make_lab(error)) && set_scene(&world, error);
    if (ok) {
        run(&world);
        tally->expiries += world.invariants.expiries;
    }
    if (ok && world.invariants.broken) {
        ok = error_set(error, ERROR_FAILED, "seed %" PRIu64 ", at %" PRId64 " ms, broke: %s", seed,
                       world.invariants.now_ms - START_MS, world.invariants.broken);
    }
    if (world.engine) {
        stop_coordinator(&world);
    }
    for (size_t at = 0; at < world.message_count; at++) {
        doc_free(world.messages[at]->body);
        doc_free(world.messages[at]->answer);
        free(world.messages[at]);
    }
    for (int at = 0; at < world.party_count; at++) {
        doc_free(world.parties[at].body);
        doc_free(world.parties[at].task);
    }
    free((void *)world.messages);
    free(world.work);
    invariants_clear(&world.invariants);
    doc_free(world.settings);
    agenda_clear(&world.agenda);
    return ok;
}
