/* The pages of a project's history, and of its regressions. */
#include <inttypes.h>
#include <math.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/report/regression.h"
#include "coordinator/report/template.h"
#include "coordinator/report/wording.h"
#include "coordinator/server/web/address.h"
#include "coordinator/server/web/pages.h"

enum {
    PLOTTED_COMMITS = 2000,
    MOST_DOTS = 200, /* More would hide the line. */
    MOST_MARKS = 500,
    TICKS = 4,
    EFFECTS_SHOWN = 5,
};

struct span_of_values {
    double low, high;
};

static void include(struct span_of_values *span, double value)
{
    *span = (struct span_of_values){fmin(span->low, value), fmax(span->high, value)};
}

/* From 0 to 100. A flat line lies in the middle. */
static double percent_in(struct span_of_values span, double value)
{
    return span.high > span.low ? round(10000 * ((value - span.low) / (span.high - span.low))) / 100
                                : 50;
}

static void set_take(struct doc *map, const char *key, char *text)
{
    doc_set_text(map, key, text);
    free(text);
}

static void set_projects(struct request_context *context, const char *chosen)
{
    parts_set_choices(context->data, "projects", doc_get(doc_get(context->data, "me"), "projects"),
                      chosen);
}

static void add_change(struct doc *rows, const char *project, const struct doc *change)
{
    struct doc *row = doc_add_map(rows);
    double before = doc_number(change, "before", NAN);
    const char *unit = doc_text_or(change, "unit", "");
    doc_update_only(row, change, (const char *const[]){"benchmark", "metric", "pool", NULL});
    set_take(row, "path", regression_series_path(project, change));
    doc_set_text(row, "before", format_value(before, unit).text);
    doc_set_text(row, "after",
                 format_value_like(doc_number(change, "after", NAN), before, unit).text);
    doc_set_text(row, "change", format_change(doc_number(change, "ratio", NAN)).text);
}

/* What has moved */

static void show_moved(struct request_context *context)
{
    struct doc *rows = doc_set_list(context->data, "rows");
    DOC_EACH (series, doc_get(context->answer, "series")) {
        add_change(rows, doc_text(context->answer, "project"), series);
        struct doc *row = doc_at(rows, series_index);
        bool worse = doc_text_is(series, "change", "regression");
        bool same = doc_text_is(series, "change", "same");
        doc_set_text(row, "tone", same ? "quiet" : worse ? "bad" : "good");
        doc_set_text(row, "word", same ? "within noise" : worse ? "worse" : "better");
        const struct doc *values = doc_get(series, "values");
        struct span_of_values span = {INFINITY, -INFINITY};
        DOC_EACH (value, values) {
            include(&span, doc_as_number(value, 0));
        }
        struct buffer line = {0};
        DOC_EACH (value, values) {
            buffer_format(&line, "%g,%g ",
                          percent_in((struct span_of_values){0, (double)doc_count(values) - 1},
                                     (double)value_index),
                          100 - percent_in(span, doc_as_number(value, 0)));
        }
        set_take(row, "line", buffer_release(&line));
    }
    doc_set_integer(context->data, "more",
                    doc_integer(context->answer, "count", 0) - (int64_t)doc_count(rows));
    doc_set(context->data, "filters", context->question);
    set_projects(context, doc_text(context->question, "project"));
    bool failed = !context->answer && doc_text(context->question, "project");
    if (failed) {
        context_set_problem(context);
    }
    context_show(context, failed ? http_status_of(&context->error) : 200, "page_history.html");
}

static void ask_what_moved(struct request_context *context)
{
    if (!address_read_query(http_query(context->request), context->question, &context->error)) {
        context_fail(context);
        return;
    }
    if (!doc_get(context->question, "project")) {
        doc_set(context->question, "project",
                doc_at(doc_get(doc_get(context->data, "me"), "projects"), 0));
    }
    struct doc *question = doc_copy_shallow(context->question);
    doc_set_format(question, "benchmark", "*%s*", doc_text_or(context->question, "benchmark", ""));
    context_try(context, "moved", question, show_moved);
    doc_free(question);
}

/* One benchmark */

struct chart {
    const struct doc *commits;
    struct span_of_values positions, values;
};

static double position_of(const struct chart *chart, const char *commit)
{
    return doc_number(doc_get(chart->commits, commit), "position", NAN);
}

static bool is_in_view(const struct chart *chart, const struct doc *point)
{
    double position = position_of(chart, doc_text(point, "commit"));
    return position >= chart->positions.low && position <= chart->positions.high;
}

