#include "tests/analysis/search/trial.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"

#define TIMEOUT_SECONDS 100
#define MAX_LAUNCHES_ALONE 6

static const char *const HOSTS[WORLD_MAX_MACHINES] = {"0", "1", "2",  "3",  "4",  "5",  "6",  "7",
                                                      "8", "9", "10", "11", "12", "13", "14", "15"};

/* One of the three is set. */
struct trial_observation {
    struct search_build build;
    struct search_block block;
    const char *timed_out;
};

struct trial_task {
    struct search_task_spec spec;
    size_t machine;
    double start, end;
};

void trial_init(struct trial *trial, const struct scenario *scenario, uint64_t seed)
{
    *trial = (struct trial){.options = {.seed = seed}, .width = 1};
    world_init(&trial->world, scenario, seed);
    trial->options.expect = scenario->unreported ? 0 : trial->world.claimed;
}

void trial_clear(struct trial *trial)
{
    search_free(trial->search);
    arena_clear(&trial->arena);
    free(trial->observations);
    free(trial->tasks);
    free(trial->estimates);
    world_clear(&trial->world);
}

static void tell(struct trial *trial, const struct trial_observation *observation)
{
    if (observation->build.commit) {
        search_add_build(trial->search, &observation->build);
    } else if (observation->timed_out) {
        search_add_unusable(trial->search, observation->timed_out, true, 0);
    } else {
        search_add_block(trial->search, &observation->block);
    }
}

void trial_restart(struct trial *trial)
{
    search_free(trial->search);
    struct search_history history = world_history(&trial->world);
    trial->search = search_new(&history, &trial->options);
    for (size_t i = 0; i < trial->world.scenario.series; i++) {
        search_add_series(trial->search, i, trial->higher_is_better);
    }
    for (size_t i = 0; i < trial->observation_count; i++) {
        tell(trial, &trial->observations[i]);
    }
}

static void print_observation(const struct trial_observation *observation)
{
    if (observation->build.commit) {
        printf("build %s: %s\n", observation->build.commit,
               observation->build.hash ? observation->build.hash : "fails");
    } else if (observation->block.launch_count) {
        printf(
            "  %s on %s:", observation->block.purpose == SEARCH_PURPOSE_SEARCH ? "run" : "confirm",
            observation->block.host);
        for (size_t i = 0; i < observation->block.launch_count; i++) {
            const struct search_launch *launch = &observation->block.launches[i];
            printf(" %s=%.0f", launch->commit,
                   launch->timed_out ? INFINITY : launch->values[launch->value_count - 1]);
        }
        printf("\n");
    }
}

static void record(struct trial *trial, struct trial_observation observation)
{
    if (trial->prints) {
        print_observation(&observation);
    }
    *MEMORY_APPEND(trial->observations, trial->observation_count, trial->observation_capacity) =
        observation;
    if (trial->search) {
        tell(trial, &observation);
    }
}

static const char *keep(struct trial *trial, const char *text)
{
    return arena_copy(&trial->arena, text, strlen(text) + 1, 1);
}

static void record_build(struct trial *trial, size_t index, bool clean, bool cached)
{
    struct world *world = &trial->world;
    const char *hash = keep(trial, world_build(world, index, clean)->hash);
    world->builds -= cached;
    struct search_build build = {
        .commit = world->history[index].id,
        .hash = world->commits[index].broken ? NULL : hash,
        .made_ms = (int64_t)trial->builds_recorded++,
        .seconds = world->scenario.build_cost,
        .clean = clean,
        .cached = cached,
        .stale = cached,
    };
    record(trial, (struct trial_observation){.build = build});
}

void trial_cache(struct trial *trial, size_t commit)
{
    record_build(trial, commit, true, true);
}

/* Forgets all observations, as the driver does when the builds so far cannot be trusted. */
static void start_over(struct trial *trial)
{
    trial->observation_count = 0;
    trial->options.restarts++;
    for (size_t i = 0; i < trial->world.count; i++) {
        trial->world.commits[i].clean = (struct world_build){0};
        trial->world.commits[i].incremental = (struct world_build){0};
    }
    trial_restart(trial);
}

