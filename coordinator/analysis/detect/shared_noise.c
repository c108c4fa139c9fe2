#include "coordinator/analysis/detect/shared_noise.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/random.h"
#include "coordinator/analysis/detect/scan.h"
#include "coordinator/analysis/stats/matrix.h"

enum {
    MAX_FACTORS = 8,
    SERIES_PER_FACTOR = 16,
    COMMITS_PER_FACTOR = 12,
    POWER_ROUNDS = 10,
    FIT_ROUNDS = 3,
    FEWEST_TURNS = 4, /* Between two machines, to learn how they differ. */
    MAX_MACHINES = 64,
};

/* Beyond so many deviations a value loses its pull (Huber). */
#define CLIP 2.0
/* A factor counts if it is so many times as strong as the strongest that independent noise has. */
#define FACTOR_MARGIN 1.3

/* The median difference between neighbouring results, one on `machine` and one on a levelled one.
 */
static double offset_of(const struct detect_table *table, const double *row, size_t machine,
                        const bool *levelled, double *work)
{
    size_t count = 0;
    for (size_t at = 0, last = SIZE_MAX; at < table->commit_count; at++) {
        if (isnan(row[at]) || table->machines[at] >= MAX_MACHINES) {
            continue;
        }
        if (last != SIZE_MAX && table->machines[at] == machine && levelled[table->machines[last]]) {
            work[count++] = row[at] - row[last];
        } else if (last != SIZE_MAX && table->machines[last] == machine &&
                   levelled[table->machines[at]]) {
            work[count++] = row[last] - row[at];
        }
        last = at;
    }
    return count >= FEWEST_TURNS ? scan_median(work, count) : 0;
}

void shared_noise_remove_machines(const struct detect_table *table, double *logs)
{
    double *work = memory_array(table->commit_count + 1, sizeof *work);
    bool levelled[MAX_MACHINES] = {0};
    for (size_t first = 0; table->machines && first < table->commit_count; first++) {
        size_t machine = table->machines[first];
        if (machine >= MAX_MACHINES || levelled[machine]) {
            continue;
        }
        for (size_t series = 0; first > 0 && series < table->series_count; series++) {
            double *row = &logs[series * table->commit_count];
            double offset = offset_of(table, row, machine, levelled, work);
            for (size_t at = first; at < table->commit_count; at++) {
                row[at] -= table->machines[at] == machine ? offset : 0;
            }
        }
        levelled[machine] = true;
    }
    free(work);
}

/* Each series is taken as its own level plus its `loadings` times the commits' `scores`. */
struct factors {
    size_t series_count, commit_count, count;
    double *noise;    /* By series; 0 for one that takes no part. */
    double *loadings; /* By series, then by factor. */
    double *scores;   /* By factor, then by commit. */
};

static double clip(double value)
{
    return value > CLIP ? CLIP : value < -CLIP ? -CLIP : value;
}

/* Copies a series without its gaps. */
static size_t gather(const double *row, size_t count, double *points)
{
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        points[kept] = row[at];
        kept += !isnan(row[at]);
    }
    return kept;
}

/* The principal components of the differences between neighbours, by power iteration. A step is one
 * difference among many, so it does not shape them. */
