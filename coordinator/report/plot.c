#include "coordinator/report/plot.h"

#include <math.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/report/scale.h"
#include "coordinator/report/wording.h"

enum {
    MAX_TICKS = 6,
    SAMPLE_ROWS = 5,
};

/* Closer than this, in percent of the width, the labels of two steps would overlap on a phone. */
static const double LABEL_GAP = 30;

static void set_place(struct doc *mark, const char *key, double percent)
{
    doc_set_number(mark, key, round(100 * percent) / 100);
}

static double height_of(struct scale scale, double ratio)
{
    return 92 - 86 * scale_place(scale, ratio);
}

static struct scale scale_of(const struct doc *points)
{
    struct scale scale = scale_new();
    DOC_EACH (point, points) {
        if (scale_can_draw(point)) {
            double ratio = doc_number(point, "ratio", 0);
            scale_include(&scale, ratio);
            scale_include(&scale, doc_number(point, "ratio_low", 0));
            scale_include(&scale, doc_number(point, "ratio_high", 0));
        }
    }
    return scale;
}

static void add_tick(struct doc *ticks, struct scale scale, double ratio, bool as_factor)
{
    if (ratio < scale.low || ratio > scale.high) {
        return;
    }
    struct doc *tick = doc_add_map(ticks);
    set_place(tick, "y", height_of(scale, ratio));
    doc_set_flag(tick, "zero", ratio == 1);
    if (as_factor) {
        doc_set_format(tick, "label", "%.3g×", ratio);
    } else {
        doc_set_format(tick, "label", ratio == 1 ? "%.0f%%" : "%+.0f%%", 100 * (ratio - 1));
    }
}

/* Round percentages; over a wide span, powers of two. */
static void set_ticks(struct doc *plot, struct scale scale)
{
    static const double STEPS[] = {0.01, 0.02, 0.05, 0.1, 0.2, 0.5};
    struct doc *ticks = doc_set_list(plot, "ticks");
    size_t at = 0;
    while (at < COUNT_OF(STEPS) && scale.high - scale.low > STEPS[at] * MAX_TICKS) {
        at++;
    }
    bool even = at < COUNT_OF(STEPS) && scale.high < 3 * scale.low;
    double doublings = ceil((log2(scale.high) - log2(scale.low)) / MAX_TICKS);
    for (int count = -MAX_TICKS; count <= MAX_TICKS; count++) {
        add_tick(ticks, scale, even ? 1 + count * STEPS[at] : exp2(count * doublings), !even);
    }
}

static struct doc *add_mark(struct doc *marks, const struct doc *point, double position,
                            const struct doc *job)
{
    const char *commit_url = doc_text(point, "submodule") || doc_text(point, "dependency")
                                 ? NULL
                                 : doc_text(job, "commit_url");
    struct doc *mark = wording_commit(doc_text_or(point, "commit", ""), commit_url);
    doc_set_text(mark, "title", doc_text(point, "title"));
    set_place(mark, "x", 1.5 + 97 * position);
    doc_add_take(marks, mark);
    return mark;
}

static void set_level(struct doc *mark, const struct doc *point, struct scale scale)
{
    double ratio = doc_number(point, "ratio", 0);
    double low = doc_number(point, "ratio_low", NAN);
    double high = doc_number(point, "ratio_high", NAN);
    set_place(mark, "y", height_of(scale, ratio));
    set_place(mark, "low", height_of(scale, isfinite(low) ? low : ratio));
    set_place(mark, "high", height_of(scale, isfinite(high) ? high : ratio));
    doc_set_text(mark, "change", format_change(ratio).text);
    doc_set_text(mark, "interval", high > low ? format_interval(low, high).text : "");
    doc_set_text(mark, "launches", format_number(doc_number(point, "launches", NAN)).text);
}

/* A level is known to hold only up to the next measured commit, so the line makes a stair. */
static void set_links(struct doc *plot, const struct doc *marks)
{
    struct doc *links = doc_set_list(plot, "links");
    for (size_t at = 1; at < doc_count(marks); at++) {
        struct doc *link = doc_add_map(links);
        doc_set(link, "from", doc_at(marks, at - 1));
        doc_set(link, "to", doc_at(marks, at));
    }
}

static bool changes(const struct doc *culprit, const struct doc *series)
{
    DOC_EACH (effect, doc_get(culprit, "effects")) {
        if (text_equal(doc_text(effect, "benchmark"), doc_text(series, "benchmark")) &&
            text_equal(doc_text(effect, "metric"), doc_text(series, "metric"))) {
            return true;
        }
    }
    return false;
}

static void label_step(struct doc *step, const struct doc *steps, const struct doc *culprit)
{
    double x = doc_number(step, "x", 0);
    doc_set_text(step, "anchor", x < 15 ? "start" : x > 85 ? "end" : "middle");
    DOC_EACH (other, steps) {
        if (doc_get(other, "label") && fabs(doc_number(other, "x", 0) - x) < LABEL_GAP) {
            return;
        }
    }
    if (doc_text(culprit, "commit")) {
        doc_set_text(step, "label", format_commit(doc_text(culprit, "commit")).text);
    } else {
        doc_set_format(step, "label", "one of %zu", doc_count(doc_get(culprit, "candidates")));
    }
}

