#include "coordinator/report/rows.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/report/format.h"

char *rows_key(const struct doc *effect)
{
    return text_format("%s\n%s", doc_text_or(effect, "metric", ""),
                       doc_text_or(effect, "benchmark", ""));
}

static bool is_speed(const struct doc *effect)
{
    const char *metric = doc_text_or(effect, "metric", "");
    return strstr(metric, "time") || text_equal(metric, "cpu") || text_equal(metric, "throughput");
}

static void set_judgement(struct doc *row, const struct doc *effect)
{
    const char *change = doc_text_or(effect, "change", "");
    const char *word = change;
    const char *tone = "plain";
    if (text_equal(change, "regression")) {
        word = is_speed(effect) ? "slower" : "worse";
        tone = "bad";
    } else if (text_equal(change, "improvement")) {
        word = is_speed(effect) ? "faster" : "better";
        tone = "good";
    } else if (text_equal(change, "missing")) {
        word = doc_get(effect, "after") && !doc_get(effect, "before") ? "new" : "missing";
        tone = "warning";
    }
    doc_set_text(row, "word", word);
    doc_set_text(row, "tone", tone);
    doc_set_flag(row, "changed", !text_equal(tone, "plain"));
}

static void set_values(struct doc *row, const struct doc *effect)
{
    double before = doc_number(effect, "before", NAN);
    double after = doc_number(effect, "after", NAN);
    double like = fmin(fabs(before), fabs(after));
    const char *unit = doc_text(effect, "unit");
    double low = doc_number(effect, "ratio_low", NAN);
    bool exact =
        low == doc_number(effect, "ratio_high", NAN) || (isnan(low) && before * after == 0);
    doc_set_text(row, "before",
                 (exact ? format_exact : format_value_like)(before, like, unit).text);
    doc_set_text(row, "after", (exact ? format_exact : format_value_like)(after, like, unit).text);
}

static void set_ratio(struct doc *row, const struct doc *effect)
{
    double ratio = doc_number(effect, "ratio", NAN);
    double low = doc_number(effect, "ratio_low", NAN);
    double high = doc_number(effect, "ratio_high", NAN);
    doc_set_text(row, "change", format_change(ratio).text);
    doc_set_text(row, "interval", format_interval(low, high).text);
    if (high > low) {
        doc_set_format(row, "spread", "±%s", format_percent((high - low) / 2).text);
    }
}

static struct doc *new_row(const struct doc *effect)
{
    struct doc *row = doc_new_map();
    doc_update_only(row, effect, (const char *[]){"benchmark", "metric", "pool", NULL});
    doc_set(row, "source", effect);
    set_judgement(row, effect);
    set_values(row, effect);
    set_ratio(row, effect);
    doc_set_text(row, "launches", format_number(doc_number(effect, "launches", NAN)).text);
    doc_set_text(row, "alert", format_change(doc_number(effect, "alert_ratio", NAN)).text);
    if (!doc_flag(row, "changed") && doc_number(effect, "ruled_out", 0) > 0) {
        doc_set_text(row, "ruled_out", format_percent(doc_number(effect, "ruled_out", 0)).text);
    }
    return row;
}

/* A lone metric needs no column where the unit already tells it. */
static bool needs_metrics(const struct doc *effects)
{
    const char *first = doc_text(doc_at(effects, 0), "metric");
    DOC_EACH (effect, effects) {
        const char *metric = doc_text(effect, "metric");
        bool told = text_equal(metric, "time") || doc_text_is(effect, "unit", metric ? metric : "");
        if (!text_equal(metric, first) || (metric && !told)) {
            return true;
        }
    }
    return false;
}

struct doc *rows_table(const struct doc *effects)
{
    if (!doc_at(effects, 0)) {
        return NULL;
    }
    struct doc *table = doc_new_map();
    struct doc *rows = doc_set_list(table, "rows");
    doc_set_flag(table, "metrics", needs_metrics(effects));
    DOC_EACH (effect, effects) {
        struct doc *row = new_row(effect);
        if (doc_get(effect, "alert_ratio")) {
            doc_set_flag(table, "has_alert", true);
        }
        if (doc_get(row, "ruled_out")) {
            doc_set_flag(table, "has_ruled_out", true);
        }
        doc_add_take(rows, row);
    }
    return table;
}

static struct doc *pools_of(const struct doc *effects)
{
    struct doc *pools = doc_new_list();
    DOC_EACH (effect, effects) {
        if (!doc_has_text(pools, doc_text_or(effect, "pool", ""))) {
            doc_add_text(pools, doc_text_or(effect, "pool", ""));
        }
    }
    return pools;
}

static struct doc *line_for(const struct doc *effect, struct doc *lines, struct table *known,
                            size_t pool_count)
{
    char *key = rows_key(effect);
    struct doc *line = table_get(known, key);
    if (!line) {
        line = doc_add_map(lines);
        doc_update_only(line, effect, (const char *[]){"benchmark", "metric", NULL});
        struct doc *cells = doc_set_list(line, "cells");
        while (doc_count(cells) < pool_count) {
            doc_add_map(cells);
        }
        table_put(known, key, line);
    }
    free(key);
    return line;
}

