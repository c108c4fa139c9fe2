#include "coordinator/analysis/search/effect.h"

#include <math.h>

#include "common/sample.h"
#include "coordinator/analysis/stats/student.h"

/* A change whose interval spans nothing and lies within this is called the same. */
#define SAME_WITHIN 0.05
#define FAIR_PART 0.2

struct effect effect_between(const struct survey *survey, const struct fit *fit, size_t first,
                             size_t last)
{
    const struct survey_node *before = &survey->nodes[first];
    const struct survey_node *after = &survey->nodes[last];
    return (struct effect){
        .before = before->artifact,
        .after = after->artifact,
        .size = fit->level[last] - fit->level[first],
        .error = fit_error(fit, first, last),
        .dof = fit->dof,
        .pairs = before->launches < after->launches ? before->launches : after->launches,
    };
}

struct side {
    size_t count;
    double weight, sum, squares;
};

static struct side side_of(const struct survey *survey, const struct survey_stretch *stretch,
                           size_t artifact)
{
    struct side side = {0};
    for (size_t i = stretch->begin; i < stretch->end; i++) {
        const struct survey_reading *reading = &survey->readings[i];
        if (reading->confirmation && reading->artifact == artifact) {
            side.count++;
            side.weight += reading->weight;
            side.sum += reading->weight * reading->working;
            side.squares += reading->weight * reading->working * reading->working;
        }
    }
    return side;
}

/* Adds to the number of comparisons and to those won, where a tie is half. */
static void compare_plainly(const struct survey *survey, const struct survey_stretch *stretch,
                            struct effect *effect, double *comparisons)
{
    const struct survey_reading *readings = survey->readings;
    for (size_t i = stretch->begin; i < stretch->end; i++) {
        for (size_t j = stretch->begin; j < stretch->end; j++) {
            if (readings[i].artifact == effect->before && readings[j].artifact == effect->after) {
                *comparisons += 1;
                effect->won += (readings[j].value > readings[i].value) +
                               0.5 * (readings[j].value == readings[i].value);
            }
        }
    }
}

/* A share of slow launches does not drift, and blocks that end at a timeout hold few pairs, so all
 * the fresh launches are pooled. */
static struct effect confirm_share(const struct survey *survey, struct effect effect)
{
    struct survey_stretch all = {.end = survey->reading_count};
    struct side low = side_of(survey, &all, effect.before);
    struct side high = side_of(survey, &all, effect.after);
    effect.pairs = low.count < high.count ? low.count : high.count;
    if (effect.pairs) {
        effect.size = high.sum / high.weight - low.sum / low.weight;
        effect.error = sqrt(survey->share_variance * (1 / low.weight + 1 / high.weight));
        effect.won = 0.5 + effect.size / 2;
    }
    return effect;
}

/* Only launches of one stretch are compared, so no drift of the machine can pass for an effect. */
struct effect effect_confirmed(const struct survey *survey, const struct fit *fit, size_t before,
                               size_t after)
{
    struct effect effect = {before, after, .dof = fit->dof, .fresh = true};
    if (survey->share_variance) {
        return confirm_share(survey, effect);
    }
    double weight = 0;
    double squares = 0;
    double dof = -1;
    double comparisons = 0;
    for (size_t i = 0; i < survey->stretch_count; i++) {
        struct side low = side_of(survey, &survey->stretches[i], before);
        struct side high = side_of(survey, &survey->stretches[i], after);
        if (low.count && high.count) {
            double precision = 1 / (1 / low.weight + 1 / high.weight);
            double sum = low.sum + high.sum;
            weight += precision;
            compare_plainly(survey, &survey->stretches[i], &effect, &comparisons);
            effect.size += precision * (high.sum / high.weight - low.sum / low.weight);
            effect.pairs += low.count < high.count ? low.count : high.count;
            squares += low.squares + high.squares - sum * sum / (low.weight + high.weight);
            dof += (double)(low.count + high.count) - 1;
        }
    }
    if (effect.pairs) {
        effect.size /= weight;
        effect.won /= comparisons;
        /* The machine may have been noisier just then than during the search. */
        double own = (squares - weight * effect.size * effect.size) / fmax(1, dof);
        effect.error = sqrt(fmax(fit->variance, own) / weight);
    }
    return effect;
}

double effect_margin(const struct effect *effect, double risk)
{
    return effect->error * student_quantile(1 - risk, effect->dof);
}

double effect_apply(const struct survey *survey, double value, double size)
{
    return (value + survey->shift) * exp(survey->sign * size) - survey->shift;
}

static bool is_behind(const struct effect *effect, const struct survey *survey,
                      const struct survey_stretch *stretch)
{
    return !effect->fresh || survey->share_variance ||
           (side_of(survey, stretch, effect->before).count &&
            side_of(survey, stretch, effect->after).count);
}

