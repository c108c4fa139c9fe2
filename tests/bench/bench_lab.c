/* A real coordinator and real searches, served by 1,000 simulated agents: threads of this process,
 * each with a key and a connection of its own, that make up their results instead of working. */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "common/clock.h"
#include "common/dialer.h"
#include "common/hash.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/sample.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/config/members/members.h"
#include "tests/support/figure.h"
#include "tests/support/lab.h"
#include "tests/support/noise.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"

enum {
    AGENTS = 1000,
    JOBS = 1500,
    PROJECTS = 300,
    COMMITS = 200,
    CULPRIT = 123,
    TASK_MS = 1500, /* So the agents ask for up to 667 tasks a second. */
    WARM_UP_TASKS = 5000,
    WARM_UP_MS = 180000, /* At most. */
    WINDOW_MS = 20000,
    PROBE_GAP_MS = 250,
    START_GAP_MS = 2,
    STACK_BYTES = 512 << 10,
};

static const double STEP = 0.1;
static const double NOISE = 0.03;

struct agent {
    struct key_file key;
    struct random random;
    struct dialer *dialer;
    uint64_t requests;
    pthread_t thread;
};

static struct table commit_numbers;
static atomic_int connected;
static atomic_llong builds;
static atomic_llong measurements;

/* A link would wake twenty times a second, and a thousand of them would fill the machine. Gives the
 * answer, or NULL for an error. */
static struct doc *ask(struct agent *agent, const char *type, const struct doc *body,
                       const struct buffer *data)
{
    struct buffer bytes = {0};
    wire_encode(type, ++agent->requests, body, data, &bytes);
    struct message reply = {0};
    while (reply.id != agent->requests) {
        message_clear(&reply);
        dialer_send(agent->dialer, &bytes);
        enum dialer_event event = dialer_wait(agent->dialer, 2 * WIRE_HOLD_MS, &reply);
        if (event != DIALER_MESSAGE && event != DIALER_QUIET) {
            pthread_exit(NULL);
        }
    }
    struct doc *answer = text_equal(reply.type, "ok") ? doc_share(reply.body) : NULL;
    message_clear(&reply);
    buffer_clear(&bytes);
    return answer;
}

static bool call(struct agent *agent, const char *type, const struct doc *body,
                 const struct buffer *data)
{
    struct doc *answer = ask(agent, type, body, data);
    doc_free(answer);
    return answer != NULL;
}

/* The artifact is the commit's id. No source is fetched. */
static void pretend_to_build(struct agent *agent, const struct doc *task, struct doc *result)
{
    struct buffer artifact = {0};
    buffer_add_text(&artifact, doc_text(task, "commit"));
    struct hash hash = hash_bytes(artifact.bytes, artifact.size);
    struct doc *put = doc_copy(result);
    doc_set_text(put, "hash", hash.hex);
    doc_set_integer(put, "size", (int64_t)artifact.size);
    doc_set_integer(put, "offset", 0);
    doc_set_text(result, "outcome", "built");
    doc_set_text(result, "artifact", hash.hex);
    doc_set_text(result, "content", hash.hex);
    doc_set_number(result, "seconds", 20);
    builds += call(agent, "blob-put", put, &artifact) && call(agent, "done", result, NULL);
    doc_free(put);
    buffer_clear(&artifact);
}

static void pretend_to_measure(struct agent *agent, const struct doc *task, struct doc *result)
{
    struct buffer outputs = {0};
    struct doc *launches = doc_set_list(result, "launches");
    DOC_EACH (position, doc_get(task, "order")) {
        const struct doc *build =
            doc_at(doc_get(task, "builds"), (size_t)doc_as_integer(position, 0));
        size_t number = 0;
        table_get_index(&commit_numbers, doc_text(build, "commit"), &number);
        double level = (number >= CULPRIT ? STEP : 0) + NOISE * noise_normal(&agent->random);
        struct doc *launch = doc_add_map(launches);
        doc_set(launch, "build", position);
        doc_set_text(launch, "status", "ok");
        doc_set_number(launch, "seconds", 1);
        struct doc *output = doc_add_map(doc_set_list(launch, "outputs"));
        size_t offset = outputs.size;
        buffer_format(&outputs, "work: %.3f ns\n", 100 * exp(level));
        doc_set_text(output, "name", "");
        doc_set_integer(output, "offset", (int64_t)offset);
        doc_set_integer(output, "size", (int64_t)(outputs.size - offset));
    }
    doc_set_text(result, "outcome", "measured");
    doc_set_number(result, "seconds", (double)doc_count(launches));
    measurements += call(agent, "done", result, &outputs);
    buffer_clear(&outputs);
}

static void *serve(void *context)
{
    struct agent *agent = context;
    agent->dialer = dialer_new(&agent->key, &(struct error){0});
    for (enum dialer_event event = DIALER_QUIET; event != DIALER_CONNECTED;) {
        event = dialer_wait(agent->dialer, WIRE_HOLD_MS, &(struct message){0});
    }
    connected++;
    struct doc *greeting = doc_new_map();
    doc_set_text(greeting, "session", agent->key.name);
    struct doc *traits = doc_set_map(greeting, "traits");
    doc_set_text(traits, "os", "linux");
    doc_set_text(traits, "arch", "x64");
    doc_set_text(traits, "toolchain", "simulated");
    doc_set_text(traits, "host", agent->key.name);
    for (;;) {
        struct doc *answer = ask(agent, "next", greeting, NULL);
        const struct doc *task = doc_get(answer, "task");
        if (task) {
            clock_sleep_ms(TASK_MS / 2 + (int64_t)random_below(&agent->random, TASK_MS));
            struct doc *result = doc_new_map();
            doc_update_only(result, task, (const char *const[]){"task", "attempt", NULL});
            (doc_text_is(task, "kind", "build") ? pretend_to_build
                                                : pretend_to_measure)(agent, task, result);
            doc_free(result);
        }
        doc_free(answer);
    }
    return NULL;
}

