#include "coordinator/analysis/search/acquisition.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/analysis/stats/matrix.h"

/* The fit is cubic in the number of nodes. */
#define MAX_NODES 200
#define MAX_ROUNDS 32
#define UNLIKELY_GAP 1e-4

/* A new build is judged with each of these numbers of launches. */
static const double NEW_BUILD_LAUNCHES[] = {1, 3, 9, 27, 81};

/* What each likely answer expects further launches to show, and so how much they would tell. All
 * information is in nats, and is about the answer alone. */

#define PREDICTION_ANSWERS 10

/* One answer's beliefs, as a normal distribution. Levels are counted from the anchor's. */
struct prediction_view {
    const struct steps_answer *answer;
    double noise_factor;
    double *level, *covariance;
    double *fresh, *fresh_variance; /* Of another build with the same steps behind it as a node. */
    double *coupling_covariance;    /* Of each level with what a lone launch is compared with. */
    double coupling_level, coupling_variance;
};

struct prediction {
    const struct fit *fit;
    size_t anchor; /* The best measured node. */
    struct prediction_view views[PREDICTION_ANSWERS];
    size_t count;
};

/* A view is drawn from at most this many pairs of a hypothesis and a setting, and leaves out those
 * with less than this share of the likeliest. */
#define VIEW_PARTS 6
#define SMALLEST_PART 0.03

struct part {
    const struct beam_set *set;
    size_t setting;
    double weight;
};

static size_t find_parts(const struct steps *steps, const struct steps_answer *answer,
                         struct part *parts)
{
    size_t count = 0;
    for (size_t i = 0; i < steps->beam.count; i++) {
        const struct beam_hypothesis *hypothesis = &steps->beam.hypotheses[i];
        for (size_t setting = 0; steps->answer_of[i] == answer && setting < steps->offsets.count;
             setting++) {
            double weight = hypothesis->chance * hypothesis->shares[setting];
            size_t at = count;
            for (; at > 0 && parts[at - 1].weight < weight; at--) {
                parts[at] = parts[at - 1];
            }
            parts[at] = (struct part){&hypothesis->set, setting, weight};
            count += count < VIEW_PARTS;
        }
    }
    while (count > 1 && parts[count - 1].weight < SMALLEST_PART * parts[0].weight) {
        count--;
    }
    return count;
}

/* Given the steps' sizes b, the levels have the mean offsets + shrink S b. Fills each node's row
 * of shrink S, less the anchor's, and gives the anchor's own. */
static void find_loadings(const struct prediction *prediction,
                          const struct offsets_setting *setting, const struct beam_set *set,
                          double *loadings, double *of_anchor)
{
    size_t count = prediction->fit->count;
    for (size_t node = 0; node < count; node++) {
        double sum = 0;
        size_t column = count;
        for (size_t step = set->count; step-- > 0;) {
            while (column > set->gaps[step] + 1U) {
                sum += setting->shrink[node * count + --column];
            }
            loadings[node * set->count + step] = sum;
        }
    }
    for (size_t step = 0; step < set->count; step++) {
        of_anchor[step] = loadings[prediction->anchor * set->count + step];
        for (size_t node = 0; node < count; node++) {
            loadings[node * set->count + step] -= of_anchor[step];
        }
    }
}

/* Adds the part's first and second moments to the view. */
static void add_part(const struct prediction *prediction, const struct steps *steps,
                     struct part part, double *work, struct prediction_view *view)
{
    const struct offsets_setting *setting = &steps->offsets.settings[part.setting];
    size_t count = prediction->fit->count;
    size_t size = part.set->count;
    size_t anchor = prediction->anchor;
    const double *to_anchor = &setting->shrink[anchor * count];
    double *mean = work;
    double *loadings = work + count;
    double of_anchor[BEAM_MAX_STEPS];
    struct beam_sizes sizes;
    beam_sizes(&steps->model, part.set, part.setting, &sizes);
    find_loadings(prediction, setting, part.set, loadings, of_anchor);

    view->noise_factor += part.weight * setting->noise_factor;
    for (size_t i = 0; i < count; i++) {
        double *row = &loadings[i * size];
        mean[i] =
            setting->offsets[i] - setting->offsets[anchor] + matrix_dot(row, sizes.mean, size);
        view->level[i] += part.weight * mean[i];
        matrix_solve_lower(sizes.factor, size, row);
        for (size_t j = 0; j <= i; j++) {
            double own =
                setting->shrink[i * count + j] - to_anchor[i] - to_anchor[j] + to_anchor[anchor];
            view->covariance[i * count + j] +=
                part.weight * (setting->variance * own + mean[i] * mean[j] +
                               matrix_dot(row, &loadings[j * size], size));
        }

        double behind[BEAM_MAX_STEPS];
        for (size_t step = 0; step < size; step++) {
            behind[step] = (part.set->gaps[step] < i) - of_anchor[step];
        }
        double fresh = matrix_dot(behind, sizes.mean, size) - setting->offsets[anchor];
        matrix_solve_lower(sizes.factor, size, behind);
        view->fresh[i] += part.weight * fresh;
        view->fresh_variance[i] += part.weight * (setting->variance * (1 + to_anchor[anchor]) +
                                                  matrix_dot(behind, behind, size) + fresh * fresh);
    }
}

