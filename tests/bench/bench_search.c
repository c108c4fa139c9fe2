/* How long the search takes to decide, and how that grows with commits and series. */
#include <math.h>
#include <time.h>

#include "tests/analysis/search/scenarios.h"
#include "tests/support/figure.h"

#define BUILDS 60
#define LAUNCHES 2000
#define DECISIONS 9
#define DECISION_TARGET_MS 20
/* "About ten times", with room for the noise of timing. */
#define GROWTH_TARGET 13

static double cpu_ms(void)
{
    return 1000.0 * (double)clock() / CLOCKS_PER_SEC;
}

static void add_pair(struct trial *trial, size_t number)
{
    struct world *world = &trial->world;
    size_t machine = number % world->scenario.machines;
    double values[2];
    struct search_launch launches[2];
    for (size_t i = 0; i < 2; i++) {
        size_t build = i ? number % BUILDS : random_below(&world->random, BUILDS);
        size_t commit = build * world->scenario.commits / (BUILDS - 1);
        values[i] = world_run(world, machine, commit, 0);
        launches[i] = (struct search_launch){
            world->history[commit].id, world->commits[commit].clean.hash, false, 1, &values[i], 1};
    }
    search_add_block(trial->search, &(struct search_block){machine, .tag = 1, .launches = launches,
                                                           .launch_count = 2});
}

/* The worst case: every block is a single pair, and the noise has spikes and drift. */
static double decision_ms(void)
{
    struct scenario scenario = {.steps = {0.1, 0.06},
                                .sigma = 0.05,
                                .noise = WORLD_SPIKES,
                                .drift = 0.02,
                                .layout = 0.01,
                                .commits = 5000};
    struct trial trial;
    trial_init(&trial, &scenario, 1);
    for (size_t i = 0; i < BUILDS; i++) {
        trial_cache(&trial, i * scenario.commits / (BUILDS - 1));
    }
    trial_restart(&trial);
    double start = 0;
    for (size_t i = 0; i < LAUNCHES / 2 + DECISIONS; i++) {
        start = i == LAUNCHES / 2 ? cpu_ms() : start;
        add_pair(&trial, i);
        if (i >= LAUNCHES / 2) {
            search_decide(trial.search, &(struct search_lab){0});
        }
    }
    double mean = (cpu_ms() - start) / DECISIONS;
    trial_clear(&trial);
    return mean;
}

struct bill {
    double cpu_ms, lab;
};

static struct bill whole_search(size_t commits, size_t series)
{
    struct scenario scenario = {
        .steps = {0.3, 0.15}, .sigma = 0.03, .commits = commits, .series = series};
    struct bill bill = {0};
    for (uint64_t seed = 0; seed < 3; seed++) {
        struct trial trial;
        trial_init(&trial, &scenario, seed);
        double start = cpu_ms();
        bill.lab += trial_judge(&trial).cost;
        bill.cpu_ms += cpu_ms() - start;
        trial_clear(&trial);
    }
    return bill;
}

/* Each merge lies on the branch of the one before, and the culprit on the last branch. */
static double nested_merges_seconds(void)
{
    struct trial trial;
    trial_init(&trial, &(struct scenario){.sigma = 0.02, .commits = 2, .unreported = true}, 1);
    struct world *world = &trial.world;
    world_slow(world, 2, 2, 0.3);
    size_t merge = 2;
    for (size_t depth = 0, base = 0; depth < WORLD_MAX_SIDES; depth++) {
        size_t first = world_add_side(world, merge, base, 3);
        merge = first + 2;
        base = first;
        world_slow(world, merge, merge, 0.3);
    }
    double start = cpu_ms();
    const struct search_verdict *verdict = trial_finish(&trial);
    bool right = verdict->culprit_count == 1 && world_commit_of(verdict->culprits->after) == merge;
    trial_clear(&trial);
    return right ? (cpu_ms() - start) / 1000 : INFINITY;
}

int main(void)
{
    figure_at_most("search decision, 60 builds and 2,000 launches", decision_ms(),
                   DECISION_TARGET_MS, "ms");
    struct bill small = whole_search(10000, 1);
    struct bill large = whole_search(100000, 1);
    figure_at_most("search CPU, 100,000 commits over 10,000", large.cpu_ms / small.cpu_ms,
                   GROWTH_TARGET, "times");
    figure_at_most("lab time, 100,000 commits over 10,000", large.lab / small.lab, GROWTH_TARGET,
                   "times");
    small = whole_search(200, 100);
    large = whole_search(200, 1000);
    figure_at_most("search CPU, 1,000 benchmarks over 100", large.cpu_ms / small.cpu_ms,
                   GROWTH_TARGET, "times");
    figure_at_most("lab time, 1,000 benchmarks over 100", large.lab / small.lab, GROWTH_TARGET,
                   "times");
    figure_note("search CPU, a whole job of 1,000 benchmarks", large.cpu_ms / 3000, "s");
    figure_at_most("search CPU, 200 nested merges", nested_merges_seconds(), 20, "s");
    return figure_exit_code();
}
