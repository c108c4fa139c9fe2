#include "coordinator/analysis/search/levels.h"

#include <math.h>
#include <string.h>

#include "coordinator/analysis/stats/matrix.h"

void levels_init(struct levels *levels, struct arena *arena, const struct survey *survey)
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

void levels_fit(struct levels *levels, double drift)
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
void levels_remove_machines(struct levels *levels, double *values)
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