static struct doc *pivot(const struct doc *effects, const struct doc *pools)
{
    struct doc *lines = doc_new_list();
    struct table known = {0};
    DOC_EACH (effect, effects) {
        struct doc *line = line_for(effect, lines, &known, doc_count(pools));
        struct doc *row = new_row(effect);
        DOC_EACH (pool, pools) {
            if (text_equal(doc_as_text(pool), doc_text_or(effect, "pool", ""))) {
                doc_update(doc_at(doc_get(line, "cells"), pool_index), row);
            }
        }
        doc_set_flag(line, "changed", doc_flag(line, "changed") || doc_flag(row, "changed"));
        doc_free(row);
    }
    table_clear(&known, NULL);
    return lines;
}

static struct label percent_change(const struct doc *percent)
{
    return format_change(1 + doc_as_number(percent, NAN) / 100);
}

static void add_summary(struct doc *summaries, const struct doc *summary)
{
    struct doc *view = doc_add_map(summaries);
    doc_update_only(view, summary, (const char *[]){"metric", "pool", NULL});
    doc_set_text(view, "geomean", format_change(doc_number(summary, "geomean_ratio", NAN)).text);
    doc_set_text(view, "mean", percent_change(doc_get(summary, "mean_percent")).text);
    doc_set_text(view, "deviation",
                 format_percent(doc_number(summary, "stdev_percent", NAN) / 100).text);
    const struct doc *quartiles = doc_get(summary, "quartiles_percent");
    if (doc_kind(doc_at(quartiles, 0)) != DOC_NULL) {
        doc_set_format(view, "quartiles", "%s, %s, %s", percent_change(doc_at(quartiles, 0)).text,
                       percent_change(doc_at(quartiles, 1)).text,
                       percent_change(doc_at(quartiles, 2)).text);
    }
}

struct ranked {
    double size;
    size_t index;
};

static int by_size(const void *left, const void *right)
{
    const struct ranked *one = left;
    const struct ranked *other = right;
    if (one->size != other->size) {
        return one->size > other->size ? -1 : 1;
    }
    return one->index < other->index ? -1 : 1;
}

static struct doc *commands_of(const struct doc *effects)
{
    struct ranked *ranking = memory_array(doc_count(effects) + 1, sizeof(*ranking));
    size_t count = 0;
    DOC_EACH (effect, effects) {
        double ratio = doc_number(effect, "ratio", 0);
        if (doc_get(effect, "bisect")) {
            ranking[count++] = (struct ranked){fabs(log(fmax(ratio, 0))), effect_index};
        }
    }
    qsort(ranking, count, sizeof(*ranking), by_size);
    struct doc *commands = doc_new_list();
    for (size_t at = 0; at < count; at++) {
        char *command = format_command(doc_get(doc_at(effects, ranking[at].index), "bisect"));
        doc_add_text(commands, command);
        free(command);
    }
    free(ranking);
    return commands;
}

struct doc *rows_comparison(const struct doc *job)
{
    const struct doc *effects = doc_get(job, "effects");
    if (!doc_at(effects, 0)) {
        return NULL;
    }
    struct doc *table = doc_new_map();
    struct doc *pools = pools_of(effects);
    doc_set_take(table, "rows", pivot(effects, pools));
    doc_set_flag(table, "several", doc_count(pools) > 1);
    doc_set_take(table, "pools", pools);
    doc_set_flag(table, "metrics", needs_metrics(effects));
    doc_set_take(table, "commands", commands_of(effects));

    /* A summary of one row would only repeat it. */
    const struct doc *given = doc_get(job, "summary");
    struct doc *summaries = doc_set_list(table, "summaries");
    DOC_EACH (summary, doc_count(effects) > doc_count(given) ? given : NULL) {
        add_summary(summaries, summary);
    }
    return table;
}

/* The worst of a line's cells decides: worse, then missing, then better, each by its size. */
static double urgency_of(const struct doc *line)
{
    static const double BEYOND_ANY_SIZE = 1000;
    double urgency = 0;
    DOC_EACH (cell, doc_get(line, "cells")) {
        double ratio = doc_number(doc_get(cell, "source"), "ratio", 0);
        double size = ratio > 0 ? fabs(log(ratio)) : 0;
        int rank = doc_text_is(cell, "tone", "bad")       ? 3
                   : doc_text_is(cell, "tone", "warning") ? 2
                                                          : 1;
        urgency = fmax(urgency, doc_flag(cell, "changed") ? rank * BEYOND_ANY_SIZE + size : 0);
    }
    return urgency;
}

struct doc *rows_changed_first(const struct doc *rows, size_t *changed)
{
    struct ranked *ranking = memory_array(doc_count(rows) + 1, sizeof(*ranking));
    *changed = 0;
    DOC_EACH (row, rows) {
        ranking[row_index] = (struct ranked){urgency_of(row), row_index};
        *changed += doc_flag(row, "changed");
    }
    qsort(ranking, doc_count(rows), sizeof(*ranking), by_size);
    struct doc *ordered = doc_new_list();
    for (size_t at = 0; at < doc_count(rows); at++) {
        doc_add(ordered, doc_at(rows, ranking[at].index));
    }
    free(ranking);
    return ordered;
}
