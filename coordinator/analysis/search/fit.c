#include "coordinator/analysis/search/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/sample.h"
#include "coordinator/analysis/search/modes.h"
#include "coordinator/analysis/search/survey.h"
#include "coordinator/analysis/stats/matrix.h"

/* Weighted least squares for the level of each point, with the machines' speeds taken out.
 *
 *     working value = the point's level + the machine's speed + noise / sqrt(weight)
 *
 * A machine's speed starts anywhere and walks at random from one stretch to the next. With much
 * drift only the launches of one stretch are compared; with none, all those of a machine. All
 * variances here are multiples of an ordinary launch's, which is not known yet. */

/* Added to every precision, so that a point that was compared with no other still has a level. */
#define LEVELS_RIDGE 1e-10

/* Given the levels, a machine's speed is `mean` - `coupling` . levels, give or take. */
struct levels_machine {
    bool seen;
    double mean, variance;
    double *coupling;
};

struct levels {
    const struct survey *survey;
    double drift; /* The variance that a speed gains over a wander of 1. */

    double *precision; /* Of the levels; their common height is free. */
    double *level;     /* They add up to 0. */
    double *factor;    /* Of the precision, with the common height pinned. */
    struct levels_machine *machines;
    double squares; /* Weighted, of the residuals. */
    double dof;
    double log_determinant; /* The part of -2 log likelihood that does not depend on the values. */

    double *contrast, *filtered_mean, *filtered_variance; /* Working space. */
};

static void levels_init(struct levels *levels, struct arena *arena, const struct survey *survey)
{
    size_t size = survey->point_count;
    *levels = (struct levels){
        .survey = survey,
        .precision = ARENA_ARRAY(arena, double, size *size),
        .level = ARENA_ARRAY(arena, double, size),
        .factor = ARENA_ARRAY(arena, double, size *size),
        .machines = ARENA_ARRAY(arena, struct levels_machine, survey->machine_count),
        .contrast = ARENA_ARRAY(arena, double, size),
        .filtered_mean = ARENA_ARRAY(arena, double, survey->stretch_count),
        .filtered_variance = ARENA_ARRAY(arena, double, survey->stretch_count),
    };
    double *couplings = ARENA_ARRAY(arena, double, survey->machine_count *size);
    for (size_t machine = 0; machine < survey->machine_count; machine++) {
        levels->machines[machine].coupling = &couplings[machine * size];
    }
}

struct total {
    double weight, mean;
};

static struct total total_of(const struct survey *survey, const struct survey_stretch *stretch)
{
    struct total total = {0};
    for (size_t i = stretch->begin; i < stretch->end; i++) {
        total.weight += survey->readings[i].weight;
        total.mean += survey->readings[i].weight * survey->readings[i].working;
    }
    total.mean /= total.weight;
    return total;
}

/* The differences within a stretch do not depend on the machine. Until the system is solved,
 * `level` gathers its right-hand side, and only the lower triangle of `precision` is kept. */
static void add_differences(struct levels *levels, const struct survey_stretch *stretch,
                            struct total total)
{
    const struct survey_reading *readings = levels->survey->readings;
    size_t size = levels->survey->point_count;
    double weight_product = 1;
    for (size_t i = stretch->begin; i < stretch->end; i++) {
        double residual = readings[i].working - total.mean;
        double *row = &levels->precision[readings[i].point * size];
        levels->level[readings[i].point] += readings[i].weight * residual;
        levels->squares += readings[i].weight * residual * residual;
        row[readings[i].point] += readings[i].weight;
        double share = readings[i].weight / total.weight;
        for (size_t j = stretch->begin; j < stretch->end; j++) {
            row[readings[j].point] -= share * readings[j].weight;
        }
        weight_product *= readings[i].weight;
    }
    levels->log_determinant += log(total.weight / fmax(weight_product, 1e-300));
}

/* One step of a Kalman filter, run on the values and on each point's column at once. The stretch's
 * mean differs from the machine's expected speed by `contrast` . levels. */