static void find_loadings(struct factors *factors, const double *logs, size_t most)
{
    size_t count = factors->commit_count;
    double *changes = memory_array(factors->series_count * count, sizeof *changes);
    double squares = 0;
    double active = 0;
    for (size_t series = 0; series < factors->series_count; series++) {
        const double *row = &logs[series * count];
        active += factors->noise[series] > 0;
        for (size_t at = 1; factors->noise[series] > 0 && at < count; at++) {
            double change = (row[at] - row[at - 1]) / (M_SQRT2 * factors->noise[series]);
            changes[series * count + at] = isnan(change) ? 0 : clip(change);
            squares += changes[series * count + at] * changes[series * count + at];
        }
    }
    struct random random = {1};
    double *direction = memory_array(2 * count, sizeof *direction);
    double *next = direction + count;
    for (; factors->count < most; factors->count++) {
        for (size_t at = 0; at < count; at++) {
            next[at] = random_unit(&random) - 0.5;
        }
        double strength = 0;
        for (int round = 0; round <= POWER_ROUNDS; round++) {
            double length = sqrt(matrix_dot(next, next, count));
            for (size_t at = 0; at < count; at++) {
                direction[at] = length > 0 ? next[at] / length : 0;
                next[at] = 0;
            }
            strength = 0;
            for (size_t series = 0; series < factors->series_count; series++) {
                double loading = matrix_dot(&changes[series * count], direction, count);
                factors->loadings[series * MAX_FACTORS + factors->count] = loading;
                matrix_add_scaled(next, &changes[series * count], loading, count);
                strength += loading * loading;
            }
        }
        /* The edge of Marchenko and Pastur's law, widened since neighbouring differences share a
         * point. */
        double edge = squares * pow(1 / sqrt(active) + sqrt(2 / (double)count), 2);
        if (!(strength > FACTOR_MARGIN * edge)) {
            break;
        }
        squares -= strength;
        for (size_t series = 0; series < factors->series_count; series++) {
            double *loading = &factors->loadings[series * MAX_FACTORS + factors->count];
            matrix_add_scaled(&changes[series * count], direction, -*loading, count);
            *loading /= sqrt((double)count);
        }
    }
    free(direction);
    free(changes);
}

/* A least squares problem in the factors, with one row added at a time. */
struct regression {
    size_t size;
    double gram[MAX_FACTORS * MAX_FACTORS], right[MAX_FACTORS];
};

static void regression_add(struct regression *regression, const double *row, double value,
                           double weight)
{
    for (size_t i = 0; i < regression->size; i++) {
        regression->right[i] += weight * row[i] * value;
        for (size_t j = 0; j <= i; j++) {
            regression->gram[i * regression->size + j] += weight * row[i] * row[j];
        }
    }
}

/* A little ridge keeps a commit with few results from getting wild scores. */
static void regression_solve(struct regression *regression, double *solution)
{
    for (size_t i = 0; i < regression->size; i++) {
        regression->gram[i * (regression->size + 1)] += 0.1;
        solution[i] = regression->right[i];
    }
    matrix_factor(regression->gram, regression->size);
    matrix_solve_lower(regression->gram, regression->size, solution);
    matrix_solve_upper(regression->gram, regression->size, solution);
}

/* As for Student's t, so that the series that stepped do not drag the others along. */
static double weight_of(double residual)
{
    return 1 / (1 + residual * residual);
}

static void fit_scores(struct factors *factors, const double *scaled)
{
    size_t count = factors->commit_count;
    for (size_t at = 0; at < count; at++) {
        double scores[MAX_FACTORS] = {0};
        for (int round = 0; round < FIT_ROUNDS; round++) {
            struct regression regression = {.size = factors->count};
            for (size_t series = 0; series < factors->series_count; series++) {
                const double *loadings = &factors->loadings[series * MAX_FACTORS];
                double value = scaled[series * count + at];
                if (!isnan(value)) {
                    double residual = value - matrix_dot(loadings, scores, factors->count);
                    regression_add(&regression, loadings, value,
                                   weight_of(round ? residual : residual / (2 * CLIP)));
                }
            }
            regression_solve(&regression, scores);
        }
        for (size_t i = 0; i < factors->count; i++) {
            factors->scores[i * count + at] = scores[i];
        }
    }
}