static struct search_launch launch(struct trial *trial, const struct search_task_spec *task_spec,
                                   size_t machine, size_t index)
{
    struct world *world = &trial->world;
    const struct world_commit *commit = &world->commits[index];
    const struct world_build *build =
        task_spec->clean || !commit->incremental.hash[0] ? &commit->clean : &commit->incremental;
    assert(!commit->broken && build->hash[0]);
    struct search_launch result = {world->history[index].id, keep(trial, build->hash),
                                   .seconds = TIMEOUT_SECONDS};
    if (world_hangs(world, index)) {
        result.timed_out = true;
        return result;
    }
    size_t all = world->scenario.series;
    size_t wanted = task_spec->series_count ? task_spec->series_count : all;
    size_t count = task_spec->series_count ? task_spec->series[wanted - 1] + 1 : all;
    double *values = ARENA_ARRAY(&trial->arena, double, count);
    for (size_t i = 0; i < count; i++) {
        values[i] = NAN;
    }
    for (size_t i = 0; i < wanted; i++) {
        size_t series = task_spec->series_count ? task_spec->series[i] : i;
        double value = world_run(world, machine, index, series) * exp(build->offset);
        value = trial->higher_is_better ? 1e6 / value : value;
        values[series] = trial->distort ? trial->distort(value, index, series) : value;
    }
    result.seconds = (double)wanted;
    result.values = values;
    result.value_count = count;
    return result;
}

static size_t machine_count(const struct trial *trial)
{
    const struct scenario *scenario = &trial->world.scenario;
    return trial->one_machine && !scenario->showing ? 1 : scenario->machines;
}

static void run_block(struct trial *trial, const struct search_task_spec *task_spec, size_t machine)
{
    struct world *world = &trial->world;
    const char *host = HOSTS[machine];
    if (trial->shares_hosts) {
        machine = random_below(&world->random, world->scenario.machines);
    }
    size_t count = task_spec->commit_count;
    /* Real machines wander, which makes a long block of one build worthless. */
    size_t alone = 0;
    while (alone < count && task_spec->commits[alone] == task_spec->commits[0]) {
        alone++;
    }
    assert(alone <= MAX_LAUNCHES_ALONE || trial->has_timed_out);
    if (random_unit(&world->random) < trial->cut_chance) {
        count = random_below(&world->random, count);
    }
    struct search_launch *launches = ARENA_ARRAY(&trial->arena, struct search_launch, count);
    struct search_block block = {
        machine, host, task_spec->purpose, task_spec->tag, task_spec->clean, launches, 0};
    const char *timed_out = NULL;
    for (size_t i = 0; i < count && !timed_out; i++) {
        launches[i] = launch(trial, task_spec, machine, world_commit_of(task_spec->commits[i]));
        block.launch_count++;
        timed_out = launches[i].timed_out ? launches[i].commit : NULL;
    }
    record(trial, (struct trial_observation){.block = block});
    if (timed_out) {
        trial->has_timed_out = true;
        record(trial, (struct trial_observation){.timed_out = timed_out});
    }
}

static double free_at(const struct trial *trial, size_t machine)
{
    double time = trial->now;
    for (size_t i = 0; i < trial->task_count; i++) {
        time = trial->tasks[i].machine == machine ? fmax(time, trial->tasks[i].end) : time;
    }
    return time;
}

static size_t choose_machine(struct trial *trial, const struct search_task_spec *spec)
{
    if (spec->placement != SEARCH_PLACE_ANYWHERE) {
        return strtoul(spec->hosts[0], NULL, 10);
    }
    if (!trial->overlaps) {
        return spec->kind == SEARCH_TASK_BLOCK
                   ? random_below(&trial->world.random, machine_count(trial))
                   : 0;
    }
    size_t count = machine_count(trial);
    size_t first = random_below(&trial->world.random, count);
    size_t best = first;
    for (size_t i = 1; i < count; i++) {
        best =
            free_at(trial, (first + i) % count) < free_at(trial, best) ? (first + i) % count : best;
    }
    return best;
}

