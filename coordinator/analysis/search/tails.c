#include "coordinator/analysis/search/tails.h"

#include <math.h>

#include "common/memory.h"
#include "common/sample.h"
#include "coordinator/analysis/stats/student.h"

/* At most half the differences between a build's launches span two modes, so the noise is read off
 * a lower quantile of them. For normal noise it lies at this many deviations of one launch. */
#define NOISE_QUANTILE 0.35
#define DEVIATIONS_AT_NOISE_QUANTILE 0.642
/* The reference is the lower quartile, which is this far below the middle of normal noise. */
#define DEVIATIONS_AT_QUARTILE 0.674

/* Shares of slow launches that a benchmark may have at both ends, and how common each is. */
static const double BASE_SHARES[] = {1e-9, 0.01, 0.03, 0.1, 0.3};
static const double BASE_SHARE_PRIOR[] = {0.5, 0.15, 0.15, 0.1, 0.1};

static bool is_at_an_end(const struct survey *survey, const struct survey_reading *reading)
{
    return reading->point == 0 || reading->point + 1 == survey->node_count;
}

static double quantile(double *values, size_t count, double share)
{
    sample_sort(values, count);
    return values[(size_t)(share * (double)count)];
}

/* The deviation of an ordinary launch, from successive launches of one build on one machine. */
static double ordinary_deviation(const struct survey *survey, struct arena *arena, double *work)
{
    const struct survey_reading **latest =
        ARENA_ARRAY(arena, const struct survey_reading *, survey->point_count);
    size_t count = 0;
    for (size_t i = 0; i < survey->reading_count; i++) {
        const struct survey_reading *reading = &survey->readings[i];
        const struct survey_reading *before = latest[reading->point];
        if (before && before->machine == reading->machine) {
            work[count++] = fabs(reading->value - before->value);
        }
        latest[reading->point] = reading;
    }
    return count ? quantile(work, count, NOISE_QUANTILE) / DEVIATIONS_AT_NOISE_QUANTILE : 0;
}

/* From the machine's launches of one point, or of any for SIZE_MAX. NaN if there are none. */
static double reference_of(const struct survey *survey, size_t machine, size_t point, double *work)
{
    size_t count = 0;
    for (size_t i = 0; i < survey->reading_count; i++) {
        const struct survey_reading *reading = &survey->readings[i];
        if (reading->machine == machine && (point == SIZE_MAX || reading->point == point)) {
            work[count++] = survey->sign * reading->raw;
        }
    }
    return count ? survey->sign * quantile(work, count, 0.25) : NAN;
}

static double lag_of(const struct tails_rule *rule, const struct survey *survey,
                     const struct survey_reading *reading)
{
    double reference = rule->reference[reading->machine];
    return survey->sign * log((reading->raw + survey->shift) / (reference + survey->shift));
}

static void add_point(struct tails_count *count, const struct tails_rule *rule,
                      const struct survey *survey, size_t point)
{
    for (size_t i = 0; i < survey->reading_count; i++) {
        if (survey->readings[i].point != point || !rule->calibrated[survey->readings[i].machine]) {
            continue;
        }
        double lag = lag_of(rule, survey, &survey->readings[i]);
        count->launches++;
        if (lag > rule->threshold) {
            count->slow_mean += (lag - count->slow_mean) / (double)++count->slow;
        } else {
            count->ordinary_mean +=
                (lag - count->ordinary_mean) / (double)(count->launches - count->slow);
        }
    }
}

static double slow_share(const struct tails_count *count)
{
    return count->launches ? (double)count->slow / (double)count->launches : 0;
}

/* A t interval over the stretches that hold both ends, so that drift does not widen it. */
static void bound_mean(struct tails *tails, const struct survey *survey, double direction)
{
    /* A huge spike at the better end would widen the bound, so it counts as no larger than any at
     * the other. That can only make the change look worse. */
    double largest = tails->rule.threshold;
    for (size_t i = 0; i < survey->reading_count; i++) {
        if (survey->readings[i].point == (direction > 0 ? survey->node_count - 1 : 0)) {
            largest = fmax(largest, lag_of(&tails->rule, survey, &survey->readings[i]));
        }
    }
    double weight = 0, change = 0, squares = 0, base = 0;
    size_t stretches = 0;
    for (size_t at = 0; at < survey->stretch_count; at++) {
        double sums[2] = {0};
        double counts[2] = {0};
        for (size_t i = survey->stretches[at].begin; i < survey->stretches[at].end; i++) {
            const struct survey_reading *reading = &survey->readings[i];
            if (is_at_an_end(survey, reading)) {
                sums[reading->point > 0] +=
                    exp(fmin(largest, lag_of(&tails->rule, survey, reading)));
                counts[reading->point > 0]++;
            }
        }
        if (counts[0] > 0 && counts[1] > 0) {
            double own_weight = 1 / (1 / counts[0] + 1 / counts[1]);
            double difference = sums[1] / counts[1] - sums[0] / counts[0];
            weight += own_weight;
            change += own_weight * difference;
            squares += own_weight * difference * difference;
            base += own_weight * sums[0] / counts[0];
            stretches++;
        }
    }
    tails->mean_change = stretches ? direction * change / base : 0;
    tails->mean_bound = INFINITY;
    if (stretches > 1) {
        double dof = (double)stretches - 1;
        double error = sqrt(fmax(0, squares - change * change / weight) / dof / weight);
        tails->mean_bound =
            tails->mean_change +
            error * weight / base * student_quantile(1 - survey->parameters->mean_risk, dof);
    }
}

