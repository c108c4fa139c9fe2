#include <math.h>

#include "common/memory.h"
#include "common/sample.h"
#include "coordinator/analysis/compare/compare.h"

/* At the position p(n + 1), counted from 1, between the two nearest values. */
static double quantile(const double *sorted, size_t count, double share)
{
    if (count == 0) {
        return NAN;
    }
    double position = fmax(0, fmin((double)count - 1, share * (double)(count + 1) - 1));
    size_t below = (size_t)position;
    size_t above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (position - (double)below) * (sorted[above] - sorted[below]);
}

struct compare_summary compare_summarize(const double *ratios, size_t count)
{
    struct compare_summary summary = {0};
    double *percents = memory_array(count + 1, sizeof(*percents));
    double log_sum = 0;
    size_t positive = 0;
    for (size_t at = 0; at < count; at++) {
        if (!isfinite(ratios[at])) {
            continue;
        }
        percents[summary.count++] = 100 * (ratios[at] - 1);
        if (ratios[at] > 0) {
            log_sum += log(ratios[at]);
            positive++;
        }
    }
    sample_sort(percents, summary.count);
    summary.geomean_ratio = positive ? exp(log_sum / (double)positive) : NAN;
    summary.mean_percent = sample_mean(percents, summary.count);
    summary.stdev_percent = sqrt(sample_variance(percents, summary.count));
    for (size_t at = 0; at < COUNT_OF(summary.quartiles_percent); at++) {
        summary.quartiles_percent[at] = quantile(percents, summary.count, (double)(at + 1) / 4);
    }
    free(percents);
    return summary;
}