static void add_mean(struct levels *levels, const struct survey_stretch *stretch,
                     struct total total)
{
    const struct survey_reading *readings = levels->survey->readings;
    struct levels_machine *machine = &levels->machines[stretch->machine];
    size_t size = levels->survey->point_count;
    double *contrast = levels->contrast;
    for (size_t point = 0; point < size; point++) {
        contrast[point] = -machine->coupling[point];
    }
    for (size_t i = stretch->begin; i < stretch->end; i++) {
        contrast[readings[i].point] += readings[i].weight / total.weight;
    }

    double surprise = total.mean - machine->mean;
    double gain = 1;
    if (machine->seen) {
        double predicted_variance = machine->variance + levels->drift * stretch->wander;
        double variance = predicted_variance + 1 / total.weight;
        gain = predicted_variance / variance;
        levels->squares += surprise * surprise / variance;
        levels->log_determinant += log(variance);
        for (size_t row = 0; row < size; row++) {
            double scaled = contrast[row] / variance;
            levels->level[row] += scaled * surprise;
            if (scaled != 0) {
                matrix_add_scaled(&levels->precision[row * size], contrast, scaled, row + 1);
            }
        }
    } else {
        levels->dof--;
    }
    machine->seen = true;
    machine->mean += gain * surprise;
    machine->variance = gain / total.weight;
    for (size_t point = 0; point < size; point++) {
        double coupling = machine->coupling[point] + gain * contrast[point];
        /* Left to fade, it would reach the denormal numbers, which are very slow. */
        machine->coupling[point] = fabs(coupling) < 1e-14 ? 0 : coupling;
    }
}

static void solve(struct levels *levels)
{
    size_t size = levels->survey->point_count;
    for (size_t row = 0; row < size; row++) {
        for (size_t column = 0; column <= row; column++) {
            double entry = levels->precision[row * size + column];
            levels->precision[column * size + row] = entry;
            levels->factor[row * size + column] = entry + 1 + (row == column) * LEVELS_RIDGE;
        }
    }
    levels->log_determinant += matrix_factor(levels->factor, size);
    matrix_solve_lower(levels->factor, size, levels->level);
    levels->squares = fmax(0, levels->squares - matrix_dot(levels->level, levels->level, size));
    matrix_solve_upper(levels->factor, size, levels->level);
}

/* Fits the readings' working values and weights. */
static void levels_fit(struct levels *levels, double drift)
{
    const struct survey *survey = levels->survey;
    size_t size = survey->point_count;
    memset(levels->precision, 0, size * size * sizeof(double));
    memset(levels->level, 0, size * sizeof(double));
    for (size_t i = 0; i < survey->machine_count; i++) {
        levels->machines[i] = (struct levels_machine){.coupling = levels->machines[i].coupling};
        memset(levels->machines[i].coupling, 0, size * sizeof(double));
    }
    levels->drift = drift;
    levels->squares = 0;
    levels->log_determinant = 0;
    levels->dof = (double)survey->reading_count - (double)size + 1;
    for (size_t i = 0; i < survey->stretch_count; i++) {
        struct total total = total_of(survey, &survey->stretches[i]);
        add_differences(levels, &survey->stretches[i], total);
        add_mean(levels, &survey->stretches[i], total);
    }
    solve(levels);
}

static void filter_speeds(struct levels *levels, size_t *previous, size_t *latest)
{
    const struct survey *survey = levels->survey;
    for (size_t at = 0; at < survey->stretch_count; at++) {
        const struct survey_stretch *stretch = &survey->stretches[at];
        struct total total = total_of(survey, stretch);
        for (size_t i = stretch->begin; i < stretch->end; i++) {
            const struct survey_reading *reading = &survey->readings[i];
            total.mean -= reading->weight / total.weight * levels->level[reading->point];
        }
        size_t before = previous[at] = latest[stretch->machine];
        double expected = 0;
        double gain = 1;
        if (before) {
            double predicted_variance =
                levels->filtered_variance[before - 1] + levels->drift * stretch->wander;
            expected = levels->filtered_mean[before - 1];
            gain = predicted_variance / (predicted_variance + 1 / total.weight);
        }
        levels->filtered_mean[at] = expected + gain * (total.mean - expected);
        levels->filtered_variance[at] = gain / total.weight;
        latest[stretch->machine] = at + 1;
    }
}