static const double *samples_of(const struct effect *effect, struct arena *arena,
                                const struct survey *survey, size_t artifact, size_t *count)
{
    struct arena scratch = {0};
    double *samples = ARENA_ARRAY(&scratch, double, survey->reading_count);
    for (size_t at = 0; at < survey->stretch_count; at++) {
        const struct survey_stretch *stretch = &survey->stretches[at];
        bool behind = is_behind(effect, survey, stretch);
        for (size_t i = stretch->begin; behind && i < stretch->end; i++) {
            if (survey->readings[i].artifact == artifact &&
                (!effect->fresh || survey->readings[i].confirmation)) {
                samples[(*count)++] = survey->readings[i].raw;
            }
        }
    }
    const double *kept = arena_copy(arena, samples, *count, sizeof(double));
    arena_clear(&scratch);
    return kept;
}

static enum search_change change_of(double size, double margin)
{
    if (fabs(size) > margin) {
        return size > 0 ? SEARCH_CHANGE_REGRESSION : SEARCH_CHANGE_IMPROVEMENT;
    }
    return fabs(size) + margin < SAME_WITHIN ? SEARCH_CHANGE_SAME : SEARCH_CHANGE_UNCLEAR;
}

static double slow_share(const struct effect *effect, const struct survey *survey, size_t artifact)
{
    double count = 0;
    double slow = 0;
    for (size_t i = 0; i < survey->reading_count; i++) {
        const struct survey_reading *reading = &survey->readings[i];
        if (reading->artifact == artifact && (!effect->fresh || reading->confirmation)) {
            count++;
            slow += reading->value;
        }
    }
    return slow / count;
}

/* A change in the share of slow launches moves the mean, and may leave the median where it was.
 * The interval is the share's, scaled to the mean. */
static void report_means(struct search_effect *report, const struct effect *effect,
                         const struct survey *survey)
{
    report->slow_before = slow_share(effect, survey, effect->before);
    report->slow_after = slow_share(effect, survey, effect->after);
    report->before = sample_mean(report->before_samples, report->before_count);
    report->after = sample_mean(report->after_samples, report->after_count);
    double margin = effect_margin(effect, EFFECT_INTERVAL_RISK);
    double moved = report->slow_after - report->slow_before;
    report->change = change_of(effect->size, margin);
    if (report->before > 0 && moved != 0) {
        report->ratio = report->after / report->before;
        double reach = fabs((report->ratio - 1) * margin / moved);
        report->ratio_low = fmax(0, report->ratio - reach);
        report->ratio_high = report->ratio + reach;
    }
}

struct search_effect effect_report(const struct effect *effect, struct arena *arena,
                                   const struct survey *survey, const struct fit *fit)
{
    struct search_effect report = {.ratio = NAN, .ratio_low = NAN, .ratio_high = NAN};
    report.before_samples = samples_of(effect, arena, survey, effect->before, &report.before_count);
    report.after_samples = samples_of(effect, arena, survey, effect->after, &report.after_count);
    if (survey->share_variance) {
        report_means(&report, effect, survey);
        return report;
    }
    if (survey->counts_failures) {
        report.before = sample_mean(report.before_samples, report.before_count);
        report.after = sample_mean(report.after_samples, report.after_count);
        report.change = fabs(report.after - report.before) < 1 ? SEARCH_CHANGE_SAME
                                                               : change_of(effect->size, 0);
        return report;
    }
    report.before = sample_median(report.before_samples, report.before_count);
    report.after = fit->exact ? sample_median(report.after_samples, report.after_count)
                              : effect_apply(survey, report.before, effect->size);
    double margin = fit->exact ? 0 : effect_margin(effect, EFFECT_INTERVAL_RISK);
    report.change = report.after == report.before && fit->exact ? SEARCH_CHANGE_SAME
                                                                : change_of(effect->size, margin);
    if (report.before > 0) {
        report.ratio = report.after / report.before;
        double better = margin ? effect_apply(survey, report.after, -margin) : report.after;
        double worse = margin ? effect_apply(survey, report.after, margin) : report.after;
        report.ratio_low = fmin(better, worse) / report.before;
        report.ratio_high = fmax(better, worse) / report.before;
    }
    return report;
}

void effect_discount(struct search_effect *report, int direction, double expected)
{
    enum search_change sought =
        direction > 0 ? SEARCH_CHANGE_REGRESSION : SEARCH_CHANGE_IMPROVEMENT;
    double low = fabs(log(report->ratio_low));
    double high = fabs(log(report->ratio_high));
    if (report->change == sought &&
        !(expected > 0 && fmin(low, high) >= FAIR_PART * log1p(expected))) {
        report->change = fmax(low, high) < SAME_WITHIN ? SEARCH_CHANGE_SAME : SEARCH_CHANGE_UNCLEAR;
    }
}

void effect_withhold_same(struct search_effect *report, double bound)
{
    if (report->change == SEARCH_CHANGE_SAME && !(bound < SAME_WITHIN)) {
        report->change = SEARCH_CHANGE_UNCLEAR;
    }
}