static void centre_view(const struct fit *fit, struct prediction_view *view)
{
    size_t count = fit->count;
    for (size_t i = 0; i < count; i++) {
        view->fresh_variance[i] -= view->fresh[i] * view->fresh[i];
        for (size_t j = 0; j <= i; j++) {
            view->covariance[i * count + j] -= view->level[i] * view->level[j];
            view->covariance[j * count + i] = view->covariance[i * count + j];
        }
    }
    for (size_t i = 0; i < count; i++) {
        view->coupling_covariance[i] =
            matrix_dot(&view->covariance[i * count], fit->coupling, count);
    }
    view->coupling_level = matrix_dot(view->level, fit->coupling, count);
    view->coupling_variance = matrix_dot(view->coupling_covariance, fit->coupling, count);
}

static void prediction_init(struct prediction *prediction, struct arena *arena,
                            const struct fit *fit, const struct steps *steps)
{
    size_t count = fit->count;
    *prediction = (struct prediction){.fit = fit, .anchor = fit_best_node(fit)};
    double *work = ARENA_ARRAY(arena, double, count *(BEAM_MAX_STEPS + 1));
    while (prediction->count < PREDICTION_ANSWERS && prediction->count < steps->answer_count) {
        struct prediction_view *view = &prediction->views[prediction->count];
        view->answer = steps->answers[prediction->count++];
        view->level = ARENA_ARRAY(arena, double, count *(count + 4));
        view->fresh = view->level + count;
        view->fresh_variance = view->fresh + count;
        view->coupling_covariance = view->fresh_variance + count;
        view->covariance = view->coupling_covariance + count;

        struct part parts[VIEW_PARTS + 1];
        size_t part_count = find_parts(steps, view->answer, parts);
        double total = 0;
        for (size_t i = 0; i < part_count; i++) {
            total += parts[i].weight;
        }
        for (size_t i = 0; i < part_count; i++) {
            parts[i].weight /= total;
            add_part(prediction, steps, parts[i], work, view);
        }
        centre_view(fit, view);
    }
}

struct outcome {
    double chance, mean, deviation;
};

static struct outcome outcome_of(const struct prediction_view *view, double mean, double variance,
                                 double noise)
{
    return (struct outcome){view->answer->chance, mean,
                            sqrt(fmax(0, variance) + noise * view->noise_factor)};
}

/* The mutual information between a draw from a mixture of normals and its component, estimated
 * from pairwise overlaps. Squared Bhattacharyya coefficients make it exact in both limits: for
 * means that nearly agree, and for those far apart. */
static double information(const struct outcome *outcomes, size_t count)
{
    double overlaps[2 * PREDICTION_ANSWERS] = {0};
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        const struct outcome *a = &outcomes[i];
        total += a->chance;
        overlaps[i] += a->chance;
        for (size_t j = 0; j < i; j++) {
            const struct outcome *b = &outcomes[j];
            double precision = 1 / (a->deviation * a->deviation + b->deviation * b->deviation);
            double distance = (a->mean - b->mean) * (a->mean - b->mean) * precision / 2;
            double overlap = 2 * a->deviation * b->deviation * precision * exp(-fmin(distance, 50));
            overlaps[i] += b->chance * overlap;
            overlaps[j] += a->chance * overlap;
        }
    }
    double nats = 0;
    for (size_t i = 0; i < count; i++) {
        nats -= outcomes[i].chance * log(overlaps[i] / total);
    }
    return nats;
}

/* Launches of one node alone, compared with what is known of the machine. */
static double prediction_alone(const struct prediction *prediction, size_t node, double launches)
{
    const struct fit *fit = prediction->fit;
    struct outcome outcomes[PREDICTION_ANSWERS];
    for (size_t i = 0; i < prediction->count; i++) {
        const struct prediction_view *view = &prediction->views[i];
        double variance = view->covariance[node * (fit->count + 1)] -
                          2 * view->coupling_covariance[node] + view->coupling_variance;
        outcomes[i] = outcome_of(view, view->level[node] - view->coupling_level, variance,
                                 fit->launch_variance / launches + fit->machine_variance);
    }
    return information(outcomes, prediction->count);
}

