#include "coordinator/search/choice.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/search/forecast.h"

/* The fit is cubic in the number of nodes. */
#define MAX_NODES 200
#define LAUNCHES_PER_EXTRA_ROUND 8
#define LAUNCHES_PER_BUILD_PER_EXTRA_ROUND 60
#define MAX_ROUNDS 32
/* Over more launches than this, even a steady machine wanders by more than their error. */
#define MAX_ROUNDS_ALONE 6
#define UNLIKELY_GAP 1e-4
/* A new build's level is a difference from others, which adds to its variance and to its cost. */
#define COMPARISON_OVERHEAD 1.5
/* A build that was paid for is measured in preference, since it will be needed sooner or later. */
#define BUILT_PREFERENCE 2
/* A new build runs alone if the machine's speed is known to this many launches' variance. */
#define STEADY_MACHINE_VARIANCE 1.5
/* A spare builder is left idle rather than cut a gap into shares smaller than this. */
#define SMALLEST_SHARE_TO_BUILD 0.02

/* Some acts tell little at first and much when repeated, so each is also judged in bulk. */
static const double BULKS[] = {1, 6};
static const double NEW_BUILD_LAUNCHES[] = {1, 3, 9, 27, 81};

struct chooser {
    const struct survey *survey;
    const struct fit *fit;
    const struct steps *steps;
    const struct choice_costs *costs;
    struct forecast forecast;
    size_t rounds;
};

size_t choice_rounds(size_t launches, const struct choice_costs *costs)
{
    double cheapness = costs->build_seconds / costs->launch_seconds;
    double rounds = 1 + (double)launches / LAUNCHES_PER_EXTRA_ROUND +
                    fmin(3, cheapness / LAUNCHES_PER_BUILD_PER_EXTRA_ROUND);
    return (size_t)fmin(rounds, MAX_ROUNDS);
}

struct launches {
    size_t first, second; /* The same node twice: it runs alone. */
    double rate;
};

static double try_launches(const struct chooser *chooser, size_t first, size_t second,
                           struct launches *best)
{
    double rate = 0;
    for (size_t i = 0; i < COUNT_OF(BULKS); i++) {
        double each = BULKS[i] * chooser->rounds;
        double nats = first == second ? forecast_alone(&chooser->forecast, first, each)
                                      : forecast_pair(&chooser->forecast, first, second, each) / 2;
        rate = fmax(rate, nats / (each * chooser->costs->launch_seconds));
    }
    if (rate > best->rate) {
        *best = (struct launches){first, second, rate};
    }
    return rate;
}

/* The best pair is found one side at a time, starting from the anchor. */
static struct launches best_launches(const struct chooser *chooser)
{
    size_t count = chooser->fit->count;
    size_t held = chooser->forecast.anchor;
    struct launches best = {held, held ? 0 : 1, 0};
    for (int side = 0; side < 3; side++) {
        for (size_t node = 0; node < count; node++) {
            if (node != held) {
                try_launches(chooser, held, node, &best);
            }
        }
        if (best.second == held) {
            break;
        }
        held = best.second;
    }
    bool alone = chooser->survey->knows_steadiness;
    for (size_t node = 0; alone && node < count; node++) {
        if (choice_rounds(chooser->survey->nodes[node].launches, chooser->costs) <=
            MAX_ROUNDS_ALONE) {
            try_launches(chooser, node, node, &best);
        }
    }
    return best;
}

static bool can_launch_alone(const struct chooser *chooser)
{
    return chooser->survey->knows_steadiness &&
           chooser->fit->machine_variance < STEADY_MACHINE_VARIANCE * chooser->fit->launch_variance;
}

struct split {
    size_t gap;
    struct probe probe;
    double rate;
};

static double rate_of_probe(const struct chooser *chooser, size_t gap, struct probe probe)
{
    const struct line *line = chooser->survey->map.line;
    size_t low = survey_gap_low(chooser->survey, gap);
    double share = line_mass(line, low, probe.position) /
                   line_mass(line, low, survey_gap_high(chooser->survey, gap));
    share = fmin(fmax(share, 1e-9), 1 - 1e-9);
    double build_seconds = probe.built ? 0 : chooser->costs->build_seconds / probe.chance_usable;
    double rate = 0;
    for (size_t i = 0; i < COUNT_OF(NEW_BUILD_LAUNCHES); i++) {
        double launches = NEW_BUILD_LAUNCHES[i] * chooser->rounds;
        double variance = COMPARISON_OVERHEAD * chooser->fit->launch_variance / launches;
        double seconds =
            build_seconds + COMPARISON_OVERHEAD * launches * chooser->costs->launch_seconds;
        rate = fmax(rate, forecast_build(&chooser->forecast, gap, share, variance) / seconds);
    }
    return rate * (probe.built ? BUILT_PREFERENCE : 1);
}

static void try_probe(const struct chooser *chooser, size_t gap, struct probe probe,
                      struct split *best)
{
    double rate = probe.exists ? rate_of_probe(chooser, gap, probe) : -1;
    if (rate > best->rate) {
        *best = (struct split){gap, probe, rate};
    }
}

