#include "coordinator/jobs/levels.h"

#include <math.h>

#include "coordinator/jobs/effect.h"

enum {
    MAX_PLOTS = 8
};

struct choice {
    size_t series[MAX_PLOTS];
    size_t count;
};

static void choose(struct choice *choice, size_t series)
{
    for (size_t i = 0; i < choice->count; i++) {
        if (choice->series[i] == series) {
            return;
        }
    }
    if (choice->count < MAX_PLOTS) {
        choice->series[choice->count++] = series;
    }
}

/* Each culprit's largest effect first, then each one's second, and so on. */
static struct choice choose_series(const struct search_verdict *verdict)
{
    struct choice choice = {0};
    for (size_t rank = 0; rank < MAX_PLOTS; rank++) {
        for (size_t i = 0; i < verdict->culprit_count; i++) {
            if (rank < verdict->culprits[i].effect_count) {
                choose(&choice, verdict->culprits[i].effects[rank].series);
            }
        }
    }
    for (size_t i = 0; verdict->culprit_count == 0 && i < verdict->level_count; i++) {
        choose(&choice, verdict->levels[i].series);
    }
    return choice;
}

static struct doc *new_point(struct history *history, const char *commit, double position)
{
    struct doc *about = history_describe(history, commit);
    struct doc *point = doc_new_map();
    doc_update_only(point, about, (const char *[]){"commit", "title", "submodule", NULL});
    doc_set_number(point, "position", position);
    doc_free(about);
    return point;
}

/* Those of the first-parent line, in order. */
static struct doc *broken_points(struct turn *turn, const struct search_verdict *verdict)
{
    struct doc *points = doc_new_list();
    struct history_ends ends = {turn->pools->baseline->commit.hex, turn->pools->compare->commit.hex,
                                "", ""};
    struct search_line line = {0};
    if (verdict->unusable_count == 0 ||
        !history_range(turn->history, ends, &line, &(struct error){0})) {
        return points;
    }
    struct table unusable = {0};
    for (size_t i = 0; i < verdict->unusable_count; i++) {
        table_put(&unusable, verdict->unusable[i], points);
    }
    for (size_t i = 0; i < line.count; i++) {
        if (table_get(&unusable, line.commits[i].id)) {
            struct doc *point =
                new_point(turn->history, line.commits[i].id, (double)i / (double)(line.count - 1));
            doc_set_flag(point, "broken", true);
            doc_add_take(points, point);
        }
    }
    table_clear(&unusable, NULL);
    return points;
}

static struct doc *new_points(struct turn *turn, const struct search_verdict *verdict,
                              size_t series, double candidates, const struct doc *broken)
{
    struct doc *points = doc_new_list();
    size_t next_broken = 0;
    double base = NAN;
    for (size_t i = 0; i < verdict->level_count; i++) {
        const struct search_level *level = &verdict->levels[i];
        if (level->series != series) {
            continue;
        }
        double position = level->position / candidates;
        while (doc_number(doc_at(broken, next_broken), "position", INFINITY) < position) {
            doc_add(points, doc_at(broken, next_broken++));
        }
        base = isnan(base) ? level->value : base;
        struct doc *point = new_point(turn->history, level->commit, position);
        doc_set_number(point, "ratio", level->value / base);
        doc_set_number(point, "ratio_low", level->low / base);
        doc_set_number(point, "ratio_high", level->high / base);
        doc_set_integer(point, "launches", (int64_t)level->launches);
        doc_add_take(points, point);
    }
    while (next_broken < doc_count(broken)) {
        doc_add(points, doc_at(broken, next_broken++));
    }
    return points;
}

struct doc *levels_new(struct turn *turn, const struct search_verdict *verdict, size_t candidates)
{
    struct doc *levels = doc_new_list();
    struct doc *broken = broken_points(turn, verdict);
    struct choice choice = choose_series(verdict);
    for (size_t i = 0; i < choice.count; i++) {
        struct doc *plot = effect_new_heading(&turn->pools->catalog.series[choice.series[i]]);
        doc_set_take(plot, "points",
                     new_points(turn, verdict, choice.series[i], (double)candidates, broken));
        doc_add_take(levels, plot);
    }
    doc_free(broken);
    return levels;
}
