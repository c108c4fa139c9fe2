#include "coordinator/results/trend.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/units.h"

void trend_clear(struct trend *trend)
{
    for (size_t i = 0; i < trend->series_count; i++) {
        free((char *)trend->series[i].benchmark);
        free((char *)trend->series[i].metric);
        free((char *)trend->series[i].unit);
    }
    for (size_t i = 0; i < trend->commit_count; i++) {
        free(trend->commits[i].id);
        free(trend->commits[i].machine);
        free(trend->commits[i].values);
    }
    free(trend->series);
    free(trend->commits);
    table_clear(&trend->numbers, NULL);
    *trend = (struct trend){0};
}

size_t trend_find_series(struct trend *trend, struct trend_series series, double *factor)
{
    struct buffer key = {0};
    buffer_format(&key, "%s\n%s", series.benchmark, series.metric);
    size_t number = 0;
    for (; table_get_index(&trend->numbers, key.bytes, &number); buffer_add_char(&key, '\n')) {
        const char *unit = trend->series[number].unit;
        *factor = text_equal(unit, series.unit) ? 1 : unit_factor(series.unit, unit);
        if (!isnan(*factor)) {
            buffer_clear(&key);
            return number;
        }
    }
    *factor = 1;
    table_put_index(&trend->numbers, key.bytes, trend->series_count);
    buffer_clear(&key);
    *MEMORY_APPEND(trend->series, trend->series_count, trend->series_capacity) =
        (struct trend_series){text_copy(series.benchmark), text_copy(series.metric),
                              text_copy(series.unit), series.higher_is_better};
    return trend->series_count - 1;
}

bool trend_has_series(const struct trend *trend, const char *benchmark, const char *metric,
                      size_t *number)
{
    char *key = text_format("%s\n%s", benchmark, metric);
    bool found = table_get_index(&trend->numbers, key, number);
    free(key);
    return found;
}

size_t trend_add_commit(struct trend *trend, const char *id, const char *machine)
{
    *MEMORY_APPEND(trend->commits, trend->commit_count, trend->commit_capacity) =
        (struct trend_commit){.id = text_copy(id), .machine = text_copy(machine)};
    return trend->commit_count - 1;
}

void trend_set(struct trend *trend, size_t series, size_t commit, double value)
{
    struct trend_commit *row = &trend->commits[commit];
    while (row->count <= series) {
        *MEMORY_APPEND(row->values, row->count, row->capacity) = NAN;
    }
    row->values[series] = isfinite(value) ? value : NAN;
}

double trend_value(const struct trend *trend, size_t series, size_t commit)
{
    return series < trend->commits[commit].count ? trend->commits[commit].values[series] : NAN;
}

bool trend_check_size(const struct trend *trend, struct error *error)
{
    return (trend->series_count <= TREND_MAX_SERIES &&
            trend->series_count * trend->commit_count <= TREND_MAX_VALUES) ||
           error_set(error, ERROR_INPUT,
                     "it passes the limit of %d series, or of %d series times commits",
                     TREND_MAX_SERIES, TREND_MAX_VALUES);
}

struct trend_series trend_series_of(const char *benchmark, const char *unit)
{
    return (struct trend_series){benchmark,
                                 unit_is_time(unit) ? "time"
                                 : *unit            ? unit
                                                    : "value",
                                 unit, unit_is_rate(unit)};
}

bool trend_add_results(struct trend *trend, size_t commit, const struct doc *results,
                       struct error *error)
{
    DOC_EACH (result, results) {
        struct trend_series series =
            trend_series_of(doc_text_or(result, "benchmark", ""), doc_text_or(result, "unit", ""));
        series.metric = doc_text_or(result, "metric", series.metric);
        series.higher_is_better = doc_text_is(result, "better", "higher") ||
                                  (series.higher_is_better && !doc_get(result, "better"));
        double value = doc_number(result, "value", NAN);
        if (!*series.benchmark || (isnan(value) && doc_get(result, "value")) ||
            strlen(series.benchmark) + strlen(series.metric) + strlen(series.unit) >
                RESULTS_MAX_NAME_BYTES) {
            return error_set(
                error, ERROR_INPUT,
                "result %zu needs a `benchmark` of at most %d bytes, and a number as its `value`",
                result_index + 1, RESULTS_MAX_NAME_BYTES);
        }
        double factor = 1;
        size_t number = trend_find_series(trend, series, &factor);
        if (!trend_check_size(trend, error)) {
            return false;
        }
        trend_set(trend, number, commit, value * factor);
    }
    return true;
}

void trend_describe(const struct trend_series *series, struct doc *map)
{
    doc_set_text(map, "benchmark", series->benchmark);
    doc_set_text(map, "metric", series->metric);
    doc_set_text(map, "unit", series->unit);
    doc_set_text(map, "better", series->higher_is_better ? "higher" : "lower");
}

struct doc *trend_results(const struct trend *trend, size_t commit)
{
    struct doc *results = doc_new_list();
    for (size_t series = 0; series < trend->commits[commit].count; series++) {
        if (!isnan(trend_value(trend, series, commit))) {
            struct doc *result = doc_add_map(results);
            trend_describe(&trend->series[series], result);
            doc_set_number(result, "value", trend_value(trend, series, commit));
        }
    }
    return results;
}