/* The open gaps on either side of a step say whether it lasts, even if they hold none. */
static bool is_worth_trying(const struct chooser *chooser, size_t gap)
{
    const struct steps *steps = chooser->steps;
    return steps->in_gap[gap] > UNLIKELY_GAP || steps->answers[0]->chance < STEPS_SURE;
}

static size_t dominant_open_gap(const struct chooser *chooser)
{
    size_t step = steps_dominant(chooser->steps);
    size_t gap = step == SIZE_MAX ? SIZE_MAX : chooser->steps->answers[0]->set.gaps[step];
    return gap != SIZE_MAX && survey_gap_is_open(chooser->survey, gap) ? gap : SIZE_MAX;
}

static struct split best_split(const struct chooser *chooser)
{
    const struct survey *survey = chooser->survey;
    size_t dominant = dominant_open_gap(chooser);
    struct split best = {0};
    for (size_t gap = 0; survey->node_count < MAX_NODES && gap + 1 < survey->node_count; gap++) {
        if (dominant == SIZE_MAX ? !is_worth_trying(chooser, gap) : gap != dominant) {
            continue;
        }
        size_t low = survey_gap_low(survey, gap);
        size_t high = survey_gap_high(survey, gap);
        struct probe probe = probe_split(&survey->map, low, high, 0.5, PROBE_BUILT_BONUS);
        try_probe(chooser, gap, probe, &best);
        if (probe.built) {
            try_probe(chooser, gap, probe_split(&survey->map, low, high, 0.5, 0), &best);
        }
    }
    return best;
}

static void add_commit(struct need *need, const struct ledger_commit *commit)
{
    for (size_t i = 0; i < need->count; i++) {
        if (need->commits[i] == commit) {
            return;
        }
    }
    if (need->count < NEED_MAX_COMMITS) {
        need->commits[need->count++] = commit;
    }
}

/* Cuts the gap into equal shares, at commits that are not built yet. */
static void add_builds(const struct survey *survey, size_t gap, size_t count, struct need *need)
{
    size_t low = survey_gap_low(survey, gap);
    size_t high = survey_gap_high(survey, gap);
    for (; count > 0; count--) {
        struct probe probe = probe_split(&survey->map, low, high, 1.0 / (count + 1), 0);
        if (!probe.exists || probe.built) {
            return;
        }
        add_commit(need, survey->map.line->commits[probe.position]);
        low = probe.position;
    }
}

/* Deals the width out among the gaps, each build to where it leaves the largest share. */
static struct need build_widely(const struct chooser *chooser, struct arena *arena, size_t first)
{
    const struct survey *survey = chooser->survey;
    size_t gaps = survey->node_count - 1;
    size_t *builds = ARENA_ARRAY(arena, size_t, gaps);
    builds[first] = 1;
    for (size_t dealt = 1; dealt < chooser->costs->width && dealt < NEED_MAX_COMMITS; dealt++) {
        size_t best = SIZE_MAX;
        double best_share = SMALLEST_SHARE_TO_BUILD;
        for (size_t gap = 0; gap < gaps; gap++) {
            double share = chooser->steps->in_gap[gap] / (builds[gap] + 1);
            size_t room = survey_gap_high(survey, gap) - survey_gap_low(survey, gap) - 1;
            if (share > best_share && builds[gap] < room && survey_gap_is_open(survey, gap)) {
                best = gap;
                best_share = share;
            }
        }
        if (best != SIZE_MAX) {
            builds[best]++;
        }
    }
    struct need need = {0};
    for (size_t gap = 0; gap < gaps; gap++) {
        add_builds(survey, gap, builds[gap], &need);
    }
    return need;
}

static struct need measure_new(const struct chooser *chooser, size_t position)
{
    const struct survey *survey = chooser->survey;
    struct need need = {.rounds = chooser->rounds};
    add_commit(&need, survey->map.line->commits[position]);
    if (!can_launch_alone(chooser)) {
        add_commit(&need, survey->nodes[fit_best_node(chooser->fit)].commit);
    }
    return need;
}

struct choice choice_make(struct arena *arena, const struct survey *survey, const struct fit *fit,
                          const struct steps *steps, const struct choice_costs *costs)
{
    struct chooser chooser = {survey, fit, steps, costs, .rounds = choice_rounds(0, costs)};
    forecast_init(&chooser.forecast, arena, fit, steps);
    struct launches launches = best_launches(&chooser);
    struct split split = best_split(&chooser);

    struct choice choice = {.nats_per_second = fmax(launches.rate, split.rate)};
    if (launches.rate >= split.rate) {
        size_t first = survey->nodes[launches.first].launches;
        size_t second = survey->nodes[launches.second].launches;
        choice.need.rounds = choice_rounds(first < second ? first : second, costs);
        add_commit(&choice.need, survey->nodes[launches.first].commit);
        add_commit(&choice.need, survey->nodes[launches.second].commit);
    } else if (split.probe.built) {
        choice.need = measure_new(&chooser, split.probe.position);
    } else {
        choice.need = build_widely(&chooser, arena, split.gap);
    }
    choice.need.stage = SEARCH_STAGE_NARROWING;
    return choice;
}
