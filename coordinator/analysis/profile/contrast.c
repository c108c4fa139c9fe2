#include "coordinator/analysis/profile/contrast.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/text.h"

/* A function's samples are about Poisson, so their noise is the root of their number. */
#define NOISE_DEVIATIONS 3
/* A machine's speed also wanders between two launches, by about this much. */
#define WANDER_SHARE 0.05
/* Smaller parts of the slowdown are not listed. */
#define LEAST_SHARE 0.02
/* Profiles whose totals show less than this part of the measured change ran for a fixed time. */
#define FIXED_TIME_SHARE 0.25
/* They may be brought to the measured ratio by up to this factor, which is the machine's doing. */
#define LARGEST_CORRECTION 1.15
/* Where no call links a vanished function to a gainer, their costs must agree this well. */
#define MOVED_TOLERANCE 0.3

enum {
    MAX_MOVERS = 100 /* Of each sign; the rest are too small to matter. */
};

/* Gives each call's own cost in that profile, leaving none in the tree. The caller frees them. */
static double *take_costs(struct profile *tree, const struct doc *stored, size_t room,
                          double *samples)
{
    tree->samples = 0;
    profile_decode(tree, stored);
    double *costs = memory_array(room, sizeof *costs);
    for (size_t i = 0; i < tree->call_count; i++) {
        costs[i] = tree->calls[i].cost;
        tree->calls[i].cost = 0;
    }
    *samples = tree->samples;
    return costs;
}

static double sum_of(const double *costs, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += costs[i];
    }
    return sum;
}

/* As `test_parse` is of `tests/t.py::test_parse[large]`. */
static bool is_entry_of(const char *benchmark, const char *function)
{
    const char *found =
        strncasecmp(function, "test", 4) == 0 || strncasecmp(function, "bench", 5) == 0
            ? strstr(benchmark, function)
            : NULL;
    for (; found; found = strstr(found + 1, function)) {
        if ((found == benchmark || strchr(":./ ", found[-1])) &&
            strchr("[( ", found[strlen(function)])) {
            return true;
        }
    }
    return false;
}

/* A harness's own start can outweigh the benchmark, and stretching would make it a gainer. So where
 * both profiles show the benchmark's function, only what lies under that counts. */
static void focus(const struct profile *tree, const char *benchmark, double *own[2],
                  double samples[2])
{
    bool *inside = memory_array(tree->call_count + 1, sizeof *inside);
    double kept[2] = {0};
    for (size_t i = 1; i < tree->call_count; i++) {
        inside[i] = inside[tree->calls[i].caller] ||
                    is_entry_of(benchmark, tree->functions[tree->calls[i].function].name);
        kept[0] += inside[i] ? own[0][i] : 0;
        kept[1] += inside[i] ? own[1][i] : 0;
    }
    for (size_t side = 0; side < 2 && kept[0] > 0 && kept[1] > 0; side++) {
        samples[side] *= kept[side] / sum_of(own[side], tree->call_count);
        for (size_t i = 0; i < tree->call_count; i++) {
            own[side][i] = inside[i] ? own[side][i] : 0;
        }
    }
    free(inside);
}

static int by_added(const void *left, const void *right)
{
    const struct contrast_function *one = left;
    const struct contrast_function *other = right;
    return one->added != other->added
               ? (one->added < other->added) - (one->added > other->added)
               : (one->function > other->function) - (one->function < other->function);
}

static bool are_linked(const struct contrast *contrast, const struct contrast_function *one,
                       const struct contrast_function *other)
{
    const struct profile *tree = &contrast->calls;
    for (size_t i = 1; i < tree->call_count; i++) {
        if (tree->calls[i].depth > 1) {
            const struct profile_function *callee = &tree->functions[tree->calls[i].function];
            const struct profile_function *caller =
                &tree->functions[tree->calls[tree->calls[i].caller].function];
            if ((callee == one->function && caller == other->function) ||
                (caller == one->function && callee == other->function)) {
                return true;
            }
        }
    }
    return false;
}

/* How surely a loser's cost went to a gainer; 0 if it did not. */
static int kinship(const struct contrast *contrast, const struct contrast_function *loser,
                   const struct contrast_function *gainer)
{
    bool vanished = loser->after == 0;
    bool appeared = gainer->before == 0;
    if (text_equal(loser->function->name, gainer->function->name)) {
        return 4; /* It went to another file. */
    }
    if ((vanished || appeared) && are_linked(contrast, loser, gainer)) {
        return 3; /* It was inlined, or taken out of its caller. */
    }
    bool alike = fabs(gainer->added + loser->added) < -MOVED_TOLERANCE * loser->added;
    return vanished && appeared ? 1 + alike : vanished && alike;
}

/* The functions are sorted, so the gainers come first and the losers last. */
static void cancel_moves(struct contrast *contrast)
{
    struct contrast_function *all = contrast->functions;
    size_t count = contrast->function_count;
    for (size_t lost = 0; lost < count && lost < MAX_MOVERS && all[count - 1 - lost].added < 0;
         lost++) {
        struct contrast_function *loser = &all[count - 1 - lost];
        struct contrast_function *heir = NULL;
        int best = 0;
        for (size_t i = 0; i < count && i < MAX_MOVERS; i++) {
            int kin = all[i].added > 0 ? kinship(contrast, loser, &all[i]) : 0;
            heir = kin > best ? &all[i] : heir;
            best = kin > best ? kin : best;
        }
        if (heir) {
            double moved = fmin(heir->added, -loser->added);
            heir->added -= moved;
            loser->added += moved;
        }
    }
}