static void enroll(struct agent *agents, const struct lab *lab)
{
    char *address = scratch_keep(text_format("tcp://127.0.0.1:%d", lab->port));
    for (int i = 0; i < AGENTS; i++) {
        struct member member = {MEMBER_AGENT, .pool = "main", .builds = true, .benches = true};
        snprintf(member.name, sizeof member.name, "agent%d", i);
        agents[i].random.state = (uint64_t)i;
        struct error error;
        if (!members_enroll(scratch_path("lab"), &member, address, &agents[i].key, &error)) {
            fprintf(stderr, "%s\n", error.message);
            exit(1);
        }
    }
}

/* Jobs of one project share builds and suspects. To the lab, each path is another repository. */
static void add_projects(const struct repository *repository)
{
    shell_must("for n in $(seq %d); do ln -s '%s' repository$n; done", PROJECTS,
               repository_path(repository));
    for (int number = 1; number <= PROJECTS; number++) {
        lab_add_project(scratch_keep(text_format("p%d", number)),
                        scratch_path("repository%d", number), "build: make\n" LAB_COST_RECIPE);
    }
}

static void submit_jobs(const struct repository *repository)
{
    struct link *link = lab_link("admin");
    for (int i = 0; i < JOBS; i++) {
        lab_ask(link, "submit",
                json_of("{'id': '%d', 'kind': 'bisect', 'project': 'p%d', 'pools': ['main'],"
                        " 'baseline': '%s', 'compare': '%s'}",
                        i, 1 + i % PROJECTS, repository_id(repository, 1),
                        repository_id(repository, COMMITS)));
    }
    shell_until("sleep 3; ! culprit lab queue --json --lab admin.key | grep -q planning");
}

static void start_agents(struct agent *agents, int count)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (int i = 0; i < count; i++) {
        if (pthread_create(&agents[i].thread, &attributes, serve, &agents[i]) != 0) {
            perror("pthread_create");
            exit(1);
        }
        clock_sleep_ms(START_GAP_MS);
    }
    pthread_attr_destroy(&attributes);
}

static double processor_seconds(pid_t process)
{
    clockid_t clock;
    struct timespec used = {0};
    clock_getcpuclockid(process, &clock);
    clock_gettime(clock, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void watch_window(pid_t coordinator)
{
    double probes_ms[WINDOW_MS / PROBE_GAP_MS + 1];
    size_t probes = 0;
    double began = clock_steady_seconds();
    double processor_before = processor_seconds(coordinator);
    long long builds_before = builds;
    long long tasks_before = builds + measurements;
    while (clock_steady_seconds() - began < WINDOW_MS / 1000.0) {
        double asked = clock_steady_seconds();
        shell_must("exec culprit jobs --lab admin.key");
        probes_ms[probes++] = (clock_steady_seconds() - asked) * 1000;
        clock_sleep_ms(PROBE_GAP_MS);
    }
    double seconds = clock_steady_seconds() - began;
    double tasks = (double)(builds + measurements - tasks_before);
    sample_sort(probes_ms, probes);
    figure_at_least("  tasks acknowledged, for 1,500 jobs", tasks / seconds, 500, "a second");
    figure_note("  of which builds", (double)(builds - builds_before) / seconds, "a second");
    figure_note("  the coordinator's processor time for each",
                (processor_seconds(coordinator) - processor_before) / tasks * 1000, "ms");
    figure_at_most("  the coordinator's peak memory", figure_peak_megabytes(coordinator), 256,
                   "MB");
    figure_at_most("  `culprit jobs` meanwhile, median", probes_ms[probes / 2], 100, "ms");
    figure_note("  95th percentile", probes_ms[probes * 95 / 100], "ms");
}

int main(void)
{
    static struct agent agents[AGENTS];
    scratch_start();
    struct repository *repository = repository_with_step("repository", COMMITS, CULPRIT);
    for (int number = 1; number <= COMMITS; number++) {
        table_put_index(&commit_numbers, repository_id(repository, number), (size_t)number);
    }
    struct lab *lab = lab_new("");
    add_projects(repository);
    enroll(agents, lab);
    lab_serve(lab);
    /* A job lists its candidates only once its pool has an agent. */
    start_agents(agents, 1);
    submit_jobs(repository);
    start_agents(agents + 1, AGENTS - 1);
    int64_t deadline_ms = clock_steady_ms() + WARM_UP_MS;
    while ((connected < AGENTS || builds + measurements < WARM_UP_TASKS) &&
           clock_steady_ms() < deadline_ms) {
        clock_sleep_ms(PROBE_GAP_MS);
    }
    figure_at_least("simulated agents connected", connected, AGENTS, "agents");
    watch_window(lab->coordinator.id);
    figure_at_most("  jobs that failed",
                   (double)lab_count("SELECT count(*) FROM jobs WHERE status = 'failed'"), 0,
                   "jobs");
    shell_stop(lab->coordinator, SIGTERM);
    return figure_exit_code();
}
