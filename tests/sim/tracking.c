#include "tests/sim/tracking.h"

#include <math.h>
#include <stdio.h>

#include "common/memory.h"
#include "common/sample.h"
#include "coordinator/analysis/detect/suspicion.h"
#include "tests/analysis/search/trial.h"
#include "tests/support/noise.h"

enum {
    BUILD_SECONDS = 300,
    STRIDE = 3, /* The lab has time for one commit in so many. */
    LAUNCHES = 3,
    WINDOW = 150,
    QUIET_ENDS = 40, /* Commits at each end that hold no regression. */
    MOST_BENCHMARKS_HIT = 5,
    COMMITS_PER_UPGRADE = 250, /* Of the machine's software, which moves every benchmark. */
};

struct branch {
    struct tracking_setup setup;
    struct random random;
    double *steps;  /* By commit and benchmark, as logarithms. */
    double *sigmas; /* By benchmark. */
    bool *guilty, *opened;
    double *results; /* By measurement and benchmark. */
    struct suspicion_visit *visits;
    size_t visit_count, visit_capacity;
    struct tracking_score score;
};

static void plant(struct branch *branch)
{
    struct tracking_setup setup = branch->setup;
    for (size_t i = 0; i < setup.benchmarks; i++) {
        branch->sigmas[i] = 0.005 + 0.02 * random_unit(&branch->random);
    }
    for (size_t planted = 0; planted < setup.regressions;) {
        size_t commit =
            QUIET_ENDS + random_below(&branch->random, setup.commits - 2 * (size_t)QUIET_ENDS);
        double step = log1p(0.03 * pow(5, random_unit(&branch->random)));
        size_t hit = 1 + random_below(&branch->random, MOST_BENCHMARKS_HIT);
        for (size_t i = 0; i < hit && !branch->guilty[commit]; i++) {
            branch->steps[commit * setup.benchmarks +
                          random_below(&branch->random, setup.benchmarks)] = step;
        }
        planted += !branch->guilty[commit];
        branch->guilty[commit] = true;
    }
}

static double level_of(const struct branch *branch, size_t commit, size_t benchmark)
{
    double level = 0;
    for (size_t at = 0; at <= commit; at++) {
        level += branch->steps[at * branch->setup.benchmarks + benchmark];
    }
    return level;
}

static void bisect(struct branch *branch, const struct suspicion *suspicion)
{
    struct scenario scenario = {.name = "tracked",
                                .drift = 0.02,
                                .commits = (size_t)(suspicion->high - suspicion->low),
                                .series = suspicion->count,
                                .build_cost = BUILD_SECONDS};
    for (size_t i = 0; i < suspicion->count; i++) {
        scenario.sigma = fmax(scenario.sigma, branch->sigmas[suspicion->changes[i].series]);
        *MEMORY_APPEND(branch->visits, branch->visit_count, branch->visit_capacity) =
            (struct suspicion_visit){suspicion->changes[i].series, suspicion->low, suspicion->high,
                                     false};
    }
    struct trial trial;
    trial_init(&trial, &scenario, random_below(&branch->random, UINT32_MAX));
    trial.options.expect = suspicion_expected(suspicion);
    for (size_t at = 0; at <= scenario.commits; at++) {
        for (size_t i = 0; i < suspicion->count; i++) {
            *world_level(&trial.world, at, i) +=
                level_of(branch, (size_t)suspicion->low + at, suspicion->changes[i].series);
        }
    }
    const struct search_verdict *verdict = trial_finish(&trial);
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        size_t commit = (size_t)suspicion->low + world_commit_of(culprit->candidates[0]);
        if (culprit->sought && culprit->reason == SEARCH_REASON_NONE && !branch->opened[commit]) {
            branch->opened[commit] = true;
            *(branch->guilty[commit] ? &branch->score.right : &branch->score.wrong) += 1;
        }
    }
    branch->score.bisects++;
    branch->score.dismissed += verdict->status == SEARCH_STATUS_NOT_REPRODUCED;
    branch->score.bisecting_seconds += trial.machine_time;
    trial_clear(&trial);
}

static void look(struct branch *branch, size_t measured)
{
    size_t benchmarks = branch->setup.benchmarks;
    struct trend trend = {0};
    int64_t positions[WINDOW];
    char name[32];
    for (size_t i = 0; i < benchmarks; i++) {
        snprintf(name, sizeof name, "b%zu", i);
        trend_find_series(&trend, trend_series_of(name, "ns"), &(double){0});
    }
    for (size_t row = measured > WINDOW ? measured - WINDOW : 0; row < measured; row++) {
        snprintf(name, sizeof name, "c%zu", row);
        size_t commit = trend_add_commit(&trend, name, NULL);
        positions[commit] = (int64_t)(row * STRIDE);
        for (size_t i = 0; i < benchmarks; i++) {
            trend_set(&trend, i, commit, branch->results[row * benchmarks + i]);
        }
    }
    struct suspicions found = suspicions_find(&(struct suspicion_input){
        &trend, positions, branch->visits, branch->visit_count, .min_effect = 0.005});
    for (size_t i = 0; i < found.count; i++) {
        bisect(branch, &found.items[i]);
    }
    suspicions_clear(&found);
    trend_clear(&trend);
}

struct tracking_score tracking_simulate(struct tracking_setup setup)
{
    struct branch branch = {
        .setup = setup,
        .random = {setup.seed},
        .steps = memory_array(setup.commits * setup.benchmarks, sizeof(double)),
        .sigmas = memory_array(setup.benchmarks, sizeof(double)),
        .guilty = memory_array(setup.commits, sizeof(bool)),
        .opened = memory_array(setup.commits, sizeof(bool)),
        .results = memory_array(setup.commits * setup.benchmarks, sizeof(double)),
    };
    plant(&branch);
    double drift = 0;
    double upgrades = 0;
    for (size_t row = 0; row * STRIDE < setup.commits; row++) {
        drift = 0.95 * drift + 0.006 * noise_normal(&branch.random);
        upgrades += random_below(&branch.random, COMMITS_PER_UPGRADE / STRIDE) ? 0 : 0.05;
        for (size_t i = 0; i < setup.benchmarks; i++) {
            double launches[LAUNCHES];
            double level = level_of(&branch, row * STRIDE, i) + drift + upgrades;
            for (size_t at = 0; at < LAUNCHES; at++) {
                launches[at] = 1000 * exp(level + branch.sigmas[i] * noise_normal(&branch.random));
            }
            branch.results[row * setup.benchmarks + i] = sample_median(launches, LAUNCHES);
        }
        branch.score.measuring_seconds +=
            BUILD_SECONDS + (double)((LAUNCHES + 1) * setup.benchmarks);
        look(&branch, row + 1);
    }
    free(branch.visits);
    free(branch.results);
    free(branch.opened);
    free(branch.guilty);
    free(branch.sigmas);
    free(branch.steps);
    return branch.score;
}
