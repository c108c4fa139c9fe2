#include "coordinator/analysis/search/modes.h"

#include <math.h>

#include "common/sample.h"

#define SMALLEST_WEIGHT 1e-6
/* The usual variance of slow launches counts as this many of them. */
#define USUAL_VARIANCE_LAUNCHES 2.0

void modes_init(struct modes *modes, struct arena *arena, struct survey *survey)
{
    size_t count = survey->reading_count;
    *modes = (struct modes){
        .survey = survey,
        .values = ARENA_ARRAY(arena, double, count),
        .order = ARENA_ARRAY(arena, size_t, count),
        .starts = ARENA_ARRAY(arena, size_t, survey->point_count + 1),
        .ordinary = ARENA_ARRAY(arena, size_t, survey->point_count),
        .chance = ARENA_ARRAY(arena, double, count + 1),
        .mean = ARENA_ARRAY(arena, double, count + 1),
        .precision = ARENA_ARRAY(arena, double, count + 1),
    };
    for (size_t i = 0; i < count; i++) {
        modes->starts[survey->readings[i].point + 1]++;
    }
    for (size_t point = 0; point < survey->point_count; point++) {
        modes->starts[point + 1] += modes->starts[point];
    }
    for (size_t i = 0; i < count; i++) {
        size_t point = survey->readings[i].point;
        modes->order[modes->starts[point] + modes->ordinary[point]++] = i;
    }
}

static size_t count_of(const struct modes *modes, size_t point)
{
    return modes->starts[point + 1] - modes->starts[point];
}

static double slow_weight(const struct modes_shape *shape)
{
    return fmax(SMALLEST_WEIGHT, shape->variance / shape->slow_variance);
}

/* By insertion, since the order hardly changes from one call to the next. */
static void sort_point(struct modes *modes, size_t point)
{
    size_t *order = &modes->order[modes->starts[point]];
    for (size_t i = 1; i < count_of(modes, point); i++) {
        size_t moved = order[i];
        size_t at = i;
        for (; at > 0 && modes->values[order[at - 1]] > modes->values[moved]; at--) {
            order[at] = order[at - 1];
        }
        order[at] = moved;
    }
}

/* For each number of ordinary readings: its chance, with the level integrated out, and the mean
 * and relative precision that the level then has. */
static void weigh_splits(struct modes *modes, const struct modes_shape *shape, size_t point)
{
    sort_point(modes, point);
    const size_t *order = &modes->order[modes->starts[point]];
    size_t count = count_of(modes, point);
    double origin = modes->values[order[0]];
    double weight = slow_weight(shape);
    double slow_odds = log(shape->share / (1 - shape->share)) + log(weight) / 2;
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        double value = modes->values[order[i]] - origin - shape->lag;
        sum += weight * value;
        squares += weight * value * value;
    }
    for (size_t ordinary = 0; ordinary <= count; ordinary++) {
        double precision = ordinary + weight * (count - ordinary);
        double misfit = (squares - sum * sum / precision) / shape->variance;
        modes->chance[ordinary] = slow_odds * (count - ordinary) - (misfit + log(precision)) / 2;
        modes->mean[ordinary] = origin + sum / precision;
        modes->precision[ordinary] = precision;
        if (ordinary < count) {
            double value = modes->values[order[ordinary]] - origin;
            double lagged = value - shape->lag;
            sum += value - weight * lagged;
            squares += value * value - weight * lagged * lagged;
        }
    }
    sample_normalize_logs(modes->chance, count + 1);
}

bool modes_split(struct modes *modes, const struct modes_shape *shape)
{
    bool changed = false;
    modes->slow_count = 0;
    modes->log_ambiguity = 0;
    for (size_t point = 0; point < modes->survey->point_count; point++) {
        weigh_splits(modes, shape, point);
        size_t best = 0;
        for (size_t ordinary = 1; ordinary <= count_of(modes, point); ordinary++) {
            best = modes->chance[ordinary] >= modes->chance[best] ? ordinary : best;
        }
        changed |= best != modes->ordinary[point];
        modes->ordinary[point] = best;
        modes->slow_count += count_of(modes, point) - best;
        modes->log_ambiguity -= log(modes->chance[best]);
    }
    return changed;
}