static bool is_the_series(const struct request_context *context, const struct doc *series)
{
    return doc_text_is(series, "benchmark", doc_text(context->question, "benchmark")) &&
           doc_text_is(series, "metric", doc_text(context->question, "metric"));
}

static void add_marks(const struct request_context *context, const struct chart *chart,
                      const char *pool, struct doc *plot)
{
    struct doc *marks = doc_set_list(plot, "marks");
    DOC_EACH (regression, doc_get(context->answer, "regressions")) {
        double position = doc_number(regression, "position",
                                     position_of(chart, doc_text_or(regression, "compare", "")));
        DOC_EACH (effect, doc_get(regression, "effects")) {
            if (is_the_series(context, effect) && doc_text_is(effect, "pool", pool) &&
                position >= chart->positions.low && position <= chart->positions.high) {
                struct doc *mark = doc_add_map(marks);
                doc_update_only(mark, regression,
                                (const char *const[]){"id", "state", "job", "title", NULL});
                doc_set_number(mark, "x", percent_in(chart->positions, position));
                set_take(mark, "headline", regression_headline(regression));
            }
        }
    }
}

static void add_plot(struct request_context *context, const struct chart *chart,
                     const struct doc *series)
{
    const char *unit = doc_text_or(series, "unit", "");
    struct doc *plot = doc_add_map(doc_get(context->data, "plots"));
    doc_update_only(plot, series, (const char *const[]){"pool", "better", NULL});
    struct doc *ticks = doc_set_list(plot, "ticks");
    for (int i = 0; i <= TICKS; i += chart->values.high > chart->values.low ? 1 : TICKS + 1) {
        double value = chart->values.low + (chart->values.high - chart->values.low) * i / TICKS;
        struct doc *tick = doc_add_map(ticks);
        doc_set_number(tick, "y", 100 - percent_in(chart->values, value));
        doc_set_text(tick, "label", format_value_like(value, chart->values.high, unit).text);
    }
    struct doc *points = doc_set_list(plot, "points");
    struct buffer line = {0};
    DOC_EACH (given, doc_get(series, "points")) {
        const char *commit = doc_text(given, "commit");
        if (is_in_view(chart, given)) {
            struct doc *point = doc_add_map(points);
            doc_set_text(point, "id", commit);
            doc_set_text(point, "short", format_commit(commit).text);
            doc_set(point, "title", doc_get(doc_get(chart->commits, commit), "title"));
            doc_set_text(point, "value", format_value(doc_number(given, "value", NAN), unit).text);
            doc_set_number(point, "x", percent_in(chart->positions, position_of(chart, commit)));
            doc_set_number(point, "y",
                           100 - percent_in(chart->values, doc_number(given, "value", NAN)));
            buffer_format(&line, "%g,%g ", doc_number(point, "x", 0), doc_number(point, "y", 0));
        }
    }
    set_take(plot, "line", buffer_release(&line));
    doc_set_flag(plot, "dots", doc_count(points) <= MOST_DOTS);
    doc_set(plot, "first", doc_at(points, 0));
    doc_set(plot, "last", doc_at(points, doc_count(points) - 1));
    doc_set_flag(
        plot, "is_pool",
        doc_has_text(doc_get(doc_get(context->data, "me"), "pools"), doc_text(series, "pool")));
    add_marks(context, chart, doc_text(series, "pool"), plot);
}

static void write_series(struct request_context *context)
{
    const struct doc *history = doc_get(context->data, "history");
    const struct doc *query = http_query(context->request);
    struct chart chart = {
        doc_get(history, "commits"), {INFINITY, -INFINITY}, {INFINITY, -INFINITY}};
    double ends[] = {position_of(&chart, doc_text_or(query, "baseline", "")),
                     position_of(&chart, doc_text_or(query, "compare", ""))};
    bool zoomed = !isnan(ends[0]) && !isnan(ends[1]);
    DOC_EACH_MEMBER (commit, zoomed ? NULL : chart.commits) {
        include(&chart.positions, position_of(&chart, commit.key));
    }
    for (size_t i = 0; zoomed && i < COUNT_OF(ends); i++) {
        include(&chart.positions, ends[i]);
    }
    /* The pools share their scales, so that they can be read side by side. */
    DOC_EACH (series, doc_get(history, "series")) {
        DOC_EACH (point, is_the_series(context, series) ? doc_get(series, "points") : NULL) {
            include(&chart.values,
                    is_in_view(&chart, point) ? doc_number(point, "value", NAN) : NAN);
        }
    }
    doc_set_list(context->data, "plots");
    DOC_EACH (series, doc_get(history, "series")) {
        if (is_the_series(context, series)) {
            add_plot(context, &chart, series);
        }
    }
    doc_set_flag(context->data, "zoomed", zoomed);
    doc_set(context->data, "series", context->question);
    doc_set(context->data, "title", doc_get(context->question, "benchmark"));
    set_take(context->data, "path",
             regression_series_path(doc_text(history, "project"), context->question));
    template_render("page_series.html", context->data, &context->text);
}

