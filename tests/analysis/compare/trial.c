#include "tests/analysis/compare/trial.h"

#include <math.h>

#include "common/memory.h"
#include "common/random.h"
#include "common/text.h"
#include "tests/support/noise.h"

struct machine {
    const struct trial_world *world;
    struct random random;
    double level;
    size_t blocks;
    double *offsets; /* Of the latest builds, by row and side. */
};

static double true_ratio(const struct trial_world *world, size_t row)
{
    double share = world->changed_share > 0 ? world->changed_share : 1;
    share *= world->showing_hosts ? (double)world->showing_hosts / (double)world->hosts : 1;
    return row < world->changed_rows ? 1 + share * world->change : 1;
}

static double ratio_in_launch(struct machine *machine, size_t row, enum compare_side side)
{
    const struct trial_world *world = machine->world;
    bool changed =
        side == COMPARE_AFTER && row < world->changed_rows &&
        (!world->showing_hosts || machine->blocks % world->hosts < world->showing_hosts) &&
        (world->changed_share == 0 || random_unit(&machine->random) < world->changed_share);
    return exp(machine->offsets[2 * row + side]) * (changed ? 1 + world->change : 1);
}

static void build(struct machine *machine, struct comparison *comparison, struct trial *trial)
{
    const struct trial_world *world = machine->world;
    for (size_t at = 0; at < 2 * world->rows; at++) {
        bool odd = trial->builds == 0 && at % 2 == COMPARE_AFTER;
        machine->offsets[at] = world->build_noise * noise_normal(&machine->random) +
                               (odd ? log1p(world->odd_build) : 0);
    }
    trial->builds += 2;
    bool same_bytes = !world->stamped && world->build_noise == 0 && world->odd_build == 0;
    if (!same_bytes) {
        compare_begin_round(comparison);
    }
    compare_describe_builds(
        comparison, (struct compare_builds){.reproducible = same_bytes && trial->builds > 2,
                                            .exhausted = trial->builds / 2 > COMPARE_MAX_REBUILDS});
}

static double draw(struct machine *machine, double value)
{
    const struct trial_world *world = machine->world;
    struct random *random = &machine->random;
    value *= exp(machine->level + world->noise * noise_normal(random));
    value *= random_unit(random) < world->spike_share ? 1 + 0.5 * random_unit(random) : 1;
    value *= 1 + world->slow_mode * (double)random_below(random, 2);
    return world->tick > 0 ? world->tick * floor(value / world->tick) : value;
}

/* Gives the block's seconds. */
static double run_block(struct machine *machine, const struct compare_decision *task_spec,
                        struct comparison *comparison)
{
    const struct trial_world *world = machine->world;
    size_t count = task_spec->launch_count;
    size_t wanted = task_spec->benchmark_count ? task_spec->benchmark_count : world->rows;
    double seconds = (double)wanted * TRIAL_ROW_SECONDS;
    struct compare_launch *launches = memory_array(count, sizeof(*launches));
    double *all_values = memory_array(count * world->rows, sizeof(*all_values));
    for (size_t at = 0; at < count; at++) {
        double *values = all_values + at * world->rows;
        for (size_t row = 0; row < world->rows; row++) {
            values[row] = NAN;
        }
        machine->level += world->drift * noise_normal(&machine->random);
        for (size_t one = 0; one < wanted; one++) {
            size_t row = task_spec->benchmark_count ? task_spec->benchmarks[one] : one;
            double ratio = ratio_in_launch(machine, row, task_spec->order[at]);
            values[row] = draw(machine, 100 * ratio * (at % 2 ? 1 : 1 - world->first_bonus));
        }
        launches[at] = (struct compare_launch){task_spec->order[at], seconds, values, world->rows};
    }
    compare_add_block(comparison, launches, count);
    machine->blocks++;
    free(all_values);
    free(launches);
    return seconds * (double)count;
}

static void score(const struct trial_world *world, const struct comparison *comparison,
                  struct trial *trial)
{
    for (size_t row = 0; row < world->rows; row++) {
        struct compare_effect effect = compare_effect(comparison, row);
        bool changed = row < world->changed_rows;
        bool called = effect.change == COMPARE_REGRESSION || effect.change == COMPARE_IMPROVEMENT;
        trial->found += changed && effect.change == COMPARE_REGRESSION;
        trial->missed += changed && effect.change == COMPARE_SAME;
        trial->false_alarms += !changed && called;
        trial->unclear += effect.change == COMPARE_UNCLEAR;
        double ratio = true_ratio(world, row);
        trial->covered += changed && effect.ratio_low <= ratio && ratio <= effect.ratio_high;
    }
}

struct trial trial_run(const struct trial_world *world, uint64_t seed)
{
    struct comparison *comparison =
        compare_new(&(struct compare_options){.seed = seed, .min_effect = world->min_effect});
    for (size_t row = 0; row < world->rows; row++) {
        char *metric = text_format("cost-%zu", row);
        compare_add_row(comparison,
                        &(struct compare_row){.benchmark = row,
                                              .metric = metric,
                                              .unit = world->unit ? world->unit : "ns"});
        free(metric);
    }
    struct machine machine = {.world = world, .random = {~seed}};
    machine.random.state = random_next(&machine.random);
    machine.blocks = world->hosts ? random_below(&machine.random, world->hosts) : 0;
    machine.offsets = memory_array(2 * world->rows, sizeof *machine.offsets);
    struct trial trial = {0};
    build(&machine, comparison, &trial);
    for (;;) {
        const struct compare_decision *decision = compare_decide(
            comparison, (struct compare_budget){trial.seconds, world->budget_seconds, 0},
            world->hosts);
        if (decision->finished) {
            trial.out_of_budget = decision->out_of_budget;
            break;
        }
        if (decision->rebuild) {
            build(&machine, comparison, &trial);
            continue;
        }
        trial.launches += decision->launch_count;
        trial.seconds += run_block(&machine, decision, comparison);
    }
    score(world, comparison, &trial);
    free(machine.offsets);
    compare_free(comparison);
    return trial;
}
