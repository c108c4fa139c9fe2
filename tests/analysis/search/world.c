#include "tests/analysis/search/world.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"
#include "common/sample.h"
#include "tests/support/noise.h"

#define RECORDING "tests/analysis/search/fixtures/launches.csv"
#define TRACES 7
#define TRACE_LENGTH 300
/* A machine's speed forgets its past over about this many launches. */
#define DRIFT_RUNS 60.0
#define MACHINE_SPREAD 0.03
#define CLAIMED_WHEN_FALSE 0.10

static double uniform(struct world *world, double low, double high)
{
    return low + (high - low) * random_unit(&world->random);
}

static void standardize(double *trace)
{
    double mean = sample_mean(trace, TRACE_LENGTH);
    double deviation = sqrt(sample_variance(trace, TRACE_LENGTH));
    for (size_t i = 0; i < TRACE_LENGTH; i++) {
        trace[i] = (trace[i] - mean) / deviation;
    }
}

/* The file holds the programs one after the other. */
static const double *recorded_trace(size_t index)
{
    static double traces[TRACES][TRACE_LENGTH];
    if (traces[0][0] == 0) {
        FILE *file = fopen(RECORDING, "r");
        assert(file);
        char row[200];
        for (int i = -1; i < TRACES * TRACE_LENGTH && fgets(row, sizeof(row), file); i++) {
            if (i >= 0) {
                traces[i / TRACE_LENGTH][i % TRACE_LENGTH] =
                    log(strtod(strrchr(row, ',') + 1, NULL));
            }
        }
        fclose(file);
        for (size_t i = 0; i < TRACES; i++) {
            standardize(traces[i]);
        }
    }
    return traces[index];
}

size_t world_commit_of(const char *id)
{
    return strtoul(id, NULL, 10);
}

double *world_level(const struct world *world, size_t commit, size_t series)
{
    return &world->levels[commit * world->scenario.series + series];
}

static bool hits(const struct world *world, size_t culprit, size_t series)
{
    return world->scenario.series == 1 || series % world->culprit_count == culprit;
}

bool world_is_guilty(const struct world *world, size_t commit, size_t series)
{
    for (size_t i = 0; i < world->culprit_count; i++) {
        if (world->culprits[i] == commit && hits(world, i, series)) {
            return world->scenario.steps[i] > 0;
        }
    }
    return false;
}

void world_slow(struct world *world, size_t first, size_t last, double step)
{
    for (size_t commit = first; commit <= last; commit++) {
        for (size_t series = 0; series < world->scenario.series; series++) {
            *world_level(world, commit, series) += log1p(step);
        }
    }
}

static bool is_near_culprit(const struct world *world, size_t commit, size_t before)
{
    for (size_t i = 0; i < world->culprit_count; i++) {
        if (commit <= world->culprits[i] && world->culprits[i] <= commit + before) {
            return true;
        }
    }
    return false;
}

static void pick_culprits(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    while (world->culprit_count < WORLD_MAX_STEPS && scenario->steps[world->culprit_count] != 0) {
        size_t commit = 1 + random_below(&world->random, scenario->commits);
        if (!is_near_culprit(world, commit, 0)) {
            world->culprits[world->culprit_count++] = commit;
        }
    }
}

/* An alert was raised, so the two ends differ even where no commit is guilty. */
static void lay_out_series(struct world *world, size_t series, double exaggeration)
{
    const struct scenario *scenario = &world->scenario;
    size_t last = scenario->commits;
    for (size_t commit = 1; commit < last; commit++) {
        *world_level(world, commit, series) = scenario->layout * noise_normal(&world->random);
    }
    double apart = world->culprit_count ? 0 : 1.25 * scenario->layout;
    *world_level(world, 0, series) = -apart;
    *world_level(world, last, series) = apart;
    double total = 0;
    for (size_t i = 0; i < world->culprit_count; i++) {
        double scale = scenario->series == 1 ? 1 : uniform(world, 0.6, 2);
        double size = hits(world, i, series) ? log1p(scenario->steps[i] * scale) : 0;
        for (size_t commit = world->culprits[i]; commit <= last; commit++) {
            *world_level(world, commit, series) += size;
        }
        total += size;
    }
    double claimed = world->culprit_count ? expm1(total) : CLAIMED_WHEN_FALSE;
    world->claimed = fmin(world->claimed, claimed * exaggeration);
}

