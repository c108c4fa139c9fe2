/* How long choosing a task takes with 10,000 queued jobs and 1,000 agents in one pool. */
#include <stdio.h>

#include "common/clock.h"
#include "common/random.h"
#include "common/sample.h"
#include "coordinator/scheduler/advice.h"
#include "tests/support/figure.h"

enum {
    JOBS = 10000,
    AGENTS = 1000,
    TEAMS = 20,
    USERS = 200,
    CHOICES = 20000,
    HOUR_MS = 3600 * 1000,
};

struct name {
    char text[24];
};

static struct name name_of(const char *kind, int64_t number)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%s%d", kind, (int)number);
    return name;
}

static void add_task(struct scheduler *scheduler, int64_t job, struct random *random,
                     int64_t now_ms)
{
    struct name build = name_of("build", job);
    const char *builds[] = {build.text};
    struct scheduler_task task = {
        .id = job,
        .job = job,
        .kind = random_below(random, 4) ? SCHEDULER_MEASURE : SCHEDULER_BUILD,
        .pool = "pool",
        .builds = builds,
        .build_count = 1,
    };
    scheduler_add_task(scheduler, &task, now_ms);
}

static struct scheduler *fill(struct random *random)
{
    struct scheduler *scheduler = scheduler_new();
    for (int i = 0; i < AGENTS; i++) {
        struct name name = name_of("agent", i);
        struct scheduler_agent agent = {
            .name = name.text, .pool = "pool", .builds = i % 3 == 0, .benches = true};
        scheduler_set_agent(scheduler, &agent, 0);
        scheduler_ask(scheduler, name.text, 0);
    }
    for (int id = 1; id <= JOBS + AGENTS; id++) {
        int64_t user = (int64_t)random_below(random, USERS);
        struct name team_name = name_of("team", user % TEAMS);
        struct name user_name = name_of("user", user);
        struct scheduler_job job = {.id = id,
                                    .team = team_name.text,
                                    .user = user_name.text,
                                    .automatic = random_below(random, 2),
                                    .submitted_ms = id,
                                    .done = random_unit(random)};
        scheduler_set_job(scheduler, &job);
        add_task(scheduler, id, random, 0);
    }
    return scheduler;
}

int main(void)
{
    static struct scheduler_lease leases[AGENTS];
    static double times_ms[CHOICES];
    struct random random = {1};
    struct scheduler *scheduler = fill(&random);
    int64_t now_ms = HOUR_MS;
    for (int i = 0; i < CHOICES; i++, now_ms += 2) {
        struct scheduler_lease *lease =
            &leases[i < AGENTS ? i : (int)random_below(&random, AGENTS)];
        if (i >= AGENTS) {
            scheduler_finish(scheduler, lease, now_ms);
            add_task(scheduler, lease->task, &random, now_ms);
            scheduler_ask(scheduler, lease->agent, now_ms);
        }
        double began = clock_steady_seconds();
        if (!scheduler_next(scheduler, now_ms, lease)) {
            fprintf(stderr, "an idle agent got no task\n");
            return 1;
        }
        times_ms[i] = (clock_steady_seconds() - began) * 1000;
    }
    sample_sort(times_ms, CHOICES);
    figure_at_most("choosing a task among 10,000 jobs for 1,000 agents, median",
                   times_ms[CHOICES / 2] * 1000, 1000, "us");
    figure_at_most("  99th percentile", times_ms[CHOICES * 99 / 100] * 1000, 1000, "us");

    double began = clock_steady_seconds();
    doc_free(advice_queue(scheduler, now_ms));
    figure_note("explaining the whole queue", (clock_steady_seconds() - began) * 1000, "ms");
    scheduler_free(scheduler);
    return figure_exit_code();
}