static void show_series(struct request_context *context)
{
    context_compose(context, CONTEXT_HTML, write_series);
}

static void ask_for_marks(struct request_context *context)
{
    struct doc *question = doc_new_map();
    doc_set(context->data, "history", context->answer);
    doc_set(question, "project", doc_get(context->answer, "project"));
    doc_set_integer(question, "limit", MOST_MARKS);
    context_ask(context, "regressions", question, show_series);
    doc_free(question);
}

static void ask_for_series(struct request_context *context)
{
    static const char *const NAMES[] = {"project", "benchmark", "metric", NULL};
    doc_update_only(context->question, http_query(context->request), NAMES);
    if (doc_count(context->question) + 1 < COUNT_OF(NAMES)) {
        context_redirect(context, "history");
        return;
    }
    doc_set_integer(context->question, "limit", PLOTTED_COMMITS);
    context_ask(context, "history", context->question, ask_for_marks);
}

/* Regressions */

static void show_regressions(struct request_context *context)
{
    struct doc *cards = doc_set_list(context->data, "regressions");
    DOC_EACH (regression, doc_get(context->answer, "regressions")) {
        struct doc *card = doc_add_map(cards);
        const char *state = doc_text(regression, "state");
        const char *url = doc_text(regression, "commit_url");
        doc_update_only(
            card, regression,
            (const char *const[]){"id", "state", "project", "job", "title", "author", NULL});
        set_take(card, "headline", regression_headline(regression));
        doc_set_text(card, "tone",
                     text_equal(state, "open")        ? "bad"
                     : text_equal(state, "fixed")     ? "good"
                     : text_equal(state, "suspected") ? "warning"
                                                      : "quiet");
        doc_set_take(card, "commit", wording_commit(doc_text(regression, "commit"), url));
        doc_set_take(card, "fixed_by", wording_commit(doc_text(regression, "fixed_by"), url));
        doc_set_flag(card, "may_open", doc_get(regression, "commit") && !text_equal(state, "open"));
        const struct doc *effects = doc_get(regression, "effects");
        struct doc *rows = doc_set_list(card, "rows");
        for (size_t at = 0; at < doc_count(effects) && at < EFFECTS_SHOWN; at++) {
            add_change(rows, doc_text(regression, "project"), doc_at(effects, at));
        }
        doc_set_integer(card, "more", (int64_t)(doc_count(effects) - doc_count(rows)));
        struct doc *events = doc_set_list(card, "events");
        DOC_EACH (given, doc_get(regression, "events")) {
            struct doc *event = doc_add_map(events);
            doc_update(event, given);
            doc_set_text(event, "time", format_time(doc_number(given, "time", NAN)).text);
        }
    }
    struct doc *states = doc_new_list();
    for (const char *const *state = REGRESSION_STATES; *state; state++) {
        doc_add_text(states, *state);
    }
    parts_set_choices(context->data, "states", states, doc_text(context->question, "state"));
    doc_free(states);
    set_projects(context, doc_text(context->question, "project"));
    parts_set_pager(context, "before");
    context_show(context, 200, "page_regressions.html");
}

static void go_to_regression(struct request_context *context)
{
    int64_t id = doc_integer(context->answer, "id", 0);
    context_redirect(context, "regressions?before=%" PRId64 "#r%" PRId64, id + 1, id);
}

static void triage(struct request_context *context)
{
    doc_set(context->question, "regression", doc_get(context->question, "job"));
    doc_update_only(context->question, http_form(context->request),
                    (const char *const[]){"state", "note", NULL});
    context_ask(context, "triage", context->question, go_to_regression);
}

const struct page HISTORY_PAGES[] = {
    {"GET", "/history", PAGE_READERS, NULL, ask_what_moved, "history", "History"},
    {"GET", "/history/series", PAGE_READERS, NULL, ask_for_series, "history", "History"},
    {"GET", "/regressions", PAGE_READERS, "regressions", show_regressions, "regressions",
     "Regressions"},
    {"POST", "/regressions/#/triage", PAGE_MEMBERS, .finish = triage},
    {0},
};