/* The smoother of Rauch, Tung and Striebel. Stretches are linked by their index plus 1. */
/* After a fit: each reading's value less its machine's speed at the time. */
static void levels_remove_machines(struct levels *levels, double *values)
{
    const struct survey *survey = levels->survey;
    struct arena arena = {0};
    size_t *previous = ARENA_ARRAY(&arena, size_t, survey->stretch_count);
    filter_speeds(levels, previous, ARENA_ARRAY(&arena, size_t, survey->machine_count));
    double *speed = levels->filtered_mean;
    for (size_t at = survey->stretch_count; at-- > 0;) {
        const struct survey_stretch *stretch = &survey->stretches[at];
        for (size_t i = stretch->begin; i < stretch->end; i++) {
            values[i] = survey->readings[i].value - speed[at];
        }
        if (previous[at]) {
            size_t before = previous[at] - 1;
            double variance = levels->filtered_variance[before];
            double gain = variance / (variance + levels->drift * stretch->wander);
            speed[before] += gain * (speed[at] - speed[before]);
        }
    }
    arena_clear(&arena);
}

/* Noise below this share of the values' range only harms the arithmetic. */
#define NOISE_FLOOR_SHARE 1e-4
#define NOISE_FLOOR 1e-12
#define KNOWN_NOISE_DOF 200
/* Rounding counts as this many squared quanta among the residuals. */
#define ROUNDING_SQUARES 0.5

#define SHAPE_ROUNDS 5

/* Variance gained over a build, in multiples of a launch's own, and how common each is. */
static const double DRIFTS[] = {0, 0.15, 0.6, 3, 15, 100};
static const double DRIFT_PRIOR[] = {0.4, 0.15, 0.15, 0.15, 0.1, 0.05};
/* Once a drift is this far behind a smaller one, larger ones are not tried. */
#define HOPELESS_LOG_ODDS 10

/* A kind of slow launch: how common it is beside plain noise, a beta prior on its share, and where
 * to start looking for it, in deviations of the plain fit. */
struct family {
    double odds;
    double slow_launches, ordinary_launches;
    double start_deviation, start_lag;
    double spread_share; /* The slow launches' deviation, as a share of their lag. */
};

static const struct family FAMILIES[] = {
    {0.25, 1, 9, 0.5, 2.5, 0.8}, /* Spikes. */
    {0.08, 2, 3, 0.4, 2.0, 0},   /* A second mode. */
};

struct fitter {
    struct survey *survey;
    struct levels levels;
    struct modes modes;
    double floor;             /* Of the variance. */
    struct modes_shape shape; /* Zeroed if there are no slow launches. */
};

static double squares_of(const struct fitter *fitter)
{
    double quantum = fitter->survey->quantum;
    return fitter->levels.squares + ROUNDING_SQUARES * quantum * quantum;
}

static double dof_of(const struct fitter *fitter)
{
    return fmax(1, fitter->levels.dof);
}

static double variance_of(const struct fitter *fitter)
{
    return fmax(fitter->floor, squares_of(fitter) / dof_of(fitter));
}

/* The log likelihood of the last fit, with the levels and the noise's size integrated out. */
static double evidence_of(const struct fitter *fitter)
{
    return -(fitter->levels.log_determinant + dof_of(fitter) * log(variance_of(fitter))) / 2;
}

static void trust_all_alike(struct survey *survey)
{
    for (size_t i = 0; i < survey->reading_count; i++) {
        survey->readings[i].working = survey->readings[i].value;
        survey->readings[i].weight = 1;
    }
}

/* The square of the posterior mean deviation, which stays high until large drifts are ruled out. */
static double learn_drift(struct fitter *fitter)
{
    double chances[COUNT_OF(DRIFTS)];
    double best = -INFINITY;
    size_t count = 0;
    while (count < COUNT_OF(DRIFTS) && (!count || chances[count - 1] > best - HOPELESS_LOG_ODDS)) {
        if (count == 0 || fitter->survey->stretch_count > 1) {
            levels_fit(&fitter->levels, DRIFTS[count]);
        }
        chances[count] = log(DRIFT_PRIOR[count]) + evidence_of(fitter);
        best = fmax(best, chances[count++]);
    }
    sample_normalize_logs(chances, count);
    double deviation = 0;
    for (size_t i = 0; i < count; i++) {
        deviation += chances[i] * sqrt(DRIFTS[i]);
    }
    return deviation * deviation;
}

