#include "coordinator/analysis/compare/rounds.h"

#include <math.h>

/* The model: a round's shift is the commits' own, plus a normal offset of its two builds, plus the
 * error of its launches. All sizes are in units of the shifts' root mean square.
 *
 * Half of all projects have no such offsets. The others have a deviation of 2^-5 to 2^1. */
#define SHARE_WITHOUT_OFFSETS 0.5
#define LEAST_OCTAVE (-5)
#define MOST_OCTAVE 1

/* One round may have a build that came out odd, or that a change of tools came before. */
#define ODD_ROUND_CHANCE 0.05
#define ODD_ROUND_DEVIATION 2.0

/* Launches that agree exactly may only have a coarse clock. */
#define LEAST_ERROR 0.01

static double normal_density(double value, double variance)
{
    return exp(-value * value / (2 * variance)) / sqrt(2 * M_PI * variance);
}

/* The density of the rounds, if the commits' own shift is normal around zero with that variance.
 * Each round is predicted from those before it, as in a Kalman filter. `odd` may be `count`. */
static double density(const struct round *rounds, size_t count, size_t odd, double offset,
                      double own_variance)
{
    double product = 1;
    double own = 0;
    for (size_t at = 0; at < count; at++) {
        double deviation = at == odd ? ODD_ROUND_DEVIATION : offset;
        double variance = own_variance + pow(deviation, 2) + pow(rounds[at].error, 2);
        product *= normal_density(rounds[at].shift - own, variance);
        double gain = own_variance / variance;
        own += gain * (rounds[at].shift - own);
        own_variance *= 1 - gain;
    }
    return product;
}

static double evidence(const struct round *rounds, size_t count, double own_variance)
{
    double sum = 0;
    for (int octave = LEAST_OCTAVE - 1; octave <= MOST_OCTAVE; octave++) {
        double offset = octave < LEAST_OCTAVE ? 0 : ldexp(1, octave);
        double weight = offset == 0
                            ? SHARE_WITHOUT_OFFSETS
                            : (1 - SHARE_WITHOUT_OFFSETS) / (MOST_OCTAVE - LEAST_OCTAVE + 1);
        for (size_t odd = 0; odd <= count; odd++) {
            sum += weight * (odd < count ? ODD_ROUND_CHANCE : 1) *
                   density(rounds, count, odd, offset, own_variance);
        }
    }
    return sum;
}

double rounds_odds(const struct round *rounds, size_t count)
{
    double size = 0;
    for (size_t at = 0; at < count; at++) {
        size = hypot(size, rounds[at].shift / sqrt((double)count));
    }
    if (!(size > 0)) {
        return 0;
    }
    struct round scaled[ROUNDS_MAX];
    for (size_t at = 0; at < count; at++) {
        scaled[at] =
            (struct round){rounds[at].shift / size, fmax(rounds[at].error / size, LEAST_ERROR)};
    }
    return evidence(scaled, count, 1) / evidence(scaled, count, 0);
}