static void break_commits(struct world *world)
{
    size_t last = world->scenario.commits;
    for (size_t broken = 0; broken < world->scenario.broken * last;) {
        size_t commit = 1 + random_below(&world->random, last - 1);
        for (size_t end = commit + 1 + random_below(&world->random, 12);
             commit < end && commit < last; commit++) {
            if (!world->commits[commit].broken && !is_near_culprit(world, commit, 1)) {
                world->commits[commit].broken = true;
                broken++;
            }
        }
    }
}

static struct scenario with_defaults(struct scenario scenario)
{
    scenario.commits = scenario.commits ? scenario.commits : 200;
    scenario.machines = scenario.machines ? scenario.machines : 4;
    scenario.series = scenario.series ? scenario.series : 1;
    scenario.build_cost = scenario.build_cost > 0 ? scenario.build_cost : 20;
    scenario.slack = scenario.slack ? scenario.slack : 1;
    return scenario;
}

void world_init(struct world *world, const struct scenario *scenario, uint64_t seed)
{
    *world = (struct world){with_defaults(*scenario), {seed}, .claimed = INFINITY};
    world->random.state = random_next(&world->random);
    scenario = &world->scenario;
    world->count = scenario->commits + 1;
    size_t room = world->count + WORLD_SIDE_COMMITS;
    world->history = memory_array(room, sizeof(*world->history));
    world->commits = memory_array(room, sizeof(*world->commits));
    world->levels = memory_array(room * scenario->series, sizeof(double));
    for (size_t i = 0; i < room; i++) {
        snprintf(world->history[i].id, SEARCH_ID_SIZE, "%zu", i);
        world->commits[i].artifact = i;
    }
    pick_culprits(world);
    double exaggeration = uniform(world, 0.8, 1.3);
    for (size_t series = 0; series < scenario->series; series++) {
        lay_out_series(world, series, exaggeration);
    }
    break_commits(world);
    if (scenario->world_step != 0) {
        world->tool_changes_at = 1 + random_below(&world->random, 1 + log2(scenario->commits));
    }
    if (scenario->noise == WORLD_RECORDED) {
        world->trace = recorded_trace(random_below(&world->random, TRACES));
    }
    for (size_t i = 0; i < scenario->machines; i++) {
        world->speeds[i] = scenario->sigma > 0 ? MACHINE_SPREAD * noise_normal(&world->random) : 0;
        world->drifts[i] = scenario->drift * noise_normal(&world->random);
        world->cursors[i] = random_below(&world->random, TRACE_LENGTH);
    }
}

void world_clear(struct world *world)
{
    for (size_t i = 0; i < world->side_count; i++) {
        free((void *)world->sides[i].line.commits);
    }
    free(world->history);
    free(world->commits);
    free(world->levels);
}

size_t world_add_side(struct world *world, size_t merge, size_t base, size_t count)
{
    size_t first = world->count;
    world->count += count;
    assert(world->side_count < WORLD_MAX_SIDES);
    assert(world->count <= world->scenario.commits + WORLD_SIDE_COMMITS);
    struct search_commit *commits = memory_array(count + 1, sizeof(*commits));
    commits[0] = world->history[base];
    for (size_t i = 0; i < count; i++) {
        commits[i + 1] = world->history[first + i];
        memcpy(world_level(world, first + i, 0), world_level(world, base, 0),
               world->scenario.series * sizeof(double));
    }
    world->history[merge].has_inside = true;
    world->sides[world->side_count++] = (struct world_side){merge, {commits, count + 1, false}};
    return first;
}