static double usual_slow_variance(const struct family *family, const struct modes_shape *shape)
{
    return shape->variance + pow(family->spread_share * shape->lag, 2);
}

static double log_chance_of_splits(const struct family *family, size_t slow, size_t count)
{
    double a = family->slow_launches;
    double b = family->ordinary_launches;
    double log_chance = 0;
    for (size_t i = 0; i < count; i++) {
        log_chance += log((i < slow ? a + i : b + (i - slow)) / (a + b + i));
    }
    return log_chance;
}

/* Alternates between splitting the launches and fitting the levels, starting from the plain fit's
 * values. Gives the log evidence for the shape that it arrives at. */
static double learn_shape(struct fitter *fitter, const struct family *family, double drift,
                          struct modes_shape *shape)
{
    struct modes *modes = &fitter->modes;
    size_t count = fitter->survey->reading_count;
    double prior_launches = family->slow_launches + family->ordinary_launches;
    shape->share = family->slow_launches / prior_launches;
    shape->lag = family->start_lag * sqrt(shape->variance);
    shape->variance *= family->start_deviation * family->start_deviation;
    shape->slow_variance = usual_slow_variance(family, shape);

    size_t witnesses = 0;
    for (int round = 0; round < SHAPE_ROUNDS; round++) {
        if (!modes_split(modes, shape) && round > 1) {
            break;
        }
        witnesses = modes_learn(modes, shape, usual_slow_variance(family, shape));
        if (!witnesses) {
            return -INFINITY;
        }
        shape->share = (modes->slow_count + family->slow_launches) / (count + prior_launches);
        shape->slow_variance = fmax(shape->slow_variance, shape->variance);
        modes_apply(modes, shape);
        levels_fit(&fitter->levels, drift);
        levels_remove_machines(&fitter->levels, modes->values);
        shape->variance = variance_of(fitter) * (1 + 1 / dof_of(fitter));
        shape->slow_variance = fmax(shape->slow_variance, shape->variance);
    }
    if (modes_depend_on_point(modes)) {
        return -INFINITY;
    }
    /* The lag was fitted, so it pays for how finely it had to be chosen. */
    double lag_cost = log(fmin(1, sqrt(shape->slow_variance / witnesses) / shape->lag));
    return evidence_of(fitter) + log(family->odds) + lag_cost + modes->log_ambiguity +
           log_chance_of_splits(family, modes->slow_count, count);
}

/* After a plain fit. If slow launches explain the readings better, gives their shape and leaves
 * the values that go with it in `modes`. */
static bool choose_shape(struct fitter *fitter, struct arena *arena, struct modes_shape *chosen)
{
    size_t count = fitter->survey->reading_count;
    double *values = fitter->modes.values;
    levels_remove_machines(&fitter->levels, values);
    const double *plain_values = arena_copy(arena, values, count, sizeof(double));
    const double *best_values = NULL;
    double best = evidence_of(fitter);
    double plain_variance = variance_of(fitter);
    double drift = fitter->levels.drift;
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        struct modes_shape shape = {.variance = plain_variance};
        memcpy(values, plain_values, count * sizeof(double));
        double evidence = learn_shape(fitter, &FAMILIES[i], drift, &shape);
        if (evidence > best) {
            best = evidence;
            best_values = arena_copy(arena, values, count, sizeof(double));
            *chosen = shape;
        }
    }
    if (best_values) {
        memcpy(values, best_values, count * sizeof(double));
    }
    return best_values != NULL;
}

/* Whatever the shape missed, such as a launch that was far too fast, loses its pull. */
static void tame_outliers(struct fitter *fitter, double variance)
{
    const struct search_parameters *parameters = fitter->survey->parameters;
    bool any = false;
    levels_remove_machines(&fitter->levels, fitter->modes.values);
    for (size_t i = 0; i < fitter->survey->reading_count; i++) {
        struct survey_reading *reading = &fitter->survey->readings[i];
        double residual = fitter->modes.values[i] + reading->working - reading->value -
                          fitter->levels.level[reading->point];
        double excess =
            reading->weight * residual * residual /
            (parameters->outlier_deviations * parameters->outlier_deviations * variance);
        if (excess > 1) {
            reading->weight /= excess;
            any = true;
        }
    }
    if (any) {
        levels_fit(&fitter->levels, fitter->levels.drift);
    }
}

