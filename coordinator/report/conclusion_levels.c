/* The points of a bisect's plots: the commits that were measured, and those that were broken. */
#include <math.h>

#include "common/table.h"
#include "coordinator/report/conclusion.h"

enum {
    MAX_PLOTS = 8
};

struct plotted {
    size_t series[MAX_PLOTS];
    size_t count;
};

static void plot_series(struct plotted *plotted, size_t series)
{
    for (size_t i = 0; i < plotted->count; i++) {
        if (plotted->series[i] == series) {
            return;
        }
    }
    if (plotted->count < MAX_PLOTS) {
        plotted->series[plotted->count++] = series;
    }
}

static struct doc *add_point(const struct conclusion *out, struct doc *points, const char *commit,
                             double position)
{
    struct doc *about = history_describe(out->history, commit);
    struct doc *point = doc_add_map(points);
    doc_update_only(point, about,
                    (const char *[]){"commit", "title", "submodule", "dependency", NULL});
    doc_set_number(point, "position", position);
    doc_free(about);
    return point;
}

/* Those of the first-parent line, in order. */
static struct doc *broken_points(const struct conclusion *out, const struct search_verdict *verdict)
{
    struct doc *points = doc_new_list();
    struct history_ends ends = {out->baseline, out->compare, "", ""};
    struct search_line line = {0};
    if (verdict->unusable_count == 0 ||
        !history_range(out->history, ends, &line, &(struct error){0})) {
        return points;
    }
    struct table unusable = {0};
    for (size_t i = 0; i < verdict->unusable_count; i++) {
        table_put(&unusable, verdict->unusable[i], points);
    }
    for (size_t i = 0; i < line.count; i++) {
        if (table_get(&unusable, line.commits[i].id)) {
            double position = (double)i / (double)(line.count - 1);
            doc_set_flag(add_point(out, points, line.commits[i].id, position), "broken", true);
        }
    }
    table_clear(&unusable, NULL);
    return points;
}

static void add_points(const struct conclusion *out, const struct bisect_facts *facts,
                       size_t series, const struct doc *broken, struct doc *points)
{
    size_t next_broken = 0;
    double base = NAN;
    for (size_t i = 0; i < facts->verdict->level_count; i++) {
        const struct search_level *level = &facts->verdict->levels[i];
        if (level->series != series) {
            continue;
        }
        double position = level->position / (double)facts->candidates;
        while (doc_number(doc_at(broken, next_broken), "position", INFINITY) < position) {
            doc_add(points, doc_at(broken, next_broken++));
        }
        base = isnan(base) ? level->value : base;
        struct doc *point = add_point(out, points, level->commit, position);
        doc_set_number(point, "ratio", level->value / base);
        doc_set_number(point, "ratio_low", level->low / base);
        doc_set_number(point, "ratio_high", level->high / base);
        doc_set_integer(point, "launches", (int64_t)level->launches);
    }
    while (next_broken < doc_count(broken)) {
        doc_add(points, doc_at(broken, next_broken++));
    }
}

void conclusion_add_levels(struct conclusion *out, const struct bisect_facts *facts)
{
    /* Each culprit's largest effect first, then each one's second, and so on. */
    const struct search_verdict *verdict = facts->verdict;
    struct plotted plotted = {0};
    for (size_t rank = 0; rank < MAX_PLOTS; rank++) {
        for (size_t i = 0; i < verdict->culprit_count; i++) {
            if (rank < verdict->culprits[i].effect_count) {
                plot_series(&plotted, verdict->culprits[i].effects[rank].series);
            }
        }
    }
    for (size_t i = 0; verdict->culprit_count == 0 && i < verdict->level_count; i++) {
        plot_series(&plotted, verdict->levels[i].series);
    }
    struct doc *levels = doc_set_list(out->report, "levels");
    struct doc *broken = broken_points(out, verdict);
    for (size_t i = 0; i < plotted.count; i++) {
        struct doc *plot = conclusion_effect(&facts->pool->series[plotted.series[i]], NULL);
        add_points(out, facts, plotted.series[i], broken, doc_set_list(plot, "points"));
        doc_add_take(levels, plot);
    }
    doc_free(broken);
}
