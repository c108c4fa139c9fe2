/* Input far past each limit, given to the real programs under a cap on memory and time. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/submit.h"
#include "tests/lab/puppet.h"
#include "tests/support/figure.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"

#define CAP "prlimit --as=1500000000 "
#define RECIPE "culprit bisect base tip --repo repo --state state --recipe "
#define MANY(count, text) "yes '" text "' | head -n " #count " | tr -d '\\n'"

enum {
    REFUSAL_SECONDS = 5,
    FEW_JOBS = SUBMIT_DEFAULT_MAX_JOBS / 10
};

/* `make` writes the file `input`, and the command must name `limit` in refusing it. */
static const struct trial {
    const char *name, *make, *command, *limit;
} TRIALS[] = {
    {"an endless recipe", ":", RECIPE "/dev/zero", "4 MiB"},
    {"a recipe nested a million deep", MANY(1000000, "["), RECIPE "input", "20"},
    {"a recipe whose aliases multiply",
     "echo 'a0: &a0 [x, x]'; for n in $(seq 60); do echo \"a$n: &a$n [*a$((n-1)), *a$((n-1))]\"; "
     "done",
     RECIPE "input", "200000"},
    {"a recipe of 250,000 directives", "seq 250000 | sed 's/.*/%TAG !&! x/'", RECIPE "input",
     "%TAG"},
    {"an endless key file", ":", "culprit jobs --lab /dev/zero", "KiB"},
    {"an endless result file", ":", "culprit read /dev/zero --format lines", "128 MiB"},
    {"results nested ten million deep", "printf '{\"name\":'; " MANY(10000000, "["),
     "culprit read input --format custom-json", "64"},
    {"a million results", "seq 1000000 | sed 's/.*/b&: 1 ns/'", "culprit read input --format lines",
     "100000"},
    {"an endless alert", ":", "culprit alert /dev/zero --dry-run", "2 MiB"},
    {"an alert nested a million deep", "printf '{\"baseline\":'; " MANY(1000000, "["),
     "culprit alert input --dry-run", "depth"},
};

static double children_seconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void try_command(const struct trial *trial)
{
    shell_must("{ %s; } >input", trial->make);
    double before = children_seconds();
    struct outcome outcome = shell_run(CAP "timeout 60 %s", trial->command);
    double seconds = children_seconds() - before;
    bool refused = outcome.code == 2 && strstr(outcome.err, trial->limit);
    if (!refused) {
        fprintf(stderr, "exit %d: %.300s\n", outcome.code, outcome.err);
    }
    figure_at_most(trial->name, refused ? seconds : NAN, REFUSAL_SECONDS, "CPU s");
}

static double process_seconds(pid_t process)
{
    clockid_t clock = 0;
    struct timespec time = {0};
    clock_getcpuclockid(process, &clock);
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void try_request(const struct lab *lab, const char *name, const char *type,
                        const struct doc *body, const char *limit)
{
    double before = process_seconds(lab->coordinator.id);
    struct error error = lab_refusal(lab_link("admin"), type, body);
    double seconds = process_seconds(lab->coordinator.id) - before;
    if (!strstr(error.message, limit)) {
        fprintf(stderr, "%s\n", error.message);
    }
    figure_at_most(name, strstr(error.message, limit) ? seconds : NAN, REFUSAL_SECONDS, "CPU s");
}

static void try_messages(const struct lab *lab)
{
    struct doc *body = json_of("{}");
    doc_set_format(body, "text", "%*s", 2 * WIRE_MAX_REQUEST_BYTES, "");
    try_request(lab, "a request of 32 MiB", "jobs", body, "16 MiB");
    struct doc *values = doc_set_list(body, "text");
    for (int count = 0; count < 10000000; count++) {
        doc_add_take(values, NULL);
    }
    try_request(lab, "a request of ten million values", "jobs", body, "1000000");
    struct doc *inner = body;
    for (int depth = 0; depth < 1000; depth++) {
        inner = doc_set_map(inner, "text");
    }
    try_request(lab, "a request nested a thousand deep", "jobs", body, "30");
}

/* Gives the coordinator's CPU time so far, once each job waits for its first builds. */
static double open_jobs(const struct lab *lab, const struct doc *request, int from, int to)
{
    struct link *link = lab_link("admin");
    for (int job = from; job < to; job++) {
        lab_ask(link, "submit", request);
    }
    while (lab_count("SELECT count(DISTINCT job) FROM tasks") < to) {
        clock_sleep_ms(200);
    }
    return process_seconds(lab->coordinator.id);
}

static void try_jobs(struct lab *lab)
{
    const struct doc *request =
        json_of("{'kind': 'bisect', 'baseline': '%s', 'compare': '%s'}",
                shell_must("git -C repo rev-parse base"), shell_must("git -C repo rev-parse tip"));
    struct link *agent = lab_link("a1");
    int first = puppet_submit("admin");
    puppet_take_task(agent, "a1");
    lab_ask(agent, "leave", puppet_greeting("a1", "first"));

    double idle = process_seconds(lab->coordinator.id);
    double few = open_jobs(lab, request, first, FEW_JOBS) - idle;
    double many = open_jobs(lab, request, FEW_JOBS, SUBMIT_DEFAULT_MAX_JOBS) - idle;
    figure_note("taking 1,000 jobs", few, "CPU s");
    figure_at_most("ten times the jobs", many / few, 13, "times");
    try_request(lab, "a team's 10,001st open job", "submit", request, "10000");
    figure_note("the coordinator's peak memory", figure_peak_megabytes(lab->coordinator.id), "MB");

    shell_stop(lab->coordinator, SIGTERM);
    double start = clock_steady_seconds();
    lab_serve(lab);
    figure_note("a restart with them, until it answers", clock_steady_seconds() - start, "s");
}

int main(void)
{
    scratch_start();
    struct lab *lab = puppet_lab("");
    for (size_t at = 0; at < COUNT_OF(TRIALS); at++) {
        try_command(&TRIALS[at]);
    }
    shell_must(CAP "--pid %d", lab->coordinator.id);
    try_messages(lab);
    try_jobs(lab);
    shell_stop(lab->coordinator, SIGTERM);
    return figure_exit_code();
}