/* Fits a series' loadings again, to its differences and without clipping. */
static void fit_loadings(struct factors *factors, const double *row, double *loadings)
{
    size_t count = factors->commit_count;
    for (int round = 0; round < FIT_ROUNDS; round++) {
        struct regression regression = {.size = factors->count};
        for (size_t at = 0, last = SIZE_MAX; at < count; at++) {
            if (!isnan(row[at]) && last != SIZE_MAX) {
                double changes[MAX_FACTORS];
                for (size_t i = 0; i < factors->count; i++) {
                    changes[i] =
                        factors->scores[i * count + at] - factors->scores[i * count + last];
                }
                double change = row[at] - row[last];
                regression_add(
                    &regression, changes, change,
                    weight_of((change - matrix_dot(changes, loadings, factors->count)) / CLIP));
            }
            last = isnan(row[at]) ? last : at;
        }
        regression_solve(&regression, loadings);
    }
}

/* Leaves of a factor only what varies about its own levels. A commit may slow every benchmark. */
static void keep_steps_out(double *scores, size_t count)
{
    size_t *steps = memory_array(count, sizeof *steps);
    size_t step_count = scan_all_steps(scores, count, steps);
    for (size_t part = 0; part <= step_count; part++) {
        size_t first = part ? steps[part - 1] : 0;
        size_t end = part < step_count ? steps[part] : count;
        double level = scan_level(scores + first, end - first);
        for (size_t at = first; at < end; at++) {
            scores[at] -= level;
        }
    }
    free(steps);
}

/* A series in its deviations, about the levels between its steps. Steps that
 * were left in would pass into the scores, and from there into quiet series. NaN throughout if it
 * takes no part. */
static void scale(const double *row, size_t count, double *noise, double *scaled)
{
    double *points = memory_array(count, sizeof *points);
    size_t *steps = memory_array(count + 1, sizeof *steps);
    size_t kept = gather(row, count, points);
    double deviation = scan_noise(points, kept);
    /* Exact counts have no noise to share. */
    *noise = kept > COMMITS_PER_FACTOR && deviation > 1e-6 ? deviation : 0;
    size_t step_count = scan_all_steps(points, kept, steps);
    steps[step_count] = kept;
    double level = 0;
    for (size_t at = 0, point = 0, part = 0; at < count; at++) {
        if (!isnan(row[at]) && point++ == (part ? steps[part - 1] : 0)) {
            level = scan_level(points + point - 1, steps[part++] - (point - 1));
        }
        scaled[at] = *noise > 0 ? (row[at] - level) / deviation : NAN;
    }
    free(steps);
    free(points);
}

static void subtract_factors(struct factors *factors, double *logs)
{
    size_t count = factors->commit_count;
    for (size_t i = 0; i < factors->count; i++) {
        keep_steps_out(&factors->scores[i * count], count);
        for (size_t series = 0; series < factors->series_count; series++) {
            matrix_add_scaled(&logs[series * count], &factors->scores[i * count],
                              -factors->noise[series] * factors->loadings[series * MAX_FACTORS + i],
                              count);
        }
    }
}

void shared_noise_remove(const struct detect_table *table, double *logs)
{
    size_t count = table->commit_count;
    size_t most = (size_t)fmin(MAX_FACTORS, fmin((double)table->series_count / SERIES_PER_FACTOR,
                                                 (double)count / COMMITS_PER_FACTOR));
    if (most == 0) {
        return;
    }
    struct factors factors = {
        .series_count = table->series_count,
        .commit_count = count,
        .noise = memory_array(table->series_count, sizeof(double)),
        .loadings = memory_array(table->series_count * MAX_FACTORS, sizeof(double)),
        .scores = memory_array(MAX_FACTORS * count, sizeof(double)),
    };
    double *scaled = memory_array(table->series_count * count, sizeof *scaled);
    for (size_t series = 0; series < table->series_count; series++) {
        scale(&logs[series * count], count, &factors.noise[series], &scaled[series * count]);
    }
    find_loadings(&factors, logs, most);
    fit_scores(&factors, scaled);
    for (size_t series = 0; series < table->series_count; series++) {
        fit_loadings(&factors, &scaled[series * count], &factors.loadings[series * MAX_FACTORS]);
    }
    subtract_factors(&factors, logs);
    free(scaled);
    free(factors.scores);
    free(factors.loadings);
    free(factors.noise);
}