/* Spreads each gainer's share over its calls, and gives it to every function above those. */
static void trace_paths(struct contrast *contrast, const double *before, const double *after)
{
    const struct profile *tree = &contrast->calls;
    size_t *ranks = memory_array(tree->function_count + 1, sizeof *ranks);
    double *grown = memory_array(tree->function_count + 1, sizeof *grown);
    size_t *credited_for = memory_array(tree->function_count + 1, sizeof *credited_for);
    for (size_t i = 0; i < contrast->function_count; i++) {
        ranks[contrast->functions[i].function - tree->functions] = i;
    }
    for (size_t i = 1; i < tree->call_count; i++) {
        grown[tree->calls[i].function] += fmax(0, after[i] - before[i]);
    }
    for (size_t i = 1; i < tree->call_count; i++) {
        size_t function = tree->calls[i].function;
        double share = contrast->functions[ranks[function]].share;
        if (share > 0 && after[i] > before[i]) {
            share *= (after[i] - before[i]) / grown[function];
            for (size_t at = i; at != PROFILE_ROOT; at = tree->calls[at].caller) {
                size_t above = tree->calls[at].function;
                contrast->functions[ranks[above]].path_share +=
                    credited_for[above] == i ? 0 : share;
                credited_for[above] = i;
            }
        }
    }
    free(credited_for);
    free(grown);
    free(ranks);
}

/* `quanta` is the cost of one sample on each side, or 0. */
static void rank_functions(struct contrast *contrast, const double quanta[2], double slowdown)
{
    struct contrast_function *all = contrast->functions;
    for (size_t i = 0; i < contrast->function_count; i++) {
        all[i].added = all[i].after - all[i].before;
    }
    qsort(all, contrast->function_count, sizeof *all, by_added);
    cancel_moves(contrast);
    double gained = 0;
    for (size_t i = 0; i < contrast->function_count; i++) {
        double noise =
            NOISE_DEVIATIONS * sqrt(quanta[0] * all[i].before + quanta[1] * all[i].after) +
            (quanta[0] > 0 ? WANDER_SHARE * all[i].before : 0);
        all[i].added = all[i].added > noise ? all[i].added : 0;
        gained += all[i].added;
    }
    for (size_t i = 0; i < contrast->function_count; i++) {
        double share = all[i].added > 0 ? all[i].added / fmax(gained, slowdown) : 0;
        all[i].share = share >= LEAST_SHARE ? share : 0;
        all[i].added = share >= LEAST_SHARE ? all[i].added : 0;
        contrast->gainer_count += share >= LEAST_SHARE;
    }
    qsort(all, contrast->function_count, sizeof *all, by_added);
}

void contrast_init(struct contrast *contrast, const struct doc *before, const struct doc *after,
                   double ratio, const char *benchmark)
{
    *contrast = (struct contrast){0};
    struct profile *tree = &contrast->calls;
    profile_init(tree);
    size_t room = doc_count(doc_get(before, "calls")) + doc_count(doc_get(after, "calls")) + 1;
    double samples[2];
    double *own[2];
    own[0] = take_costs(tree, before, room, &samples[0]);
    own[1] = take_costs(tree, after, room, &samples[1]);
    contrast->unit = tree->unit;
    if (benchmark) {
        focus(tree, benchmark, own, samples);
    }

    double totals[2] = {sum_of(own[0], room), sum_of(own[1], room)};
    double factor = ratio * totals[0] / totals[1];
    bool usable = isfinite(factor) && factor > 0;
    contrast->stretched = usable && benchmark && ratio != 1 &&
                          log(totals[1] / totals[0]) / log(ratio) < FIXED_TIME_SHARE;
    bool corrects = usable && samples[0] > 0 && fabs(log(factor)) < log(LARGEST_CORRECTION);
    factor = contrast->stretched || corrects ? factor : 1;
    totals[1] *= factor;

    contrast->function_count = tree->function_count;
    contrast->functions = memory_array(tree->function_count + 1, sizeof *contrast->functions);
    for (size_t i = 0; i < tree->function_count; i++) {
        contrast->functions[i].function = &tree->functions[i];
    }
    for (size_t i = 0; i < tree->call_count; i++) {
        own[1][i] *= factor;
        if (i != PROFILE_ROOT) {
            contrast->functions[tree->calls[i].function].before += own[0][i];
            contrast->functions[tree->calls[i].function].after += own[1][i];
        }
    }
    double quanta[2];
    for (size_t side = 0; side < 2; side++) {
        quanta[side] = samples[side] > 0 ? totals[side] / samples[side] : 0;
    }
    rank_functions(contrast, quanta, totals[1] - totals[0]);
    trace_paths(contrast, own[0], own[1]);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = tree->call_count; i-- > 1;) {
            own[side][tree->calls[i].caller] += own[side][i];
        }
    }
    contrast->before = own[0];
    contrast->after = own[1];
}

void contrast_clear(struct contrast *contrast)
{
    profile_clear(&contrast->calls);
    free(contrast->before);
    free(contrast->after);
    free(contrast->functions);
    *contrast = (struct contrast){0};
}