/* A named commit is a line. Several candidates are a band from the last level before them. */
static void add_step(struct doc *steps, const struct doc *culprit, const struct doc *marks)
{
    const struct doc *candidates = doc_get(culprit, "candidates");
    const char *commit = doc_text(culprit, "commit");
    double start = NAN;
    double end = NAN;
    DOC_EACH (mark, marks) {
        double x = doc_number(mark, "x", 0);
        if (commit ? doc_text_is(mark, "id", commit)
                   : doc_has_text(candidates, doc_text(mark, "id"))) {
            double previous = doc_number(doc_at(marks, mark_index - 1), "x", x);
            start = fmin(start, commit ? x : previous);
            end = fmax(end, x);
            doc_set_flag(mark, "blamed", commit != NULL);
        }
    }
    if (isfinite(start)) {
        struct doc *step = doc_add_map(steps);
        set_place(step, "start", start);
        set_place(step, "width", end - start);
        set_place(step, "x", (start + end) / 2);
        label_step(step, steps, culprit);
    }
}

struct doc *plot_levels(const struct doc *series, const struct doc *job)
{
    struct scale scale = scale_of(doc_get(series, "points"));
    struct doc *plot = doc_new_map();
    doc_update_only(plot, series, (const char *[]){"benchmark", "metric", "better", NULL});
    struct doc *marks = doc_set_list(plot, "points");
    struct doc *broken = doc_set_list(plot, "broken");
    DOC_EACH (point, doc_get(series, "points")) {
        double position = scale_position(doc_get(series, "points"), point_index);
        if (scale_can_draw(point)) {
            set_level(add_mark(marks, point, position, job), point, scale);
        } else if (doc_flag(point, "broken")) {
            add_mark(broken, point, position, job);
        }
    }
    if (doc_count(marks) < 2) {
        doc_free(plot);
        return NULL;
    }
    set_ticks(plot, scale);
    set_links(plot, marks);
    struct doc *steps = doc_set_list(plot, "steps");
    DOC_EACH (culprit, doc_get(job, "culprits")) {
        if (changes(culprit, series)) {
            add_step(steps, culprit, marks);
        }
    }
    DOC_EACH (step, steps) {
        doc_set_flag(plot, doc_number(step, "width", 0) > 0 ? "has_band" : "has_step", true);
    }
    return plot;
}

struct span {
    double low;
    double high;
};

static double place_in(struct span span, double value)
{
    return span.high > span.low ? 2 + 96 * (value - span.low) / (span.high - span.low) : 50;
}

static void add_side(struct doc *sides, const struct doc *effect, const char *key, struct span span)
{
    const struct doc *values = doc_get(doc_get(effect, "samples"), key);
    struct doc *side = doc_add_map(sides);
    doc_set_flag(side, "after", text_equal(key, "after"));
    doc_set_text(side, "count", format_count((int64_t)doc_count(values), "run").text);
    double typical = doc_number(effect, key, NAN);
    if (typical >= span.low && typical <= span.high) {
        set_place(side, "typical", place_in(span, typical));
    }
    struct doc *dots = doc_set_list(side, "dots");
    DOC_EACH (value, values) {
        double number = doc_as_number(value, NAN);
        if (isfinite(number)) {
            struct doc *dot = doc_add_map(dots);
            set_place(dot, "x", place_in(span, number));
            set_place(dot, "y", 26 + 12 * (double)((2 + 2 * value_index) % SAMPLE_ROWS));
            doc_set_text(dot, "value", format_value(number, doc_text(effect, "unit")).text);
        }
    }
}

struct doc *plot_samples(const struct doc *effect)
{
    struct span span = {NAN, NAN};
    DOC_EACH_MEMBER (side, doc_get(effect, "samples")) {
        DOC_EACH (value, side.value) {
            span.low = fmin(span.low, doc_as_number(value, NAN));
            span.high = fmax(span.high, doc_as_number(value, NAN));
        }
    }
    if (!isfinite(span.high - span.low)) {
        return NULL;
    }
    struct doc *plot = doc_new_map();
    doc_update_only(plot, effect, (const char *[]){"benchmark", "metric", NULL});
    doc_set_text(plot, "low", format_value(span.low, doc_text(effect, "unit")).text);
    doc_set_text(plot, "high",
                 format_value_like(span.high, span.low, doc_text(effect, "unit")).text);
    struct doc *sides = doc_set_list(plot, "sides");
    add_side(sides, effect, "before", span);
    add_side(sides, effect, "after", span);
    return plot;
}

void plot_intervals(const struct doc *rows)
{
    struct scale scale = scale_new();
    DOC_EACH (row, rows) {
        const struct doc *effect = doc_get(row, "source");
        double ratio = doc_number(effect, "ratio", 0);
        scale_include(&scale, ratio);
        /* One wild interval would squeeze all the others into a dot; it may run off the edge. */
        scale_include(&scale, fmax(doc_number(effect, "ratio_low", 0), ratio / 1.25));
        scale_include(&scale, fmin(doc_number(effect, "ratio_high", 0), ratio * 1.25));
    }
    DOC_EACH (row, rows) {
        const struct doc *effect = doc_get(row, "source");
        double ratio = doc_number(effect, "ratio", 0);
        if (ratio > 0) {
            struct doc *bar = doc_set_map(row, "bar");
            set_place(bar, "zero", 100 * scale_place(scale, 1));
            set_place(bar, "x", 100 * scale_place(scale, ratio));
            set_place(bar, "low", 100 * scale_place(scale, doc_number(effect, "ratio_low", ratio)));
            set_place(bar, "high",
                      100 * scale_place(scale, doc_number(effect, "ratio_high", ratio)));
        }
    }
}
