#include "coordinator/analysis/search/offsets.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/sample.h"
#include "coordinator/analysis/stats/matrix.h"

static const double SIZES[OFFSETS_SIZES] = {2e-6,  5e-5,  0.0006, 0.003, 0.007, 0.012,
                                            0.019, 0.027, 0.037,  0.053, 0.08};
static const double USUAL[OFFSETS_SIZES] = {0.15, 0.115, 0.205, 0.11, 0.045, 0.037,
                                            0.07, 0.185, 0.07,  0.01, 0.003};

/* Guesses at the logarithm of the noise's variance, in standard errors of its estimate. */
static const double NOISE_GUESSES[] = {-1.0, 0.3, 1.6, 2.9};
/* Offsets below this share of the smallest error of a level are as good as none. */
#define INVISIBLE_SHARE 0.35

struct offsets_belief offsets_usual(void)
{
    struct offsets_belief belief;
    memcpy(belief.chance, USUAL, sizeof(USUAL));
    return belief;
}

void offsets_discount(struct offsets_belief *belief, double largest, double discount)
{
    for (size_t i = 1; i < OFFSETS_SIZES; i++) {
        belief->chance[i] *= SIZES[i] > largest ? discount : 1;
    }
}

void offsets_weigh_rebuild(struct offsets_belief *belief, double difference, double error)
{
    for (size_t i = 0; i < OFFSETS_SIZES; i++) {
        double variance = 2 * SIZES[i] * SIZES[i] + error * error;
        belief->chance[i] =
            log(belief->chance[i]) - (log(variance) + difference * difference / variance) / 2;
    }
    sample_normalize_logs(belief->chance, OFFSETS_SIZES);
}

struct offsets_belief offsets_larger_of(const struct offsets_belief *one,
                                        const struct offsets_belief *other)
{
    struct offsets_belief larger;
    double one_below = 0;
    double other_up_to = 0;
    for (size_t i = 0; i < OFFSETS_SIZES; i++) {
        other_up_to += other->chance[i];
        larger.chance[i] = one->chance[i] * other_up_to + other->chance[i] * one_below;
        one_below += one->chance[i];
    }
    return larger;
}

double offsets_typical(const struct offsets_belief *belief)
{
    double sum = 0;
    for (size_t i = 0; i < OFFSETS_SIZES; i++) {
        sum += belief->chance[i] * log(SIZES[i]);
    }
    return exp(sum);
}

/* A step in gap g raises every node after g, so S' sums over those nodes. */
static void sum_into_gaps(struct offsets_setting *setting, size_t count)
{
    size_t gaps = count - 1;
    for (size_t row = gaps; row-- > 0;) {
        bool last = row + 1 == gaps;
        setting->pull[row] =
            setting->offsets[row + 1] / setting->variance + (last ? 0 : setting->pull[row + 1]);
        double along = 0;
        for (size_t column = gaps; column-- > 0;) {
            along += ((row == column) - setting->shrink[(row + 1) * count + column + 1]) /
                     setting->variance;
            setting->gram[row * gaps + column] =
                along + (last ? 0 : setting->gram[(row + 1) * gaps + column]);
        }
    }
}

static void prepare(struct offsets_setting *setting, struct arena *arena, const struct fit *fit,
                    double *factor)
{
    size_t count = fit->count;
    setting->shrink = ARENA_ARRAY(arena, double, 2 * count * (count + 1));
    setting->gram = setting->shrink + count * count;
    setting->offsets = setting->gram + count * count;
    setting->pull = setting->offsets + count;
    for (size_t i = 0; i < count * count; i++) {
        factor[i] = fit->precision[i] * (setting->variance / setting->noise_factor);
    }
    for (size_t i = 0; i < count; i++) {
        factor[i * count + i] += 1;
    }
    double misfit = matrix_factor(factor, count);
    matrix_invert(factor, count, setting->shrink);
    for (size_t i = 0; i < count; i++) {
        setting->offsets[i] =
            fit->level[i] - matrix_dot(&setting->shrink[i * count], fit->level, count);
    }
    misfit += matrix_dot(setting->offsets, fit->level, count) / setting->variance;
    misfit += (fit->dof + count - 1) * log(setting->noise_factor) +
              fit->dof * fit->parameters->variance_inflation / setting->noise_factor;
    setting->log_evidence -= misfit / 2;
    sum_into_gaps(setting, count);
}

static double smallest_error(const struct fit *fit)
{
    double precision = 1 / fit->variance;
    for (size_t i = 0; i < fit->count; i++) {
        precision = fmax(precision, fit->precision[i * fit->count + i]);
    }
    return 1 / sqrt(precision);
}

static double chance_of(const struct offsets_belief *belief, const struct offsets_setting *setting)
{
    double chance = 0;
    for (size_t i = setting->first_size; i <= setting->last_size; i++) {
        chance += belief->chance[i];
    }
    return chance;
}

static void add_settings(struct offsets *offsets, const struct fit *fit,
                         struct offsets_setting setting)
{
    const struct search_parameters *parameters = fit->parameters;
    double chance = chance_of(&offsets->prior, &setting);
    bool known = fit->dof >= parameters->dof_to_know_noise;
    for (size_t i = 0; chance > 0 && i < (known ? 1 : COUNT_OF(NOISE_GUESSES)); i++) {
        double guess = known ? 2 / fit->dof : NOISE_GUESSES[i] * sqrt(2 / fit->dof);
        setting.noise_factor = parameters->variance_inflation * exp(guess);
        setting.log_evidence = log(chance);
        offsets->settings[offsets->count++] = setting;
    }
}

void offsets_init(struct offsets *offsets, struct arena *arena, const struct fit *fit,
                  const struct offsets_belief *prior)
{
    *offsets = (struct offsets){.prior = *prior};
    double invisible = INVISIBLE_SHARE * smallest_error(fit);
    size_t last = 0;
    while (last + 1 < OFFSETS_SIZES && SIZES[last + 1] < invisible) {
        last++;
    }
    double least = fmax(SIZES[0], invisible / 4);
    add_settings(offsets, fit, (struct offsets_setting){0, last, .variance = least * least});
    for (size_t i = last + 1; i < OFFSETS_SIZES; i++) {
        add_settings(offsets, fit, (struct offsets_setting){i, i, .variance = SIZES[i] * SIZES[i]});
    }
    double *factor = ARENA_ARRAY(arena, double, fit->count * fit->count);
    for (size_t i = 0; i < offsets->count; i++) {
        prepare(&offsets->settings[i], arena, fit, factor);
    }
}

struct offsets_belief offsets_learned(const struct offsets *offsets, const double *chances)
{
    struct offsets_belief belief = {{0}};
    for (size_t at = 0; at < offsets->count; at++) {
        const struct offsets_setting *setting = &offsets->settings[at];
        double total = chance_of(&offsets->prior, setting);
        for (size_t i = setting->first_size; i <= setting->last_size; i++) {
            belief.chance[i] += chances[at] * offsets->prior.chance[i] / total;
        }
    }
    return belief;
}