size_t modes_learn(const struct modes *modes, struct modes_shape *shape, double usual_variance)
{
    size_t count = 0;
    double sum = 0;
    double squares = 0;
    for (size_t point = 0; point < modes->survey->point_count; point++) {
        const size_t *order = &modes->order[modes->starts[point]];
        size_t ordinary = modes->ordinary[point];
        double level = 0;
        for (size_t i = 0; i < ordinary; i++) {
            level += modes->values[order[i]] / ordinary;
        }
        for (size_t i = ordinary; ordinary && i < count_of(modes, point); i++) {
            double lag = modes->values[order[i]] - level;
            sum += lag;
            squares += lag * lag;
            count++;
        }
    }
    if (count) {
        double spread = squares - sum * sum / count + USUAL_VARIANCE_LAUNCHES * usual_variance;
        shape->lag = sum / count;
        shape->slow_variance = spread / (count - 1 + USUAL_VARIANCE_LAUNCHES);
    }
    return count;
}

/* Pearson's chi-squared, three of its deviations above its mean. */
bool modes_depend_on_point(const struct modes *modes)
{
    double share = (double)modes->slow_count / modes->survey->reading_count;
    double statistic = 0;
    for (size_t point = 0; point < modes->survey->point_count; point++) {
        double expected = share * count_of(modes, point);
        double excess = (double)(count_of(modes, point) - modes->ordinary[point]) - expected;
        statistic += excess * excess / (expected * (1 - share) + 0.5);
    }
    double dof = (double)modes->survey->point_count - 1;
    return statistic > dof + 3 * sqrt(2 * dof);
}

static void set_reading(struct survey_reading *reading, const struct modes_shape *shape,
                        double chance_slow)
{
    double slow_part = chance_slow * slow_weight(shape);
    reading->weight = 1 - chance_slow + slow_part;
    reading->working = reading->value - shape->lag * slow_part / reading->weight;
}

void modes_apply(const struct modes *modes, const struct modes_shape *shape)
{
    for (size_t point = 0; point < modes->survey->point_count; point++) {
        const size_t *order = &modes->order[modes->starts[point]];
        for (size_t i = 0; i < count_of(modes, point); i++) {
            set_reading(&modes->survey->readings[order[i]], shape, i >= modes->ordinary[point]);
        }
    }
}

static void soften_point(struct modes *modes, const struct modes_shape *shape, size_t point)
{
    weigh_splits(modes, shape, point);
    const size_t *order = &modes->order[modes->starts[point]];
    size_t count = count_of(modes, point);
    double mean = 0;
    double variance = 0;
    for (size_t split = 0; split <= count; split++) {
        mean += modes->chance[split] * modes->mean[split];
    }
    for (size_t split = 0; split <= count; split++) {
        double off = modes->mean[split] - mean;
        variance +=
            modes->chance[split] * (1 / modes->precision[split] + off * off / shape->variance);
    }

    double chance_slow = 0;
    double weight = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        struct survey_reading *reading = &modes->survey->readings[order[i]];
        chance_slow = fmin(1, chance_slow + modes->chance[i]);
        set_reading(reading, shape, chance_slow);
        weight += reading->weight;
        sum += reading->weight * (modes->values[order[i]] + reading->working - reading->value);
    }
    for (size_t i = 0; i < count; i++) {
        struct survey_reading *reading = &modes->survey->readings[order[i]];
        reading->weight = fmax(SMALLEST_WEIGHT, reading->weight / fmax(1, weight * variance));
        reading->working += mean - sum / weight;
    }
}

void modes_apply_softly(struct modes *modes, const struct modes_shape *shape)
{
    for (size_t point = 0; point < modes->survey->point_count; point++) {
        soften_point(modes, shape, point);
    }
}

static double log_density(const struct modes_shape *shape, double residual)
{
    double late = residual - shape->lag;
    double parts[] = {
        log1p(-shape->share) - (log(shape->variance) + residual * residual / shape->variance) / 2,
        log(shape->share) - (log(shape->slow_variance) + late * late / shape->slow_variance) / 2,
    };
    return sample_normalize_logs(parts, 2);
}

double modes_tail_variance(const struct modes *modes, const struct modes_shape *shape, size_t point,
                           double level, double rival)
{
    double log_odds = 0;
    for (size_t i = modes->starts[point]; i < modes->starts[point + 1]; i++) {
        double value = modes->values[modes->order[i]];
        log_odds += log_density(shape, value - level) - log_density(shape, value - rival);
    }
    return (level - rival) * (level - rival) / (2 * fmax(log_odds, 1));
}