static size_t inside(void *context, const char *commit, const struct search_line **lines)
{
    struct world *world = context;
    for (size_t i = 0; i < world->side_count; i++) {
        struct world_side *side = &world->sides[i];
        if (side->merge == world_commit_of(commit)) {
            struct search_commit *commits = (struct search_commit *)side->line.commits;
            for (size_t at = 0; at < side->line.count; at++) {
                commits[at] = world->history[world_commit_of(commits[at].id)];
            }
            *lines = &side->line;
            return 1;
        }
    }
    return 0;
}

static struct search_revert revert_of(void *context, const char *commit, const char *outer)
{
    (void)outer;
    const struct world *world = context;
    const struct world_commit *own = &world->commits[world_commit_of(commit)];
    size_t later = own->reverted_by ? own->reverted_by : own->rewritten_by;
    return (struct search_revert){later ? world->history[later].id : NULL, !own->reverted_by};
}

struct search_history world_history(struct world *world)
{
    return (struct search_history){
        {world->history, world->scenario.commits + 1, false}, inside, revert_of, world};
}

static void pass_time(struct world *world, size_t machine, double runs)
{
    double kept = exp(-runs / DRIFT_RUNS);
    double fresh = world->scenario.drift * sqrt(1 - kept * kept) * noise_normal(&world->random);
    world->drifts[machine] = world->drifts[machine] * kept + fresh;
    if (world->scenario.noise == WORLD_BURSTS && random_unit(&world->random) > kept * kept) {
        world->crowded[machine] = random_unit(&world->random) < 0.4;
    }
}

const struct world_build *world_build(struct world *world, size_t commit, bool clean)
{
    const struct scenario *scenario = &world->scenario;
    struct world_commit *source = &world->commits[commit];
    struct world_build *build = clean ? &source->clean : &source->incremental;
    build->offset = clean ? 0 : log1p(source->stale);
    build->offset += log1p(source->odd_once);
    source->odd_once = 0;
    build->number = world->builds++;
    if (build->number >= world->tool_changes_at) {
        build->offset += log1p(scenario->world_step);
    }
    if (scenario->odd_builds > 0 && random_unit(&world->random) < scenario->odd_builds) {
        build->offset += log1p(uniform(world, 0.1, 0.5));
    }
    if (scenario->build_spread > 0) {
        build->offset += scenario->build_spread * noise_normal(&world->random);
    }
    snprintf(build->hash, sizeof(build->hash), "%zu %.9f %zu", source->artifact, build->offset,
             scenario->stamped ? world->builds : 0);
    for (size_t machine = 0; machine < scenario->machines; machine++) {
        pass_time(world, machine, scenario->build_cost);
    }
    return build;
}

bool world_hangs(struct world *world, size_t commit)
{
    return world->commits[commit].times_out ||
           (world->scenario.hang_share > 0 && commit >= world->culprits[0] &&
            random_unit(&world->random) < world->scenario.hang_share);
}

static double noise_of(struct world *world, size_t machine)
{
    const struct scenario *scenario = &world->scenario;
    if (scenario->noise == WORLD_RECORDED) {
        return scenario->sigma * world->trace[++world->cursors[machine] % TRACE_LENGTH];
    }
    double noise = scenario->sigma * noise_normal(&world->random);
    if (scenario->noise == WORLD_SPIKES && random_unit(&world->random) < 0.08) {
        noise -= 6 * scenario->sigma * log(1 - random_unit(&world->random));
    }
    if (scenario->noise == WORLD_BIMODAL && random_unit(&world->random) < 0.35) {
        noise += log(1.25);
    }
    return noise + (world->crowded[machine] ? log(1.3) : 0);
}

double world_run(struct world *world, size_t machine, size_t commit, size_t series)
{
    world->runs++;
    pass_time(world, machine, 1);
    double speed = world->speeds[machine] + world->drifts[machine];
    const struct scenario *scenario = &world->scenario;
    bool hidden = (scenario->showing && machine >= scenario->showing) || scenario->hang_share > 0 ||
                  (scenario->slow_share > 0 && random_unit(&world->random) >= scenario->slow_share);
    double level = hidden ? 0 : *world_level(world, commit, series);
    return 1000.0 * (series + 1) * exp(level + speed + noise_of(world, machine));
}
