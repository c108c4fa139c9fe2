#include "coordinator/search/forecast.h"

#include <math.h>

#include "coordinator/stats/matrix.h"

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
static void find_loadings(const struct forecast *forecast, const struct offsets_setting *setting,
                          const struct beam_set *set, double *loadings, double *of_anchor)
{
    size_t count = forecast->fit->count;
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
        of_anchor[step] = loadings[forecast->anchor * set->count + step];
        for (size_t node = 0; node < count; node++) {
            loadings[node * set->count + step] -= of_anchor[step];
        }
    }
}

/* Adds the part's first and second moments to the view. */
static void add_part(const struct forecast *forecast, const struct steps *steps, struct part part,
                     double *work, struct forecast_view *view)
{
    const struct offsets_setting *setting = &steps->offsets.settings[part.setting];
    size_t count = forecast->fit->count;
    size_t size = part.set->count;
    size_t anchor = forecast->anchor;
    const double *to_anchor = &setting->shrink[anchor * count];
    double *mean = work;
    double *loadings = work + count;
    double of_anchor[BEAM_MAX_STEPS];
    struct beam_sizes sizes;
    beam_sizes(&steps->model, part.set, part.setting, &sizes);
    find_loadings(forecast, setting, part.set, loadings, of_anchor);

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

static void centre_view(const struct fit *fit, struct forecast_view *view)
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
        view->lean_covariance[i] = matrix_dot(&view->covariance[i * count], fit->lean, count);
    }
    view->lean_level = matrix_dot(view->level, fit->lean, count);
    view->lean_variance = matrix_dot(view->lean_covariance, fit->lean, count);
}

void forecast_init(struct forecast *forecast, struct arena *arena, const struct fit *fit,
                   const struct steps *steps)
{
    size_t count = fit->count;
    *forecast = (struct forecast){.fit = fit, .anchor = fit_best_node(fit)};
    double *work = ARENA_ARRAY(arena, double, count *(BEAM_MAX_STEPS + 1));
    while (forecast->count < FORECAST_ANSWERS && forecast->count < steps->answer_count) {
        struct forecast_view *view = &forecast->views[forecast->count];
        view->answer = steps->answers[forecast->count++];
        view->level = ARENA_ARRAY(arena, double, count *(count + 4));
        view->fresh = view->level + count;
        view->fresh_variance = view->fresh + count;
        view->lean_covariance = view->fresh_variance + count;
        view->covariance = view->lean_covariance + count;

        struct part parts[VIEW_PARTS + 1];
        size_t part_count = find_parts(steps, view->answer, parts);
        double total = 0;
        for (size_t i = 0; i < part_count; i++) {
            total += parts[i].weight;
        }
        for (size_t i = 0; i < part_count; i++) {
            parts[i].weight /= total;
            add_part(forecast, steps, parts[i], work, view);
        }
        centre_view(fit, view);
    }
}

struct outcome {
    double chance, mean, deviation;
};

static struct outcome outcome_of(const struct forecast_view *view, double mean, double variance,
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
    double overlaps[2 * FORECAST_ANSWERS] = {0};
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

double forecast_alone(const struct forecast *forecast, size_t node, double launches)
{
    const struct fit *fit = forecast->fit;
    struct outcome outcomes[FORECAST_ANSWERS];
    for (size_t i = 0; i < forecast->count; i++) {
        const struct forecast_view *view = &forecast->views[i];
        double variance = view->covariance[node * (fit->count + 1)] -
                          2 * view->lean_covariance[node] + view->lean_variance;
        outcomes[i] = outcome_of(view, view->level[node] - view->lean_level, variance,
                                 fit->launch_variance / launches + fit->machine_variance);
    }
    return information(outcomes, forecast->count);
}

double forecast_pair(const struct forecast *forecast, size_t first, size_t second, double launches)
{
    size_t count = forecast->fit->count;
    struct outcome outcomes[FORECAST_ANSWERS];
    for (size_t i = 0; i < forecast->count; i++) {
        const struct forecast_view *view = &forecast->views[i];
        double variance = view->covariance[first * (count + 1)] +
                          view->covariance[second * (count + 1)] -
                          2 * view->covariance[first * count + second];
        outcomes[i] = outcome_of(view, view->level[second] - view->level[first], variance,
                                 2 * forecast->fit->launch_variance / launches);
    }
    return information(outcomes, forecast->count);
}

double forecast_build(const struct forecast *forecast, size_t gap, double share, double variance)
{
    struct outcome outcomes[2 * FORECAST_ANSWERS];
    size_t count = 0;
    for (size_t i = 0; i < forecast->count; i++) {
        const struct forecast_view *view = &forecast->views[i];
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
