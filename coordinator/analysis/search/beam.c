#include "coordinator/analysis/search/beam.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/random.h"
#include "common/sample.h"
#include "coordinator/analysis/stats/matrix.h"

#define BEAM_WIDTH 3
#define MAX_EXPANSIONS 160
/* Hypotheses this far below the best, in log chance, are dropped. */
#define NEGLIGIBLE 12.0

/* Until the search ends, a hypothesis' `chance` is its log score. Sets are known by their keys. */
struct explorer {
    const struct beam_model *model;
    struct arena *arena;
    struct beam_hypothesis *found;
    uint64_t *keys;
    size_t count, capacity, key_capacity;
    uint64_t expanded[MAX_EXPANSIONS];
    size_t expanded_count;
    double best;
    double *scores; /* Of the stem with one more gap: by gap, then by setting. */
};

static uint64_t key_of(const struct beam_set *set)
{
    uint64_t key = 0;
    for (size_t i = 0; i < set->count; i++) {
        key ^= random_next(&(struct random){set->gaps[i] + 1});
    }
    return key;
}

static bool has_key(const uint64_t *keys, size_t count, uint64_t key)
{
    for (size_t i = 0; i < count; i++) {
        if (keys[i] == key) {
            return true;
        }
    }
    return false;
}

bool beam_set_meets(const struct beam_set *set, size_t first, size_t last)
{
    for (size_t i = 0; i < set->count; i++) {
        if (first <= set->gaps[i] && set->gaps[i] <= last) {
            return true;
        }
    }
    return false;
}

static struct beam_set with_gap(struct beam_set set, size_t gap)
{
    size_t at = set.count++;
    for (; at > 0 && set.gaps[at - 1] > gap; at--) {
        set.gaps[at] = set.gaps[at - 1];
    }
    set.gaps[at] = (uint16_t)gap;
    return set;
}

static struct beam_set without_step(struct beam_set set, size_t step)
{
    set.count--;
    memmove(&set.gaps[step], &set.gaps[step + 1], (set.count - step) * sizeof(set.gaps[0]));
    return set;
}

/* The prior odds that the step of this number, counted from 1, brings. */
static double step_odds(const struct beam_model *model, size_t number)
{
    const struct search_parameters *parameters = model->parameters;
    if (number == 1) {
        return model->first_step_odds;
    }
    return number * (number == 2 ? parameters->second_step_odds : parameters->further_step_odds);
}

/* Leaves L^-1 pull in `mean`, and gives the log of the precision's determinant. */
static double factor_sizes(const struct beam_model *model, const struct beam_set *set,
                           const struct offsets_setting *setting, struct beam_sizes *sizes)
{
    for (size_t i = 0; i < set->count; i++) {
        sizes->mean[i] = setting->pull[set->gaps[i]];
        for (size_t j = 0; j <= i; j++) {
            sizes->factor[i * set->count + j] =
                setting->gram[set->gaps[i] * model->gap_count + set->gaps[j]] +
                (i == j) / model->step_variance;
        }
    }
    double log_determinant = matrix_factor(sizes->factor, set->count);
    matrix_solve_lower(sizes->factor, set->count, sizes->mean);
    return log_determinant;
}

void beam_sizes(const struct beam_model *model, const struct beam_set *set, size_t setting,
                struct beam_sizes *sizes)
{
    factor_sizes(model, set, &model->offsets->settings[setting], sizes);
    matrix_solve_upper(sizes->factor, set->count, sizes->mean);
}

double beam_error(const struct beam_sizes *sizes, size_t count, size_t step)
{
    double unit[BEAM_MAX_STEPS] = {0};
    unit[step] = 1;
    matrix_solve_lower(sizes->factor, count, unit);
    return sqrt(matrix_dot(unit, unit, count));
}

/* Gives the stem's own score, and scores each set with one gap more by a rank-one update. */
static double score_setting(struct explorer *explorer, const struct beam_set *stem, size_t at)
{
    const struct beam_model *model = explorer->model;
    const struct offsets_setting *setting = &model->offsets->settings[at];
    struct beam_sizes sizes;
    double score = setting->log_evidence - factor_sizes(model, stem, setting, &sizes) / 2;
    score += matrix_dot(sizes.mean, sizes.mean, stem->count) / 2;
    for (size_t i = 0; i < stem->count; i++) {
        score += log(step_odds(model, i + 1) * model->masses[stem->gaps[i]] /
                     sqrt(model->step_variance));
    }
    double odds = step_odds(model, stem->count + 1);
    for (size_t gap = 0; gap < model->gap_count; gap++) {
        const double *row = &setting->gram[gap * model->gap_count];
        double shared[BEAM_MAX_STEPS];
        for (size_t i = 0; i < stem->count; i++) {
            shared[i] = row[stem->gaps[i]];
        }
        matrix_solve_lower(sizes.factor, stem->count, shared);
        double precision =
            fmax(0, row[gap] - matrix_dot(shared, shared, stem->count)) + 1 / model->step_variance;
        double pull = setting->pull[gap] - matrix_dot(shared, sizes.mean, stem->count);
        explorer->scores[gap * model->offsets->count + at] =
            score + pull * pull / precision / 2 +
            log(odds * model->masses[gap] / sqrt(precision * model->step_variance));
    }
    return score;
}

