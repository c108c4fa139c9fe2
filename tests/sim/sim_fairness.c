/* A simulated week under each load, beside first come, first served. Usage: sim_fairness [SEED] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/fairness.h"
#include "tests/support/figure.h"

enum {
    WEEK_HOURS = 7 * 24
};

struct pair {
    struct fairness_result fair;
    struct fairness_result first_come;
};

static struct pair run_both(const char *title, enum fairness_load load, uint64_t seed)
{
    struct pair pair = {
        fairness_run(&(struct fairness_trial){load, false, WEEK_HOURS, seed}),
        fairness_run(&(struct fairness_trial){load, true, WEEK_HOURS, seed}),
    };
    printf("\n%-52s %12s %12s\n", title, "fair share", "first come");
    printf("%-52s %12" PRId64 " %12" PRId64 "\n", "tasks", pair.fair.tasks, pair.first_come.tasks);
    return pair;
}

#define ROW(name, pair, field, scale)                                         \
    printf("%-52s %12.2f %12.2f\n", name, (double)(pair).fair.field *(scale), \
           (double)(pair).first_come.field *(scale))

static void print_waits(const struct pair *pair)
{
    ROW("machines busy while work waits, %", *pair, busy, 100);
    ROW("people's jobs", *pair, jobs, 1);
    ROW("  median wait for the first task, s", *pair, median_wait_seconds, 1);
    ROW("  95th percentile, s", *pair, slow_wait_seconds, 1);
}

int main(int argc, char **argv)
{
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    struct pair contention = run_both("Contention", FAIRNESS_CONTENTION, seed);
    for (int team = 0; team < FAIRNESS_TEAMS; team++) {
        char name[64];
        snprintf(name, sizeof name, "%s, share %g: %% of machine time", FAIRNESS_TEAM[team].name,
                 FAIRNESS_TEAM[team].share);
        ROW(name, contention, used[team], 100);
    }
    ROW("furthest from its share in any pool, %", contention, worst_error, 100);
    ROW("machines busy while work waits, %", contention, busy, 100);

    struct pair workdays = run_both("Workdays", FAIRNESS_WORKDAYS, seed);
    print_waits(&workdays);
    ROW("  median time to the answer / own machine time", workdays, median_stretch, 1);

    struct pair flood = run_both("Flood", FAIRNESS_FLOOD, seed);
    print_waits(&flood);
    ROW("  did not get the next free machine", flood, passed_over, 1);

    printf("\n");
    figure_at_most("furthest from its share", contention.fair.worst_error * 100, 5, "%");
    figure_at_least("busy under contention", contention.fair.busy * 100, 98, "%");
    figure_at_least("busy on workdays", workdays.fair.busy * 100, 98, "%");
    figure_at_least("busy in a flood", flood.fair.busy * 100, 98, "%");
    figure_at_most("passed over in a flood", (double)flood.fair.passed_over, 0, "jobs");
    return figure_exit_code();
}