void tails_init(struct tails *tails, struct arena *arena, const struct survey *survey,
                double direction, double least_lag)
{
    double *work = ARENA_ARRAY(arena, double, survey->reading_count);
    double *reference = ARENA_ARRAY(arena, double, survey->machine_count);
    bool *calibrated = ARENA_ARRAY(arena, bool, survey->machine_count);
    size_t last = survey->node_count - 1;
    bool binary = survey->counts_timeouts || survey->counts_failures;
    for (size_t machine = 0; machine < survey->machine_count; machine++) {
        reference[machine] =
            binary ? 0 : reference_of(survey, machine, direction > 0 ? 0 : last, work);
        calibrated[machine] = !isnan(reference[machine]);
        if (!calibrated[machine]) {
            reference[machine] = reference_of(survey, machine, SIZE_MAX, work);
        }
    }
    double deviation = binary ? 0 : ordinary_deviation(survey, arena, work);
    *tails = (struct tails){
        .parameters = survey->parameters,
        .rule = {.reference = reference,
                 .calibrated = calibrated,
                 .threshold = DEVIATIONS_AT_QUARTILE * deviation +
                              fmax(survey->parameters->slow_deviations * deviation, least_lag)},
    };
    add_point(&tails->better, &tails->rule, survey, direction > 0 ? 0 : last);
    add_point(&tails->worse, &tails->rule, survey, direction > 0 ? last : 0);
    bound_mean(tails, survey, direction);

    /* One variance serves for all builds, so it is the largest that any of them could have. */
    double share = fmin(0.5, ((double)tails->worse.slow + 1) / ((double)tails->worse.launches + 2));
    tails->rule.variance = share * (1 - share);
    double added = slow_share(&tails->worse) - slow_share(&tails->better);
    tails->rule.lag = added > 0 ? log1p(fmax(0, tails->mean_change)) / added : 0;
}

static bool looks_intermittent(const struct tails_count *better, const struct tails_count *worse)
{
    if (worse->slow == 0 || worse->launches < worse->slow + 2 || better->slow == better->launches) {
        return false;
    }
    double by_share =
        (slow_share(worse) - slow_share(better)) * (worse->slow_mean - worse->ordinary_mean);
    return 2 * fabs(worse->ordinary_mean - better->ordinary_mean) < by_share;
}

bool tails_look_intermittent(const struct tails *tails)
{
    return looks_intermittent(&tails->better, &tails->worse);
}

bool tails_look_intermittent_from(const struct tails *tails, const struct survey *survey,
                                  size_t first)
{
    struct tails_count mixed = {0};
    for (size_t node = first; node < survey->node_count; node++) {
        struct tails_count own = {0};
        add_point(&own, &tails->rule, survey, node);
        if (own.slow > 0 && own.slow < own.launches) {
            add_point(&mixed, &tails->rule, survey, node);
        }
    }
    return looks_intermittent(&tails->better, &mixed);
}

double tails_p_value(const struct tails *tails)
{
    return sample_fisher(tails->worse.slow, tails->worse.launches, tails->better.slow,
                         tails->better.launches);
}

static double likelihood(const struct tails_count *count, double share)
{
    return pow(share, (double)count->slow) *
           pow(1 - share, (double)(count->launches - count->slow));
}

bool tails_exclude_a_fifth(const struct tails *tails)
{
    const struct search_parameters *parameters = tails->parameters;
    if (tails->worse.launches < parameters->launches_to_exclude) {
        return false;
    }
    if (tails->better.slow + tails->worse.slow >= parameters->slow_launches_to_trust_mean) {
        return !tails_look_intermittent(tails) || tails_p_value(tails) > parameters->mean_risk;
    }
    double changed = 0;
    double unchanged = 0;
    for (size_t i = 0; i < COUNT_OF(BASE_SHARES); i++) {
        double share = BASE_SHARES[i];
        double weight = BASE_SHARE_PRIOR[i] * likelihood(&tails->better, share);
        changed +=
            weight * likelihood(&tails->worse, share + parameters->share_to_exclude * (1 - share));
        unchanged += weight * likelihood(&tails->worse, share);
    }
    return changed <= parameters->odds_to_exclude * unchanged;
}

/* By Agresti and Caffo's interval, which adds a launch of each kind to each side. */
bool tails_exclude_more_failures(const struct tails *tails)
{
    const struct tails_count *sides[] = {&tails->better, &tails->worse};
    double shares[2];
    double variance = 0;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        shares[i] = ((double)sides[i]->slow + 1) / ((double)sides[i]->launches + 2);
        variance += shares[i] * (1 - shares[i]) / ((double)sides[i]->launches + 2);
    }
    return shares[1] - shares[0] + tails->parameters->failure_deviations * sqrt(variance) <
           tails->parameters->failures_to_exclude;
}

void tails_apply(const struct tails_rule *rule, struct survey *survey)
{
    for (size_t i = 0; i < survey->reading_count; i++) {
        struct survey_reading *reading = &survey->readings[i];
        reading->value = lag_of(rule, survey, reading) > rule->threshold;
    }
    survey->share_variance = rule->variance;
    survey->quantum = 0;
}