/* That many launches of each of two nodes, in turn. */
static double prediction_pair(const struct prediction *prediction, size_t first, size_t second,
                              double launches)
{
    size_t count = prediction->fit->count;
    struct outcome outcomes[PREDICTION_ANSWERS];
    for (size_t i = 0; i < prediction->count; i++) {
        const struct prediction_view *view = &prediction->views[i];
        double variance = view->covariance[first * (count + 1)] +
                          view->covariance[second * (count + 1)] -
                          2 * view->covariance[first * count + second];
        outcomes[i] = outcome_of(view, view->level[second] - view->level[first], variance,
                                 2 * prediction->fit->launch_variance / launches);
    }
    return information(outcomes, prediction->count);
}

/* Measuring a new build, which has `share` of its gap before it, to an error of `variance`. */
static double prediction_build(const struct prediction *prediction, size_t gap, double share,
                               double variance)
{
    struct outcome outcomes[2 * PREDICTION_ANSWERS];
    size_t count = 0;
    for (size_t i = 0; i < prediction->count; i++) {
        const struct prediction_view *view = &prediction->views[i];
        outcomes[count++] = outcome_of(view, view->fresh[gap], view->fresh_variance[gap], variance);
        if (beam_set_meets(&view->answer->set, gap, gap)) {
            outcomes[count - 1].chance *= 1 - share;
            outcomes[count] =
                outcome_of(view, view->fresh[gap + 1], view->fresh_variance[gap + 1], variance);
            outcomes[count++].chance *= share;
        }
    }
    return information(outcomes, count);
}

struct chooser {
    const struct survey *survey;
    const struct fit *fit;
    const struct steps *steps;
    const struct acquisition_costs *costs;
    struct prediction prediction;
    size_t rounds;
};

size_t acquisition_rounds(size_t launches, const struct acquisition_costs *costs)
{
    const struct search_parameters *parameters = costs->parameters;
    double cheapness = costs->build_seconds / costs->launch_seconds;
    double rounds = 1 + (double)launches / parameters->launches_per_extra_round +
                    fmin(3, cheapness / parameters->build_launches_per_extra_round);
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
    for (int in_bulk = 0; in_bulk < 2; in_bulk++) {
        double each = (in_bulk ? chooser->survey->parameters->bulk_launches : 1) * chooser->rounds;
        double nats = first == second
                          ? prediction_alone(&chooser->prediction, first, each)
                          : prediction_pair(&chooser->prediction, first, second, each) / 2;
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
    size_t held = chooser->prediction.anchor;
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
        if (acquisition_rounds(chooser->survey->nodes[node].launches, chooser->costs) <=
            chooser->survey->parameters->max_rounds_alone) {
            try_launches(chooser, node, node, &best);
        }
    }
    return best;
}

static bool can_launch_alone(const struct chooser *chooser)
{
    return chooser->survey->knows_steadiness &&
           chooser->fit->machine_variance <
               chooser->survey->parameters->steady_machine_variance * chooser->fit->launch_variance;
}

struct gap_split {
    size_t gap;
    struct split_point point;
    double rate;
};

static double rate_of_split(const struct chooser *chooser, size_t gap, struct split_point point)
{
    const struct search_parameters *parameters = chooser->survey->parameters;
    const struct line_map *map = &chooser->survey->map;
    size_t low = survey_gap_low(chooser->survey, gap);
    double share = line_guide(map, low, point.position) /
                   line_guide(map, low, survey_gap_high(chooser->survey, gap));
    share = fmin(fmax(share, 1e-9), 1 - 1e-9);
    double build_seconds = point.built ? 0 : chooser->costs->build_seconds / point.chance_usable;
    double rate = 0;
    for (size_t i = 0; i < COUNT_OF(NEW_BUILD_LAUNCHES); i++) {
        double launches = NEW_BUILD_LAUNCHES[i] * chooser->rounds;
        double variance =
            parameters->comparison_overhead * chooser->fit->launch_variance / launches;
        double seconds = build_seconds + parameters->comparison_overhead * launches *
                                             chooser->costs->launch_seconds;
        rate = fmax(rate, prediction_build(&chooser->prediction, gap, share, variance) / seconds);
    }
    return rate;
}

static void try_split(const struct chooser *chooser, size_t gap, struct split_point point,
                      struct gap_split *best)
{
    double rate = point.exists ? rate_of_split(chooser, gap, point) : -1;
    if (rate > best->rate) {
        *best = (struct gap_split){gap, point, rate};
    }
}

