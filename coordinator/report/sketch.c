#include "coordinator/report/sketch.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/report/scale.h"

enum {
    ROWS = 6,
    MAX_COLUMNS = 60,
    MIN_COLUMNS = 24,
    LABEL_COLUMNS = 9,
    MARGIN_COLUMNS = LABEL_COLUMNS + 2,
    MIN_POINTS = 3,
};

/* Where marks meet, the later one here is drawn. */
enum mark {
    MARK_NONE,
    MARK_BROKEN,
    MARK_LEVEL,
    MARK_CANDIDATE,
    MARK_CULPRIT,
    MARK_COUNT,
};

static const struct {
    const char *sign;
    const char *meaning;
    enum tint tint;
} MARKS[] = {
    [MARK_BROKEN] = {"×", "broken", TINT_WARNING},
    [MARK_LEVEL] = {"•", "measured", TINT_NONE},
    [MARK_CANDIDATE] = {"◇", "candidate", TINT_WARNING},
    [MARK_CULPRIT] = {"◆", "step", TINT_BAD},
};

/* Row 0 is the axis. */
struct sketch {
    enum mark marks[ROWS + 1][MAX_COLUMNS];
    double levels[ROWS + 1]; /* The ratio that labels a row, or 0. */
    bool used[MARK_COUNT];
    size_t columns;
    size_t point_count;
};

static enum mark mark_of(const struct doc *job, const char *commit)
{
    DOC_EACH (culprit, doc_get(job, "culprits")) {
        if (commit && doc_text_is(culprit, "commit", commit)) {
            return MARK_CULPRIT;
        }
        if (commit && doc_has_text(doc_get(culprit, "candidates"), commit)) {
            return MARK_CANDIDATE;
        }
    }
    return MARK_LEVEL;
}

static size_t row_of(struct scale scale, double ratio)
{
    return 1 + (size_t)lround(scale_place(scale, ratio) * (ROWS - 1));
}

static void put(struct sketch *sketch, size_t row, double position, enum mark mark)
{
    size_t column = (size_t)lround(position * (double)(sketch->columns - 1));
    if (mark > sketch->marks[row][column]) {
        sketch->marks[row][column] = mark;
    }
    sketch->used[mark] = true;
}

static void plot(struct sketch *sketch, const struct doc *job, const struct doc *points)
{
    struct scale scale = scale_new();
    DOC_EACH (point, points) {
        scale_include(&scale, scale_can_draw(point) ? doc_number(point, "ratio", 0) : 0);
    }
    DOC_EACH (point, points) {
        double position = scale_position(points, point_index);
        if (scale_can_draw(point)) {
            double ratio = doc_number(point, "ratio", 0);
            put(sketch, row_of(scale, ratio), position, mark_of(job, doc_text(point, "commit")));
            sketch->point_count++;
        } else if (doc_flag(point, "broken")) {
            put(sketch, 0, position, MARK_BROKEN);
        }
    }
    sketch->levels[1] = scale.low;
    sketch->levels[ROWS] = scale.high;
    sketch->levels[row_of(scale, 1)] = 1;
}

static void write_row(const struct sketch *sketch, size_t row, struct style style,
                      struct buffer *out)
{
    bool labelled = sketch->levels[row] > 0;
    struct label label = format_change(labelled ? sketch->levels[row] : NAN);
    size_t width = style_width(label.text);
    buffer_format(out, "%*s%s ", (int)(width < LABEL_COLUMNS ? LABEL_COLUMNS - width : 0), "",
                  label.text);
    style_add(style, TINT_FAINT, row == 0 ? "└" : labelled ? "┤" : "│", out);
    size_t end = sketch->columns;
    while (row > 0 && end > 0 && sketch->marks[row][end - 1] == MARK_NONE) {
        end--;
    }
    for (size_t column = 0; column < end; column++) {
        enum mark mark = sketch->marks[row][column];
        if (mark != MARK_NONE) {
            style_add(style, MARKS[mark].tint, MARKS[mark].sign, out);
        } else {
            style_add(style, row == 0 ? TINT_FAINT : TINT_NONE, row == 0 ? "─" : " ", out);
        }
    }
    buffer_add_char(out, '\n');
}

static void write_ends(const struct sketch *sketch, const struct doc *job, struct style style,
                       struct buffer *out)
{
    struct label first = format_commit(doc_text(job, "baseline"));
    struct label last = format_commit(doc_text(job, "compare"));
    size_t width = style_width(first.text) + style_width(last.text);
    int gap = width < sketch->columns ? (int)(sketch->columns - width) : 1;
    char *line = text_format("%*s%s%*s%s", MARGIN_COLUMNS, "", first.text, gap, "", last.text);
    style_add(style, TINT_FAINT, line, out);
    buffer_add_char(out, '\n');
    free(line);
}

static void write_title(const struct sketch *sketch, const struct doc *series, struct style style,
                        struct buffer *out)
{
    struct buffer title = {0};
    buffer_format(&title, "%s along the range (", doc_text_or(series, "benchmark", "The level"));
    for (enum mark mark = MARK_COUNT - 1; mark > MARK_NONE; mark--) {
        if (sketch->used[mark]) {
            buffer_format(&title, "%s%s %s", text_ends(title.bytes, "(") ? "" : ", ",
                          MARKS[mark].sign, MARKS[mark].meaning);
        }
    }
    buffer_add_char(&title, ')');
    style_paragraph(style, TINT_FAINT, "  ", title.bytes, out);
    buffer_clear(&title);
}

void sketch_levels(const struct doc *job, struct style style, struct buffer *out)
{
    struct sketch sketch = {.columns = MAX_COLUMNS};
    if (style.columns && style.columns < MARGIN_COLUMNS + MAX_COLUMNS) {
        sketch.columns = style.columns > MARGIN_COLUMNS ? style.columns - MARGIN_COLUMNS : 0;
    }
    if (sketch.columns < MIN_COLUMNS) {
        return;
    }
    const struct doc *series = doc_at(doc_get(job, "levels"), 0);
    plot(&sketch, job, doc_get(series, "points"));
    if (sketch.point_count < MIN_POINTS) {
        return;
    }
    buffer_add_char(out, '\n');
    write_title(&sketch, series, style, out);
    for (size_t row = ROWS + 1; row-- > 0;) {
        write_row(&sketch, row, style, out);
    }
    write_ends(&sketch, job, style, out);
}
