#include "tests/search/trial.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

#include "common/memory.h"

#define TIMEOUT_SECONDS 100
#define MAX_LAUNCHES_ALONE 6

/* One of the three is set. */
struct trial_fact {
    struct search_build build;
    struct search_block block;
    const char *timed_out;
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
    free(trial->facts);
    world_clear(&trial->world);
}

static void tell(struct trial *trial, const struct trial_fact *fact)
{
    if (fact->build.commit) {
        search_add_build(trial->search, &fact->build);
    } else if (fact->timed_out) {
        search_add_unusable(trial->search, fact->timed_out, true, TIMEOUT_SECONDS);
    } else {
        search_add_block(trial->search, &fact->block);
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
    for (size_t i = 0; i < trial->fact_count; i++) {
        tell(trial, &trial->facts[i]);
    }
}

static void record(struct trial *trial, struct trial_fact fact)
{
    *MEMORY_APPEND(trial->facts, trial->fact_count, trial->fact_capacity) = fact;
    if (trial->search) {
        tell(trial, &fact);
    }
}

static void record_build(struct trial *trial, size_t index, bool clean, bool cached)
{
    struct world *world = &trial->world;
    struct world_commit *commit = &world->commits[index];
    bool *built = clean ? &commit->built_clean : &commit->built;
    assert(!*built);
    *built = true;
    size_t artifact = commit->artifact;
    const char *hash = world->history[artifact].id;
    if (!clean && commit->stale != 0) {
        char text[32];
        int length = snprintf(text, sizeof(text), "stale %zu", index);
        hash = arena_copy(&trial->arena, text, length + 1, 1);
    }
    struct search_build build = {world->history[index].id, commit->broken ? NULL : hash,
                                 world->scenario.build_cost, clean, cached};
    record(trial, (struct trial_fact){.build = build});
}

void trial_cache(struct trial *trial, size_t commit)
{
    record_build(trial, commit, true, true);
}

static struct search_launch launch(struct trial *trial, const struct search_wish *wish,
                                   size_t machine, size_t index)
{
    struct world *world = &trial->world;
    const struct world_commit *commit = &world->commits[index];
    assert(!commit->broken && (commit->built_clean || (commit->built && !wish->clean)));
    size_t all = world->scenario.series;
    size_t wanted = wish->series_count ? wish->series_count : all;
    size_t count = wish->series_count ? wish->series[wanted - 1] + 1 : all;
    double *values = ARENA_ARRAY(&trial->arena, double, count);
    for (size_t i = 0; i < count; i++) {
        values[i] = NAN;
    }
    for (size_t i = 0; i < wanted; i++) {
        size_t series = wish->series_count ? wish->series[i] : i;
        double value = world_run(world, machine, index, series);
        value *= commit->built && !wish->clean ? 1 + commit->stale : 1;
        value = trial->higher_is_better ? 1e6 / value : value;
        values[series] = trial->distort ? trial->distort(value, index, series) : value;
    }
    return (struct search_launch){world->history[index].id, (double)wanted, values, count};
}

static void run_block(struct trial *trial, const struct search_wish *wish)
{
    struct world *world = &trial->world;
    size_t machine =
        trial->one_machine ? 0 : random_below(&world->random, world->scenario.machines);
    size_t count = wish->commit_count;
    /* Real machines wander, which makes a long block of one build worthless. */
    assert(count <= MAX_LAUNCHES_ALONE || wish->commits[0] != wish->commits[1]);
    if (random_unit(&world->random) < trial->cut_chance) {
        count = random_below(&world->random, count);
    }
    struct search_launch *launches = ARENA_ARRAY(&trial->arena, struct search_launch, count);
    struct search_block block = {machine, wish->purpose, wish->tag, wish->clean, launches, 0};
    const char *timed_out = NULL;
    for (size_t i = 0; i < count && !timed_out; i++) {
        size_t index = world_commit_of(wish->commits[i]);
        if (world->commits[index].times_out) {
            timed_out = world->history[index].id;
        } else {
            launches[block.launch_count++] = launch(trial, wish, machine, index);
        }
    }
    record(trial, (struct trial_fact){.block = block});
    if (timed_out) {
        record(trial, (struct trial_fact){.timed_out = timed_out});
    }
}

bool trial_round(struct trial *trial)
{
    if (!trial->search) {
        trial_restart(trial);
    }
    const struct search_decision *decision =
        search_decide(trial->search, &(struct search_lab){.width = trial->width});
    bool finished = decision->progress.stage == SEARCH_STAGE_FINISHED;
    assert(finished == (decision->wish_count == 0) && decision->wish_count <= trial->width);
    assert(decision->progress.fraction_done >= 0 && decision->progress.fraction_done <= 1);
    trial->build_rounds += !finished && decision->wishes[0].kind == SEARCH_WISH_BUILD;
    for (size_t i = 0; i < decision->wish_count; i++) {
        const struct search_wish *wish = &decision->wishes[i];
        if (wish->kind == SEARCH_WISH_BUILD) {
            world_build(&trial->world);
            record_build(trial, world_commit_of(wish->commits[0]),
                         wish->clean || !trial->options.incremental, false);
        } else {
            run_block(trial, wish);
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
    if (named && world->scenario.sigma > 0) {
        double ratio = exp(*world_level(world, world_commit_of(culprit->after), effect->series) -
                           *world_level(world, world_commit_of(culprit->before), effect->series));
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
    score.cost = score.builds * scenario->build_cost + score.runs;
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
