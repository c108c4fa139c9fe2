/* Scores the search on simulated regressions:
 *
 *     sim_search TRIALS FIRST_SEED [machines=N] [PARAMETER=VALUE ...] [SCENARIO ...]
 *
 * With `machines` the search has a lab of so many to itself. Times are in launches of one series.
 * A single trial is printed in full. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/analysis/search/scenarios.h"

static struct search_parameters parameters;

static size_t machines;

static bool set_parameter(const char *setting)
{
    if (strncmp(setting, "machines=", strlen("machines=")) == 0) {
        machines = strtoul(setting + strlen("machines="), NULL, 10);
        return machines > 0 && machines <= WORLD_MAX_MACHINES;
    }
#define PARAMETER(name, value)                                   \
    if (strncmp(setting, #name "=", sizeof(#name)) == 0) {       \
        parameters.name = strtod(setting + sizeof(#name), NULL); \
        return true;                                             \
    }
#include "coordinator/analysis/search/parameters.def"
#undef PARAMETER
    return false;
}

static void print_verdict(struct trial *trial)
{
    const struct search_verdict *verdict = search_verdict(trial->search);
    printf("status %d; the first culprit is %zu\n", verdict->status, trial->world.culprits[0]);
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        printf("  %s..%s: ratio %.3f, reason %d, support %d%s\n", culprit->before, culprit->after,
               culprit->effects->ratio, culprit->reason, culprit->support,
               culprit->sought ? "" : ", not sought");
    }
}

static void score_scenario(const struct scenario *scenario, size_t trials, uint64_t first_seed)
{
    struct trial_score sum = {0};
    for (uint64_t seed = first_seed; seed < first_seed + trials; seed++) {
        struct trial trial;
        struct scenario sized = *scenario;
        sized.machines = machines ? machines : sized.machines;
        sized.showing = machines && sized.showing ? (machines + 1) / 2 : sized.showing;
        trial_init(&trial, &sized, seed);
        trial.one_machine = !machines && seed % 2;
        trial.width = machines ? machines : 1;
        trial.overlaps = machines > 1;
        trial.options.parameters = &parameters;
        trial.prints = trials == 1;
        struct trial_score score = trial_judge(&trial);
        if (trial.prints) {
            print_verdict(&trial);
        }
        sum.right += score.right;
        sum.wrong += score.wrong;
        sum.missed += score.missed;
        if (score.right < 1) {
            fprintf(stderr, "%s: seed %zu is %s\n", scenario->name, (size_t)seed,
                    score.wrong > 0 ? "wrong" : "not right");
        }
        sum.builds += score.builds;
        sum.runs += score.runs;
        sum.cost += score.cost;
        sum.time += score.time;
        sum.forecasts += score.forecasts;
        sum.intervals += score.intervals;
        sum.covered += score.covered;
        trial_clear(&trial);
    }
    printf("%-18s %6.1f %6.1f %6.1f %7.1f %7.1f %8.1f %8.1f %9.1f", scenario->name,
           100 * sum.right / trials, 100 * sum.wrong / trials, 100 * sum.missed / trials,
           sum.builds / trials, sum.runs / trials, sum.cost / trials, sum.time / trials,
           100 * sum.forecasts / trials);
    if (sum.intervals > 0) {
        printf(" %9.1f", 100 * sum.covered / sum.intervals);
    }
    printf("\n");
    fflush(stdout);
}

int main(int count, char **arguments)
{
    size_t trials = count > 2 ? strtoul(arguments[1], NULL, 10) : 0;
    if (!trials) {
        fprintf(stderr, "usage: sim_search TRIALS FIRST_SEED [NAME=VALUE ...] [SCENARIO ...]\n");
        return 2;
    }
    parameters = SEARCH_DEFAULTS;
    int first = 3;
    while (first < count && set_parameter(arguments[first])) {
        first++;
    }
    uint64_t seed = strtoull(arguments[2], NULL, 10);
    printf("%-18s %6s %6s %6s %7s %7s %8s %8s %9s %9s\n", "scenario", "right", "wrong", "missed",
           "builds", "runs", "cost", "time", "forecasts", "coverage");
    for (size_t i = 0; count == first && i < SCENARIOS_COUNT; i++) {
        score_scenario(&SCENARIOS[i], trials, seed);
    }
    for (int i = first; i < count; i++) {
        const struct scenario *scenario = scenarios_find(arguments[i]);
        if (!scenario) {
            fprintf(stderr, "sim_search: there is no parameter or scenario \"%s\"\n", arguments[i]);
            return 2;
        }
        score_scenario(scenario, trials, seed);
    }
    return 0;
}
