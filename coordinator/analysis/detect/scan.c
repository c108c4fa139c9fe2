#include "coordinator/analysis/detect/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/sample.h"

enum {
    FEWEST_POINTS = 3, /* At a level. Fewer are outliers. */
    /* A level that comes and goes must last longer, or a second mode would pass for one. */
    FEWEST_IN_WINDOW = 6,
    SMALLEST_WINDOW = 16,
};

/* Noise is taken to follow Student's t with so many degrees of freedom. */
#define TAIL_DOF 3.0
/* Of a normal variable: the median of the absolute difference between two draws. */
#define MEDIAN_DIFFERENCE 0.954
/* Differences below this are rounding. */
#define NOISE_FLOOR 1e-9
/* The prior variance of a step, in units of the variance of one rank. */
#define STEP_VARIANCE 2.0
/* A window is one of many, so it needs so much more evidence than the whole series. */
#define WINDOW_PENALTY 4.0
/* Two levels are apart if the space between them is so many times their joint spread. */
#define APART_SPREADS 1.5
#define APART_EVIDENCE 30.0
#define STRAY_DEVIATIONS 10.0
/* The log likelihood by which a line must beat the steps. */
#define CREEP_MARGIN 4.0

/* Hoare's selection. */
static double select_rank(double *values, size_t count, size_t rank)
{
    ptrdiff_t low = 0;
    ptrdiff_t high = (ptrdiff_t)count - 1;
    while (low < high) {
        double pivot = values[rank];
        ptrdiff_t left = low;
        ptrdiff_t right = high;
        while (left <= right) {
            while (values[left] < pivot) {
                left++;
            }
            while (values[right] > pivot) {
                right--;
            }
            if (left <= right) {
                double held = values[left];
                values[left++] = values[right];
                values[right--] = held;
            }
        }
        low = right < (ptrdiff_t)rank ? left : low;
        high = (ptrdiff_t)rank < left ? right : high;
    }
    return values[rank];
}

double scan_median(double *values, size_t count)
{
    if (count == 0) {
        return NAN;
    }
    double upper = select_rank(values, count, count / 2);
    return count % 2 ? upper : (upper + select_rank(values, count / 2, count / 2 - 1)) / 2;
}

double scan_level(const double *points, size_t count)
{
    double *copy = memory_copy(points, count * sizeof *points);
    double level = scan_median(copy, count);
    free(copy);
    return level;
}

double scan_noise(const double *points, size_t count)
{
    double *differences = memory_array(count + 1, sizeof *differences);
    for (size_t i = 1; i < count; i++) {
        differences[i - 1] = fabs(points[i] - points[i - 1]);
    }
    double typical = count > 1 ? scan_median(differences, count - 1) : 0;
    free(differences);
    return fmax(typical / MEDIAN_DIFFERENCE, NOISE_FLOOR);
}

struct ranked {
    double value;
    size_t index;
};

static int by_value(const void *left, const void *right)
{
    double a = ((const struct ranked *)left)->value;
    double b = ((const struct ranked *)right)->value;
    return (a > b) - (a < b);
}

/* Ranks about their mean. Equal values share theirs. Gives their variance. */
static double rank(const double *points, size_t count, double *ranks)
{
    struct ranked *sorted = memory_array(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (struct ranked){points[i], i};
    }
    qsort(sorted, count, sizeof *sorted, by_value);
    double squares = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].value - sorted[first].value < NOISE_FLOOR) {
            end++;
        }
        double shared = ((double)(first + end) - (double)count) / 2;
        for (size_t i = first; i < end; i++) {
            ranks[sorted[i].index] = shared;
            squares += shared * shared;
        }
    }
    free(sorted);
    return squares / (double)(count - 1);
}

struct split {
    size_t at;
    double evidence;
};

/* Averages the Bayes factor of Wilcoxon's rank sum over all places (Pettitt 1979; Johnson 2005).
 * Ranks need no model of the noise, so two modes and outliers raise no false alarms. */