static void consider(struct explorer *explorer, const struct beam_set *set, const double *scores)
{
    size_t settings = explorer->model->offsets->count;
    double top = -INFINITY;
    for (size_t i = 0; i < settings; i++) {
        top = scores[i] > top ? scores[i] : top;
    }
    if (explorer->count && !(top > explorer->best - NEGLIGIBLE)) {
        return;
    }
    uint64_t key = key_of(set);
    if (has_key(explorer->keys, explorer->count, key)) {
        return;
    }
    double *shares = arena_copy(explorer->arena, scores, settings, sizeof(double));
    double score = sample_normalize_logs(shares, settings);
    explorer->best = fmax(explorer->best, score);
    explorer->keys = memory_reserve(explorer->keys, &explorer->key_capacity, explorer->count + 1,
                                    sizeof(uint64_t));
    explorer->keys[explorer->count] = key;
    *MEMORY_APPEND(explorer->found, explorer->count, explorer->capacity) =
        (struct beam_hypothesis){*set, score, shares};
}

/* False if the stem has been expanded before. Otherwise *gain_gap is the gap that adds most to it
 * where builds do not differ, or SIZE_MAX if none adds anything. */
static bool expand(struct explorer *explorer, const struct beam_set *stem, size_t *gain_gap)
{
    uint64_t key = key_of(stem);
    *gain_gap = SIZE_MAX;
    if (explorer->expanded_count == MAX_EXPANSIONS ||
        has_key(explorer->expanded, explorer->expanded_count, key)) {
        return false;
    }
    explorer->expanded[explorer->expanded_count++] = key;

    size_t settings = explorer->model->offsets->count;
    double own[OFFSETS_MAX_SETTINGS] = {0};
    for (size_t at = 0; at < settings; at++) {
        own[at] = score_setting(explorer, stem, at);
    }
    consider(explorer, stem, own);
    double best = own[0];
    for (size_t gap = 0; stem->count < BEAM_MAX_STEPS && gap < explorer->model->gap_count; gap++) {
        const double *scores = &explorer->scores[gap * settings];
        if (!beam_set_meets(stem, gap, gap)) {
            struct beam_set set = with_gap(*stem, gap);
            consider(explorer, &set, scores);
            *gain_gap = scores[0] > best ? gap : *gain_gap;
            best = fmax(best, scores[0]);
        }
    }
    return true;
}

/* A staircase passes for large offsets until most of its steps are in, which would stop the beam
 * short of it. */
static void climb_without_offsets(struct explorer *explorer)
{
    struct beam_set set = {0};
    size_t gap = 0;
    while (expand(explorer, &set, &gap) && gap != SIZE_MAX) {
        set = with_gap(set, gap);
    }
}

static size_t find_leaders(const struct explorer *explorer, struct beam_set *leaders)
{
    double scores[BEAM_WIDTH + 1];
    struct beam_set const *sets[BEAM_WIDTH + 1];
    size_t count = 0;
    for (size_t i = 0; i < explorer->count; i++) {
        size_t at = count;
        for (; at > 0 && scores[at - 1] < explorer->found[i].chance; at--) {
            scores[at] = scores[at - 1];
            sets[at] = sets[at - 1];
        }
        scores[at] = explorer->found[i].chance;
        sets[at] = &explorer->found[i].set;
        count += count < BEAM_WIDTH;
    }
    for (size_t i = 0; i < count; i++) {
        leaders[i] = *sets[i];
    }
    return count;
}

/* Expanding the best with one step left out tries that step in every other gap. */
static bool expand_leaders(struct explorer *explorer)
{
    struct beam_set leaders[BEAM_WIDTH];
    size_t count = find_leaders(explorer, leaders);
    size_t gap = 0;
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        any |= expand(explorer, &leaders[i], &gap);
        for (size_t step = 0; i == 0 && step < leaders[0].count; step++) {
            struct beam_set stem = without_step(leaders[0], step);
            any |= expand(explorer, &stem, &gap);
        }
    }
    return any;
}

static int likeliest_first(const void *left, const void *right)
{
    double a = ((const struct beam_hypothesis *)left)->chance;
    double b = ((const struct beam_hypothesis *)right)->chance;
    return (a < b) - (a > b);
}

void beam_init(struct beam *beam, struct arena *arena, const struct beam_model *model)
{
    struct explorer explorer = {
        .model = model,
        .arena = arena,
        .best = -INFINITY,
        .scores = ARENA_ARRAY(arena, double, model->gap_count * model->offsets->count),
    };
    climb_without_offsets(&explorer);
    while (expand_leaders(&explorer)) {
    }

    *beam = (struct beam){ARENA_ARRAY(arena, struct beam_hypothesis, explorer.count), .count = 0};
    double total = 0;
    for (size_t i = 0; i < explorer.count; i++) {
        struct beam_hypothesis hypothesis = explorer.found[i];
        if (hypothesis.chance > explorer.best - NEGLIGIBLE) {
            hypothesis.chance = exp(hypothesis.chance - explorer.best);
            total += hypothesis.chance;
            beam->hypotheses[beam->count++] = hypothesis;
        }
    }
    for (size_t i = 0; i < beam->count; i++) {
        beam->hypotheses[i].chance /= total;
    }
    beam->log_evidence = explorer.best + log(total);
    qsort(beam->hypotheses, beam->count, sizeof(*beam->hypotheses), likeliest_first);
    free(explorer.found);
    free(explorer.keys);
}
