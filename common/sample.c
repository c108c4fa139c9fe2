#include "common/sample.h"

#include <math.h>

#include "common/memory.h"

static int compare_numbers(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

void sample_sort(double *values, size_t count)
{
    if (count > 1) {
        qsort(values, count, sizeof(*values), compare_numbers);
    }
}

double sample_mean(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
    }
    return count ? sum / count : NAN;
}

double sample_median(const double *values, size_t count)
{
    if (count == 0) {
        return NAN;
    }
    double *sorted = memory_copy(values, count * sizeof(*values));
    sample_sort(sorted, count);
    double median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    free(sorted);
    return median;
}

double sample_variance(const double *values, size_t count)
{
    double mean = sample_mean(values, count);
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (values[i] - mean) * (values[i] - mean);
    }
    return count > 1 ? squares / (count - 1) : NAN;
}

/* lgamma keeps its sign in a global, and Windows has no lgamma_r. */
static double log_choose(size_t count, size_t chosen)
{
    double sum = 0;
    for (size_t i = 1; i <= chosen; i++) {
        sum += log((double)(count - chosen + i) / (double)i);
    }
    return sum;
}

double sample_fisher(size_t hits, size_t count, size_t other_hits, size_t other_count)
{
    size_t all_hits = hits + other_hits;
    double log_term = log_choose(count, hits) + log_choose(other_count, other_hits) -
                      log_choose(count + other_count, all_hits);
    double chance = exp(log_term);
    for (size_t own = hits; own < count && own < all_hits; own++) {
        size_t other = all_hits - own;
        log_term += log((double)(count - own) * (double)other /
                        ((double)(own + 1) * (double)(other_count - other + 1)));
        chance += exp(log_term);
    }
    return fmin(1, chance);
}

double sample_normalize_logs(double *values, size_t count)
{
    double largest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        largest = values[i] > largest ? values[i] : largest;
    }
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = exp(values[i] - largest);
        total += values[i];
    }
    for (size_t i = 0; i < count; i++) {
        values[i] /= total;
    }
    return largest + log(total);
}