static struct split split_by_ranks(const double *points, size_t count, size_t fewest)
{
    double *scores = memory_array(count, sizeof *scores);
    double variance = rank(points, count, scores);
    struct split best = {count / 2, -INFINITY};
    double sum = 0;
    size_t places = 0;
    for (size_t at = 1; variance > 0 && at + fewest <= count; at++) {
        sum += scores[at - 1];
        if (at >= fewest) {
            double size = (double)at * (double)(count - at) / (double)count;
            double spread = STEP_VARIANCE * size;
            double score =
                (sum * sum / (variance * size) * spread / (1 + spread) - log1p(spread)) / 2;
            best = score > best.evidence ? (struct split){at, score} : best;
            scores[places++] = score;
        }
    }
    if (places > 0) {
        best.evidence = sample_normalize_logs(scores, places) - log((double)places);
    }
    free(scores);
    return best;
}

static double median_of_three(double a, double b, double c)
{
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

/* Ranks cannot tell how far apart two levels are, so they need many points for the plainest step.
 * This finds one that leaves clear space between all points before and all after, or gives 0. */
static size_t split_by_distance(const double *points, size_t count, size_t fewest)
{
    double *smooth = memory_array(3 * count, sizeof *smooth);
    double *lows = smooth + count;
    double *highs = lows + count;
    double noise = scan_noise(points, count);
    for (size_t i = count; i-- > 0;) {
        /* In a long series a lone outlier does not count. */
        bool inner = count > SMALLEST_WINDOW && i > 0 && i + 1 < count;
        smooth[i] = inner ? median_of_three(points[i - 1], points[i], points[i + 1]) : points[i];
        lows[i] = fmin(smooth[i], i + 1 < count ? lows[i + 1] : INFINITY);
        highs[i] = fmax(smooth[i], i + 1 < count ? highs[i + 1] : -INFINITY);
    }
    size_t found = 0;
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t at = 1; !found && at + fewest <= count; at++) {
        low = fmin(low, smooth[at - 1]);
        high = fmax(high, smooth[at - 1]);
        double space = fmax(lows[at] - high, low - highs[at]);
        double spread = fmax(high - low + highs[at] - lows[at], 4 * noise);
        found = at >= fewest && space > APART_SPREADS * spread ? at : 0;
    }
    /* Points of the other level that were smoothed away show two modes, and no step. */
    size_t strays = 0;
    for (size_t i = 0; found && i < count; i++) {
        strays += fabs(points[i] - smooth[i]) > fabs(smooth[count - 1] - smooth[0]) / 2;
    }
    free(smooth);
    size_t shorter = found < count - found ? found : count - found;
    return 3 * strays <= shorter ? found : 0;
}

static struct split split(const double *points, size_t count, size_t fewest)
{
    if (count < 2 * fewest) {
        return (struct split){0, -INFINITY};
    }
    size_t apart = split_by_distance(points, count, fewest);
    return apart ? (struct split){apart, APART_EVIDENCE} : split_by_ranks(points, count, fewest);
}

static double misfit(double residual, double noise)
{
    return (TAIL_DOF + 1) / 2 * log1p(residual * residual / (noise * noise * TAIL_DOF));
}

/* Given the two levels, the likelihood places a step far more exactly than ranks do. */
static size_t place(const double *points, size_t count, size_t at, double *places)
{
    double noise = scan_noise(points, count);
    for (int round = 0; round < 2; round++) {
        double before = scan_level(points, at);
        double after = scan_level(points + at, count - at);
        double sum = 0;
        places[0] = -INFINITY;
        for (size_t i = 1; i < count; i++) {
            /* A point that is far from both levels says nothing of where they meet. */
            double from_after = fabs(points[i - 1] - after);
            double from_before = fabs(points[i - 1] - before);
            bool stray = fmin(from_after, from_before) >
                         fmax(STRAY_DEVIATIONS * noise, fabs(after - before) / 2);
            sum += stray ? 0 : misfit(from_after, noise) - misfit(from_before, noise);
            places[i] = i >= FEWEST_POINTS && i + FEWEST_POINTS <= count ? sum : -INFINITY;
        }
        for (size_t i = 1; i < count; i++) {
            at = places[i] >= places[at] && isfinite(places[i]) ? i : at;
        }
    }
    sample_normalize_logs(places, count);
    return at;
}

