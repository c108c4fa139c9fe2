#include "coordinator/analysis/compare/pairs.h"

#include <assert.h>
#include <math.h>

#include "common/sample.h"
#include "coordinator/analysis/stats/student.h"

/* One value in this many is set aside at each end. */
#define TRIM_ONE_IN 8

/* In medians of the shifts' sizes. For normal noise that is two deviations. */
#define CLIP_MEDIANS 3.0

struct trimmed {
    double mean;
    double error;
    size_t dof;
};

/* The trimmed mean, with Tukey and McLaughlin's standard error in Yuen's form. Sorts `values` and
 * pulls its ends in. */
static struct trimmed trim(double *values, size_t count)
{
    sample_sort(values, count);
    size_t cut = count / TRIM_ONE_IN;
    size_t kept = count - 2 * cut;
    for (size_t at = 0; at < cut; at++) {
        values[at] = values[cut];
        values[count - 1 - at] = values[count - 1 - cut];
    }
    double squares = sample_variance(values, count) * (double)(count - 1);
    return (struct trimmed){.mean = sample_mean(values + cut, kept),
                            .error = sqrt(squares / (double)(kept * (kept - 1))),
                            .dof = kept - 1};
}

static double p_value_of(double mean, double error, size_t count)
{
    double t = fabs(mean) / error;
    return isfinite(t * t) ? 2 * student_tail(t, (double)(count - 1)) : t > 0 ? 0 : 1;
}

/* A t test of the shifts, after the largest are clipped. The bound depends on their sizes alone, so
 * where nothing changed each is still as likely to be positive as negative, whatever the noise. */
static double test_shifts(const double *shifts, size_t count)
{
    double values[PAIRS_MAX];
    size_t moved = 0;
    for (size_t at = 0; at < count; at++) {
        if (shifts[at] != 0) {
            values[moved++] = fabs(shifts[at]);
        }
    }
    if (moved == 0 || count < 2) {
        return 1;
    }
    double bound = CLIP_MEDIANS * sample_median(values, moved);
    for (size_t at = 0; at < count; at++) {
        values[at] = fmax(-bound, fmin(bound, shifts[at]));
    }
    double error = sqrt(sample_variance(values, count) / (double)count);
    return p_value_of(sample_mean(values, count), error, count);
}

static double quantile_95(struct quantile_cache *cache, size_t dof)
{
    if (cache->by_dof[dof] == 0) {
        cache->by_dof[dof] = student_quantile(0.975, (double)dof);
    }
    return cache->by_dof[dof];
}

/* What differences are divided by: the mean size of the values before, unless that is zero. */
static double size_of(const struct pair *pairs, size_t count)
{
    struct pair size = {0};
    for (size_t at = 0; at < count; at++) {
        size.before += fabs(pairs[at].before) / (double)count;
        size.after += fabs(pairs[at].after) / (double)count;
    }
    return size.before > 0 ? size.before : size.after > 0 ? size.after : 1;
}

/* 0 if all values are above zero, and logarithms serve. */
static double linear_scale(const struct pair *pairs, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        if (pairs[at].before <= 0 || pairs[at].after <= 0) {
            return size_of(pairs, count);
        }
    }
    return 0;
}

static double ratio_at(double shift, double before, double scale)
{
    if (!isfinite(shift)) {
        return NAN;
    }
    if (scale == 0) {
        return exp(shift);
    }
    return before > 0 ? 1 + shift * scale / before : shift == 0 ? 1 : NAN;
}

static void set_shift(struct estimate *estimate, struct trimmed shift, double scale,
                      struct quantile_cache *cache)
{
    double reach = shift.dof > 0 ? shift.error * quantile_95(cache, shift.dof) : INFINITY;
    estimate->shift = shift.mean;
    estimate->error = shift.error;
    estimate->shift_low = shift.mean - reach;
    estimate->shift_high = shift.mean + reach;
    estimate->after =
        scale > 0 ? estimate->before + shift.mean * scale : estimate->before * exp(shift.mean);
    estimate->ratio = ratio_at(estimate->shift, estimate->before, scale);
    estimate->ratio_low = ratio_at(estimate->shift_low, estimate->before, scale);
    estimate->ratio_high = ratio_at(estimate->shift_high, estimate->before, scale);
}

struct estimate pairs_estimate(const struct pair *pairs, size_t count, struct quantile_cache *cache)
{
    assert(count > 0 && count <= PAIRS_MAX);
    double scale = linear_scale(pairs, count);
    double values[PAIRS_MAX];
    for (size_t at = 0; at < count; at++) {
        values[at] = pairs[at].before;
    }
    struct estimate estimate = {.before = sample_median(values, count)};
    for (size_t at = 0; at < count; at++) {
        values[at] = scale > 0 ? pairs[at].after / scale - pairs[at].before / scale
                               : log(pairs[at].after) - log(pairs[at].before);
    }
    estimate.p_value = test_shifts(values, count);
    set_shift(&estimate, trim(values, count), scale, cache);
    return estimate;
}

/* Where nothing changed, a difference is as likely to be positive as negative. Then long tails only
 * make the t test more cautious (Efron 1969, "Student's t-test under symmetry conditions"). */
struct estimate pairs_estimate_mean(const struct pair *pairs, size_t count,
                                    struct quantile_cache *cache)
{
    assert(count > 0 && count <= PAIRS_MAX);
    double scale = size_of(pairs, count);
    double shifts[PAIRS_MAX];
    struct estimate estimate = {0};
    for (size_t at = 0; at < count; at++) {
        estimate.before += pairs[at].before / (double)count;
        shifts[at] = pairs[at].after / scale - pairs[at].before / scale;
    }
    struct trimmed shift = {sample_mean(shifts, count),
                            sqrt(sample_variance(shifts, count) / (double)count), count - 1};
    estimate.p_value = count > 1 ? p_value_of(shift.mean, shift.error, count) : 1;
    set_shift(&estimate, shift, scale, cache);
    return estimate;
}

struct estimate pairs_exact(struct pair pair)
{
    bool same = pair.after == pair.before;
    double scale = linear_scale(&pair, 1);
    double ratio = same ? 1 : pair.before > 0 ? pair.after / pair.before : NAN;
    double shift = scale > 0 ? pair.after / scale - pair.before / scale : log(ratio);
    return (struct estimate){.before = pair.before,
                             .after = pair.after,
                             .ratio = ratio,
                             .ratio_low = ratio,
                             .ratio_high = ratio,
                             .shift = shift,
                             .shift_low = shift,
                             .shift_high = shift,
                             .p_value = same ? 1 : 0};
}