static double duration_of(const struct trial *trial, const struct search_task_spec *spec)
{
    const struct scenario *scenario = &trial->world.scenario;
    return spec->kind == SEARCH_TASK_BUILD
               ? scenario->build_cost
               : (double)(spec->commit_count *
                          (spec->series_count ? spec->series_count : scenario->series));
}

/* Tells whether the search was started over, which ends its decision. */
static bool perform(struct trial *trial, const struct search_task_spec *spec, size_t machine)
{
    trial->machine_time += duration_of(trial, spec);
    if (spec->kind == SEARCH_TASK_BLOCK) {
        run_block(trial, spec, machine);
        return false;
    }
    size_t commit = world_commit_of(spec->commits[0]);
    bool clean = spec->clean || !trial->options.incremental;
    bool restart = spec->restart;
    if (restart) {
        start_over(trial);
    }
    record_build(trial, commit, clean, false);
    return restart;
}

static const char *const *keep_all(struct trial *trial, const char *const *texts, size_t count)
{
    const char **kept = ARENA_ARRAY(&trial->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        kept[i] = keep(trial, texts[i]);
    }
    return kept;
}

/* Durations vary a little, so that tasks end in another order than they began. */
static void advance_lab(struct trial *trial, const struct search_decision *decision)
{
    for (size_t i = decision->cancelled_count; i-- > 0;) {
        struct trial_task *task = &trial->tasks[decision->cancelled[i]];
        trial->machine_time += fmax(0, trial->now - task->start);
        *task = trial->tasks[--trial->task_count];
    }
    for (size_t i = 0; i < decision->task_spec_count; i++) {
        struct trial_task task = {decision->task_specs[i],
                                  choose_machine(trial, &decision->task_specs[i]), 0, 0};
        task.spec.commits = keep_all(trial, task.spec.commits, task.spec.commit_count);
        task.spec.hosts = keep_all(trial, task.spec.hosts, task.spec.host_count);
        task.spec.series = task.spec.series_count
                               ? arena_copy(&trial->arena, task.spec.series, task.spec.series_count,
                                            sizeof(size_t))
                               : NULL;
        task.start = free_at(trial, task.machine);
        task.end = task.start + duration_of(trial, &task.spec) *
                                    (0.95 + 0.1 * random_unit(&trial->world.random));
        *MEMORY_APPEND(trial->tasks, trial->task_count, trial->task_capacity) = task;
    }
    size_t next = 0;
    for (size_t i = 1; i < trial->task_count; i++) {
        next = trial->tasks[i].end < trial->tasks[next].end ? i : next;
    }
    if (decision->progress.stage != SEARCH_STAGE_FINISHED) {
        assert(trial->task_count > 0 && trial->task_count <= trial->width);
        struct trial_task task = trial->tasks[next];
        trial->tasks[next] = trial->tasks[--trial->task_count];
        trial->now = task.end;
        perform(trial, &task.spec, task.machine);
    }
}

bool trial_round(struct trial *trial)
{
    if (!trial->search) {
        trial_restart(trial);
    }
    /* The machines are listed from a seeded start, so that those that show a step may come last. */
    const char *hosts[WORLD_MAX_MACHINES];
    struct search_task_spec pending[WORLD_MAX_MACHINES];
    size_t machines = machine_count(trial);
    struct search_lab lab = {pending, trial->task_count, trial->width, hosts,
                             .host_count =
                                 machines < SEARCH_MAX_HOSTS ? machines : SEARCH_MAX_HOSTS};
    lab.host_count = trial->width > 1 && !trial->overlaps ? 0 : lab.host_count;
    for (size_t i = 0; i < lab.host_count; i++) {
        hosts[i] = HOSTS[(i + trial->options.seed) % machines];
    }
    for (size_t i = 0; i < trial->task_count; i++) {
        pending[i] = trial->tasks[i].spec;
    }
    const struct search_decision *decision = search_decide(trial->search, &lab);
    bool finished = decision->progress.stage == SEARCH_STAGE_FINISHED;
    assert(decision->progress.fraction_done >= 0 && decision->progress.fraction_done <= 1);
    double *estimate =
        *MEMORY_APPEND(trial->estimates, trial->estimate_count, trial->estimate_capacity);
    estimate[0] = trial->now;
    estimate[1] = decision->progress.seconds_left;
    if (trial->overlaps) {
        advance_lab(trial, decision);
        return !finished;
    }
    assert(finished == (decision->task_spec_count == 0) &&
           decision->task_spec_count <= trial->width);
    trial->build_rounds += !finished && decision->task_specs[0].kind == SEARCH_TASK_BUILD &&
                           decision->progress.stage != SEARCH_STAGE_CONFIRMING;
    trial->now += finished ? 0 : duration_of(trial, decision->task_specs);
    for (size_t i = 0; i < decision->task_spec_count; i++) {
        if (perform(trial, &decision->task_specs[i],
                    choose_machine(trial, &decision->task_specs[i]))) {
            break;
        }
    }
    return !finished;
}