/* The open gaps on either side of a step say whether it lasts, even if they hold none. */
static bool is_worth_trying(const struct chooser *chooser, size_t gap)
{
    const struct steps *steps = chooser->steps;
    return steps->in_gap[gap] > UNLIKELY_GAP ||
           steps->answers[0]->chance < chooser->survey->parameters->commit_chance;
}

static size_t dominant_open_gap(const struct chooser *chooser)
{
    size_t step = steps_dominant(chooser->steps);
    size_t gap = step == SIZE_MAX ? SIZE_MAX : chooser->steps->answers[0]->set.gaps[step];
    return gap != SIZE_MAX && survey_gap_is_open(chooser->survey, gap) ? gap : SIZE_MAX;
}

static struct gap_split best_split(const struct chooser *chooser)
{
    const struct survey *survey = chooser->survey;
    size_t dominant = dominant_open_gap(chooser);
    struct gap_split best = {0};
    for (size_t gap = 0; survey->node_count < MAX_NODES && gap + 1 < survey->node_count; gap++) {
        if (dominant == SIZE_MAX ? !is_worth_trying(chooser, gap) : gap != dominant) {
            continue;
        }
        size_t low = survey_gap_low(survey, gap);
        size_t high = survey_gap_high(survey, gap);
        struct split_point point = line_split(&survey->map, low, high, 0.5,
                                              chooser->survey->parameters->built_split_bonus);
        try_split(chooser, gap, point, &best);
        if (point.built) {
            try_split(chooser, gap, line_split(&survey->map, low, high, 0.5, 0), &best);
        }
    }
    return best;
}

static void add_commit(struct action *action, const struct dataset_commit *commit)
{
    for (size_t i = 0; i < action->count; i++) {
        if (action->commits[i] == commit) {
            return;
        }
    }
    if (action->count < ACTION_MAX_COMMITS) {
        action->commits[action->count++] = commit;
    }
}

/* Cuts the gap into equal shares, at commits that are not built yet. */
static void add_builds(const struct survey *survey, size_t gap, size_t count, struct action *action)
{
    size_t low = survey_gap_low(survey, gap);
    size_t high = survey_gap_high(survey, gap);
    for (; count > 0; count--) {
        struct split_point point = line_split(&survey->map, low, high, 1.0 / (count + 1), 0);
        if (!point.exists || point.built) {
            return;
        }
        add_commit(action, survey->map.line->commits[point.position]);
        low = point.position;
    }
}

/* Deals the width out among the gaps, each build to where it leaves the largest share. */
static struct action build_widely(const struct chooser *chooser, struct arena *arena, size_t first)
{
    const struct survey *survey = chooser->survey;
    size_t gaps = survey->node_count - 1;
    size_t *builds = ARENA_ARRAY(arena, size_t, gaps);
    builds[first] = 1;
    for (size_t dealt = 1; dealt < chooser->costs->width && dealt < ACTION_MAX_COMMITS; dealt++) {
        size_t best = SIZE_MAX;
        double best_share = chooser->survey->parameters->smallest_share_to_build;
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
    struct action action = {0};
    for (size_t gap = 0; gap < gaps; gap++) {
        add_builds(survey, gap, builds[gap], &action);
    }
    return action;
}

static struct action measure_new(const struct chooser *chooser, size_t position)
{
    const struct survey *survey = chooser->survey;
    struct action action = {.rounds = chooser->rounds};
    add_commit(&action, survey->map.line->commits[position]);
    if (!can_launch_alone(chooser)) {
        add_commit(&action, survey->nodes[fit_best_node(chooser->fit)].commit);
    }
    return action;
}

struct acquisition acquisition_make(struct arena *arena, const struct survey *survey,
                                    const struct fit *fit, const struct steps *steps,
                                    const struct acquisition_costs *costs)
{
    struct chooser chooser = {survey, fit, steps, costs, .rounds = acquisition_rounds(0, costs)};
    prediction_init(&chooser.prediction, arena, fit, steps);
    struct launches launches = best_launches(&chooser);
    struct gap_split split = best_split(&chooser);

    struct acquisition acquisition = {.nats_per_second = fmax(launches.rate, split.rate)};
    if (launches.rate >= split.rate) {
        size_t first = survey->nodes[launches.first].launches;
        size_t second = survey->nodes[launches.second].launches;
        acquisition.action.rounds = acquisition_rounds(first < second ? first : second, costs);
        add_commit(&acquisition.action, survey->nodes[launches.first].commit);
        add_commit(&acquisition.action, survey->nodes[launches.second].commit);
    } else if (split.point.built) {
        acquisition.action = measure_new(&chooser, split.point.position);
    } else {
        acquisition.action = build_widely(&chooser, arena, split.gap);
    }
    acquisition.action.stage = SEARCH_STAGE_NARROWING;
    return acquisition;
}
