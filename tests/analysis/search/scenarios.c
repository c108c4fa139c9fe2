#include "tests/analysis/search/scenarios.h"

#include <string.h>

const struct scenario SCENARIOS[SCENARIOS_COUNT] = {
    {"clear", {0.25}, .sigma = 0.02},
    {"noisy", {0.10}, .sigma = 0.05, .noise = WORLD_SPIKES},
    {"subtle", {0.03}, .sigma = 0.03},
    {"bimodal", {0.20}, .sigma = 0.02, .noise = WORLD_BIMODAL},
    {"drift", {0.08}, .sigma = 0.02, .drift = 0.05},
    {"layout", {0.15}, .sigma = 0.02, .layout = 0.015},
    {"alignment", {0.10}, .sigma = 0.02, .layout = 0.03, .slack = 6},
    {"alignment-only", {0}, .sigma = 0.02, .layout = 0.03, .slack = 6},
    {"two-steps", {0.12, 0.08}, .sigma = 0.02},
    {"broken", {0.15}, .sigma = 0.02, .broken = 0.2},
    {"false-alarm", {0}, .sigma = 0.05, .noise = WORLD_SPIKES, .drift = 0.03},
    {"exact", {0.02}, .layout = 0.0005},
    {"alert-16", {0.30, 0.15}, .sigma = 0.03, .series = 16},
    {"recorded", {0.10}, .sigma = 0.05, .noise = WORLD_RECORDED},

    {"three-steps", {0.10, 0.15, 0.08}, .sigma = 0.02},
    {"five-steps", {0.10, 0.10, 0.10, 0.10, 0.10}, .sigma = 0.02},
    {"up-and-down", {0.40, -0.15}, .sigma = 0.02},
    {"one-commit", {0.10}, .sigma = 0.03, .commits = 1},
    {"two-commits", {0.10}, .sigma = 0.03, .commits = 2},
    {"twelve-commits", {0.20}, .sigma = 0.03, .layout = 0.01, .commits = 12},
    {"short-and-close", {0.10}, .sigma = 0.03, .layout = 0.01, .commits = 12, .slack = 6},
    {"long", {0.10}, .sigma = 0.03, .commits = 5000},
    {"one-machine", {0.10}, .sigma = 0.03, .drift = 0.05, .machines = 1},
    {"cheap-builds", {0.10}, .sigma = 0.04, .noise = WORLD_SPIKES, .build_cost = 1},
    {"dear-builds", {0.10}, .sigma = 0.04, .noise = WORLD_SPIKES, .build_cost = 500},
    {"very-noisy", {0.10}, .sigma = 0.12},
    {"bursts", {0.15}, .sigma = 0.03, .noise = WORLD_BURSTS, .machines = 1},
    {"small-bimodal", {0.06}, .sigma = 0.02, .noise = WORLD_BIMODAL},
    {"everything",
     {0.20},
     .sigma = 0.04,
     .noise = WORLD_SPIKES,
     .drift = 0.04,
     .layout = 0.01,
     .broken = 0.1},
    {"wide-offsets", {0}, .sigma = 0.01, .layout = 0.05, .slack = 6, .unreported = true},
    {"narrow-offsets", {0}, .sigma = 0.01, .layout = 0.015, .slack = 6, .unreported = true},
    {"unreported", {0.10}, .sigma = 0.04, .noise = WORLD_SPIKES, .unreported = true},
    {"quiet-suite", {0}, .sigma = 0.03, .series = 16, .unreported = true},

    {"stamped", {0.25}, .sigma = 0.02, .stamped = true},
    {"odd-build", {0.25}, .sigma = 0.02, .odd_builds = 0.02},
    {"odd-build-only", {0}, .sigma = 0.02, .odd_builds = 0.1, .slack = 6, .unreported = true},
    {"changing-world", {0.25}, .sigma = 0.02, .world_step = 0.4, .stamped = true},
    {"world-only", {0}, .sigma = 0.02, .world_step = 0.3, .slack = 6, .unreported = true},
    {"world-hides", {0.25}, .sigma = 0.02, .world_step = -0.35, .unreported = true},
    {"builds-differ",
     {0},
     .sigma = 0.01,
     .build_spread = 0.05,
     .commits = 4,
     .slack = 6,
     .unreported = true},
    {"builds-differ-step", {0.40}, .sigma = 0.01, .build_spread = 0.04, .commits = 6, .slack = 6},
    {"rare-slow-mode", {1.0}, .sigma = 0.02, .slow_share = 0.2, .unreported = true},
    {"often-slow", {1.0}, .slow_share = 0.6, .commits = 30},
    {"rare-hang", {1.0}, .sigma = 0.02, .hang_share = 0.3, .commits = 40, .unreported = true},
    {"mixed-pool", {0.25}, .sigma = 0.02, .showing = 2, .unreported = true},
};

const struct scenario *scenarios_find(const char *name)
{
    for (size_t i = 0; i < SCENARIOS_COUNT; i++) {
        if (strcmp(SCENARIOS[i].name, name) == 0) {
            return &SCENARIOS[i];
        }
    }
    return NULL;
}