double fit_point_error(const struct fit *fit, size_t first, size_t second)
{
    double *contrast = memory_array(fit->point_count, sizeof(double));
    contrast[second] += 1;
    contrast[first] -= 1;
    matrix_solve_lower(fit->factor, fit->point_count, contrast);
    double variance = fit->variance * matrix_dot(contrast, contrast, fit->point_count);
    free(contrast);
    return sqrt(variance);
}

static double best_change(struct levels *levels, struct arena *arena)
{
    const struct survey *survey = levels->survey;
    double *values = ARENA_ARRAY(arena, double, survey->reading_count);
    levels_remove_machines(levels, values);
    double first = INFINITY;
    double last = INFINITY;
    for (size_t i = 0; i < survey->reading_count; i++) {
        size_t point = survey->readings[i].point;
        first = point == 0 ? fmin(first, values[i]) : first;
        last = point + 1 == survey->node_count ? fmin(last, values[i]) : last;
    }
    return last - first;
}

static void fit_noise(struct fit *fit, struct fitter *fitter, struct arena *arena)
{
    const struct search_parameters *parameters = fitter->survey->parameters;
    struct levels *levels = &fitter->levels;
    double drift = learn_drift(fitter);
    levels_fit(levels, drift);
    fit->variance = fit->launch_variance = variance_of(fitter);
    fit->plain_change = levels->level[fit->count - 1] - levels->level[0];
    fit->plain_error = fit_point_error(fit, 0, fit->count - 1);
    fit->best_change = best_change(levels, arena);
    fit->dof = dof_of(fitter);
    if (levels->dof < parameters->dof_to_learn_shape) {
        return;
    }

    struct modes_shape shape = {0};
    modes_init(&fitter->modes, arena, fitter->survey);
    if (choose_shape(fitter, arena, &shape)) {
        modes_split(&fitter->modes, &shape);
        modes_apply(&fitter->modes, &shape);
        drift = learn_drift(fitter);
        levels_fit(levels, drift);
        fit->dof--;
        fit->variance = squares_of(fitter) / fit->dof;
        fit->variance = shape.variance = fmax(fit->variance, fitter->floor);
        shape.slow_variance = fmax(shape.slow_variance, shape.variance);
        fit->launch_variance = fit->variance / (1 - shape.share * 0.8);
        fit->slow_share = shape.share;
        fitter->shape = shape;
        modes_apply_softly(&fitter->modes, &shape);
    } else {
        trust_all_alike(fitter->survey);
    }
    levels_fit(levels, drift);
    tame_outliers(fitter, fit->variance);
}

static bool never_differs(const struct survey *survey, struct arena *arena)
{
    const struct survey_reading **first =
        ARENA_ARRAY(arena, const struct survey_reading *, survey->point_count);
    for (size_t i = 0; i < survey->reading_count; i++) {
        const struct survey_reading *reading = &survey->readings[i];
        if (first[reading->point] && first[reading->point]->raw != reading->raw) {
            return false;
        }
        first[reading->point] = reading;
    }
    return survey->reading_count >= survey->point_count + 2;
}

static double noise_floor(const struct survey *survey)
{
    double range = 0;
    for (size_t i = 0; i < survey->reading_count; i++) {
        range = fmax(range, fabs(survey->readings[i].value));
    }
    return pow(fmax(NOISE_FLOOR, NOISE_FLOOR_SHARE * range), 2);
}