double scan_step(const double *points, size_t count, double *places)
{
    struct split best = split(points, count, FEWEST_POINTS);
    if (isfinite(best.evidence)) {
        place(points, count, best.at, places);
    } else {
        memset(places, 0, count * sizeof *places);
    }
    return best.evidence;
}

/* A step that was undone later cancels out over the whole, so ever smaller windows are tried too,
 * as in seeded binary segmentation (Kovács and others, 2023). Gives 0 if there is no step. */
static size_t find_step(const double *points, size_t count, double *work)
{
    struct split whole = split(points, count, FEWEST_POINTS);
    if (whole.evidence > SCAN_EVIDENCE) {
        return place(points, count, whole.at, work);
    }
    for (size_t size = (count + 1) / 2; size >= SMALLEST_WINDOW; size = (size + 1) / 2) {
        for (size_t start = 0; start + size / 2 < count; start += size / 2) {
            size_t first = start + size <= count ? start : count - size;
            struct split part = split(points + first, size, FEWEST_IN_WINDOW);
            if (part.evidence > SCAN_EVIDENCE + WINDOW_PENALTY) {
                return first + place(points + first, size, part.at, work);
            }
        }
    }
    return 0;
}

size_t scan_all_steps(const double *points, size_t count, size_t *steps)
{
    double *work = memory_array(count + 1, sizeof *work);
    size_t found = 0;
    /* The part that begins at the latest settled step is split until it holds no more. */
    for (size_t settled = 0; settled <= found;) {
        size_t first = settled ? steps[settled - 1] : 0;
        size_t at =
            find_step(points + first, (settled < found ? steps[settled] : count) - first, work);
        if (at) {
            memmove(&steps[settled + 1], &steps[settled], (found++ - settled) * sizeof *steps);
            steps[settled] = first + at;
        } else {
            settled++;
        }
    }
    /* An early split may have fallen beside a step, or between two. */
    size_t kept = 0;
    for (size_t i = 0; i < found; i++) {
        size_t first = kept ? steps[kept - 1] : 0;
        size_t size = (i + 1 < found ? steps[i + 1] : count) - first;
        struct split again = split(points + first, size, FEWEST_POINTS);
        if (again.evidence > SCAN_EVIDENCE) {
            steps[kept++] = first + place(points + first, size, again.at, work);
        }
    }
    free(work);
    return kept;
}

bool scan_is_creep(const double *points, size_t count, const size_t *steps, size_t step_count,
                   double line[2])
{
    /* Tukey's resistant line, through the medians of the outer thirds. */
    size_t third = count / 3;
    double early = scan_level(points, third);
    double slope = (scan_level(points + count - third, third) - early) / (double)(count - third);
    line[0] = early - slope * (double)(third - 1) / 2;
    line[1] = line[0] + slope * (double)(count - 1);

    /* Each step has a size and a place, and the line has one slope: Schwarz's criterion. */
    double noise = scan_noise(points, count);
    double gain = ((double)step_count - 1) * log((double)count);
    for (size_t part = 0; part <= step_count; part++) {
        size_t first = part ? steps[part - 1] : 0;
        size_t end = part < step_count ? steps[part] : count;
        double level = scan_level(points + first, end - first);
        for (size_t i = first; i < end; i++) {
            gain += misfit(points[i] - level, noise) -
                    misfit(points[i] - line[0] - slope * (double)i, noise);
        }
    }
    return gain > CREEP_MARGIN;
}
