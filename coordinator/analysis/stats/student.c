#include "coordinator/analysis/stats/student.h"

#include <assert.h>
#include <math.h>

#define MAX_TERMS 1000
#define PRECISION 1e-12
#define TINY 1e-300

/* lgamma writes a global, and searches run on several threads. */
static double log_gamma(double x)
{
    int sign = 0;
    return lgamma_r(x, &sign);
}

static double log_beta(double a, double b)
{
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b);
}

/* The regularised incomplete beta function by its continued fraction (DLMF 8.17.22), evaluated by
 * Lentz's method. Converges fast for x < (a + 1) / (a + b + 2). */
static double beta_fraction(double x, double a, double b)
{
    double value = 1;
    double upper = 1;
    double lower = 0;
    for (int term = 1; term < MAX_TERMS; term++) {
        double m = floor(term / 2.0);
        double numerator = term % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                                    : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        lower = 1 / (1 + numerator * lower + TINY);
        upper = 1 + numerator / upper + TINY;
        value *= upper * lower;
        if (fabs(upper * lower - 1) < PRECISION) {
            break;
        }
    }
    return exp(a * log(x) + b * log1p(-x) - log_beta(a, b)) / (a * value);
}

double student_tail(double t, double dof)
{
    double x = dof / (dof + t * t);
    double a = dof / 2;
    double both_tails =
        x < (a + 1) / (a + 2.5) ? beta_fraction(x, a, 0.5) : 1 - beta_fraction(1 - x, 0.5, a);
    return t > 0 ? both_tails / 2 : 1 - both_tails / 2;
}

double student_quantile(double probability, double dof)
{
    assert(probability > 0 && probability < 1);

    /* The tail is convex above zero, so Newton's method climbs to the root without passing it. */
    double tail = fmin(probability, 1 - probability);
    double log_scale = -log_beta(dof / 2, 0.5) - log(dof) / 2;
    double t = 0;
    for (int step = 0; step < MAX_TERMS; step++) {
        double density = exp(log_scale - (dof + 1) / 2 * log1p(t * t / dof));
        double move = (student_tail(t, dof) - tail) / density;
        t += move;
        if (move <= 1e-9 * t) {
            break;
        }
    }
    return probability < 0.5 ? -t : t;
}