/* Integrates out the points that are not on the line, last first, by Gaussian elimination. */
static void keep_nodes(struct fit *fit, struct arena *arena, struct levels *levels)
{
    const struct survey *survey = levels->survey;
    const struct levels_machine *machine = &levels->machines[survey->next_machine];
    size_t size = survey->point_count;
    double *precision = levels->precision;
    double machine_variance = machine->variance + levels->drift * survey->next_wander;
    for (size_t gone = size; gone-- > fit->count;) {
        const double *row = &precision[gone * size];
        double pivot = fmax(0, row[gone]) + LEVELS_RIDGE;
        machine_variance += machine->coupling[gone] * machine->coupling[gone] / pivot;
        for (size_t i = 0; i < gone; i++) {
            machine->coupling[i] -= machine->coupling[gone] * row[i] / pivot;
            for (size_t j = 0; j < gone; j++) {
                precision[i * size + j] -= row[i] * row[j] / pivot;
            }
        }
    }
    fit->coupling = machine->coupling;
    fit->machine_variance = machine_variance * fit->variance;
    fit->level = levels->level;
    fit->precision = ARENA_ARRAY(arena, double, fit->count * fit->count);
    for (size_t i = 0; i < fit->count; i++) {
        for (size_t j = 0; j < fit->count; j++) {
            fit->precision[i * fit->count + j] = precision[i * size + j] / fit->variance;
        }
    }
}

static void find_covariance(struct fit *fit, struct arena *arena)
{
    size_t count = fit->count;
    double *factor = ARENA_ARRAY(arena, double, count *count);
    for (size_t i = 0; i < count * count; i++) {
        factor[i] = fit->precision[i] * fit->variance + 1 + (i % (count + 1) ? 0 : LEVELS_RIDGE);
    }
    fit->covariance = ARENA_ARRAY(arena, double, count *count);
    matrix_factor(factor, count);
    matrix_invert(factor, count, fit->covariance);
    for (size_t i = 0; i < count * count; i++) {
        fit->covariance[i] = (fit->covariance[i] - 1.0 / (count * count)) * fit->variance;
    }
}

/* A normal belief has too thin a tail for a node that may only have had slow launches. */
static void widen_slow_nodes(struct fit *fit, struct fitter *fitter)
{
    size_t count = fit->count;
    double rival = fmin(fit->level[0], fit->level[count - 1]);
    double *row = fitter->levels.contrast;
    levels_remove_machines(&fitter->levels, fitter->modes.values);
    for (size_t node = 0; node < count; node++) {
        memcpy(row, &fit->precision[node * count], count * sizeof(double));
        double variance = 1 / fmax(row[node], LEVELS_RIDGE);
        if (fit->level[node] - rival < fitter->survey->parameters->rival_errors * sqrt(variance)) {
            continue;
        }
        double extra =
            modes_tail_variance(&fitter->modes, &fitter->shape, node, fit->level[node], rival) -
            variance;
        for (size_t i = 0; extra > 0 && i < count * count; i++) {
            fit->precision[i] -= row[i / count] * row[i % count] / (row[node] + 1 / extra);
        }
    }
}

void fit_init(struct fit *fit, struct arena *arena, struct survey *survey)
{
    struct fitter fitter = {.survey = survey, .floor = noise_floor(survey)};
    levels_init(&fitter.levels, arena, survey);
    *fit = (struct fit){
        .parameters = survey->parameters,
        .count = survey->node_count,
        .exact = !survey->share_variance && never_differs(survey, arena),
        .point_count = survey->point_count,
        .factor = fitter.levels.factor,
    };
    trust_all_alike(survey);
    if (fit->exact || survey->share_variance) {
        levels_fit(&fitter.levels, 0);
        fit->variance = fit->launch_variance =
            fit->exact ? variance_of(&fitter) : survey->share_variance;
        fit->dof = KNOWN_NOISE_DOF;
    } else {
        fit_noise(fit, &fitter, arena);
    }
    keep_nodes(fit, arena, &fitter.levels);
    find_covariance(fit, arena);
    if (fit->slow_share > 0) {
        widen_slow_nodes(fit, &fitter);
    }
}

size_t fit_best_node(const struct fit *fit)
{
    size_t best = 0;
    for (size_t i = 1; i < fit->count; i++) {
        if (fit->precision[i * (fit->count + 1)] > fit->precision[best * (fit->count + 1)]) {
            best = i;
        }
    }
    return best;
}

double fit_error(const struct fit *fit, size_t first, size_t second)
{
    const double *covariance = fit->covariance;
    size_t count = fit->count;
    return sqrt(fmax(0, covariance[first * count + first] + covariance[second * count + second] -
                            2 * covariance[first * count + second]));
}