const struct search_verdict *trial_finish(struct trial *trial)
{
    while (trial_round(trial)) {
    }
    return search_verdict(trial->search);
}

struct tally {
    size_t suspects, hits;
};

static void judge_effect(const struct world *world, const struct search_culprit *culprit,
                         const struct search_effect *effect, struct tally *tally,
                         struct trial_score *score)
{
    size_t guilty = 0;
    for (size_t i = 0; i < culprit->candidate_count; i++) {
        guilty += world_is_guilty(world, world_commit_of(culprit->candidates[i]), effect->series);
    }
    bool named = culprit->reason == SEARCH_REASON_NONE;
    bool short_enough =
        world->scenario.slack > 1 && culprit->candidate_count <= world->scenario.slack;
    tally->suspects++;
    tally->hits += guilty && (named || short_enough);
    score->wrong = guilty ? score->wrong : 1;
    if (named && world->scenario.sigma > 0 && !isnan(effect->ratio)) {
        double ratio = exp(*world_level(world, world_commit_of(culprit->after), effect->series) -
                           *world_level(world, world_commit_of(culprit->before), effect->series));
        ratio =
            world->scenario.slow_share > 0 ? 1 + (ratio - 1) * world->scenario.slow_share : ratio;
        score->intervals++;
        score->covered += effect->ratio_low <= ratio && ratio <= effect->ratio_high;
    }
}

struct trial_score trial_judge(struct trial *trial)
{
    const struct search_verdict *verdict = trial_finish(trial);
    const struct world *world = &trial->world;
    const struct scenario *scenario = &world->scenario;
    struct trial_score score = {.builds = (double)world->builds, .runs = (double)world->runs};
    score.cost =
        trial->overlaps ? trial->machine_time : score.builds * scenario->build_cost + score.runs;
    score.time = trial->now;
    size_t middle = 0;
    while (middle + 1 < trial->estimate_count &&
           trial->estimates[middle + 1][0] <= trial->now / 2) {
        middle++;
    }
    score.forecasts =
        fabs(log2(trial->estimates[middle][1] / (trial->now - trial->estimates[middle][0]))) <= 1;
    score.missed = world->culprit_count && verdict->status == SEARCH_STATUS_NOT_REPRODUCED;
    struct tally *tallies = ARENA_ARRAY(&trial->arena, struct tally, scenario->series);
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        for (size_t at = 0; at < culprit->effect_count; at++) {
            const struct search_effect *effect = &culprit->effects[at];
            if (effect->change == SEARCH_CHANGE_REGRESSION) {
                judge_effect(world, culprit, effect, &tallies[effect->series], &score);
            }
        }
    }
    /* Where the ends differ but no commit is guilty, giving up is right too. */
    bool fair_ending = world->culprit_count || scenario->slack > 1 ||
                       verdict->status == SEARCH_STATUS_NOT_REPRODUCED;
    for (size_t series = 0; series < scenario->series; series++) {
        size_t guilty = 0;
        for (size_t i = 0; i < world->culprit_count; i++) {
            guilty += world_is_guilty(world, world->culprits[i], series);
        }
        bool right = tallies[series].suspects == guilty && tallies[series].hits == guilty;
        score.right += (double)(right && fair_ending) / scenario->series;
    }
    return score;
}
