#include "coordinator/report/html.h"

#include <math.h>
#include <string.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/format.h"
#include "coordinator/report/plot.h"
#include "coordinator/report/report.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/template.h"
#include "coordinator/report/why.h"
#include "coordinator/report/wording.h"

enum {
    SHORT_TABLE_ROWS = 20,
    SAMPLE_PLOTS_SHOWN = 4,
    LEVEL_PLOTS_SHOWN = 20,
    LOG_LINES_SHOWN = 100,
    TASK_LINES_SHOWN = 8,
    DIFF_LINES_SHOWN = 5000,
    HEADLINE_BYTES = 120,
};

static void shorten_log(struct doc *holder, size_t lines)
{
    if (holder) {
        char *log = excerpt_log(doc_text(holder, "log"), lines);
        doc_set_text(holder, "log", log);
        free(log);
    }
}

/* Templates see only the current row, so each is told which columns its table has. */
static void prepare_rows(struct doc *table, const struct doc *rows)
{
    static const char *const COLUMNS[] = {"metrics", "has_alert", "has_ruled_out", NULL};
    if (doc_count(rows) > SHORT_TABLE_ROWS) {
        doc_set_text(table, "long", format_number((double)doc_count(rows)).text);
    }
    DOC_EACH (row, rows) {
        doc_update_only(row, table, COLUMNS);
    }
}

static void prepare_table(struct doc *table)
{
    if (table) {
        prepare_rows(table, doc_get(table, "rows"));
        plot_intervals(doc_get(table, "rows"));
    }
}

static void prepare_comparison(struct doc *comparison)
{
    size_t changed = 0;
    if (doc_count(doc_get(comparison, "rows")) > SHORT_TABLE_ROWS) {
        doc_set_take(comparison, "rows", rows_changed_first(doc_get(comparison, "rows"), &changed));
    }
    prepare_rows(comparison, doc_get(comparison, "rows"));
    struct doc *cells = doc_new_list();
    DOC_EACH (row, doc_get(comparison, "rows")) {
        DOC_EACH (cell, doc_get(row, "cells")) {
            doc_set(cell, "several", doc_get(comparison, "several"));
            doc_add(cells, cell);
        }
    }
    plot_intervals(cells);
    doc_free(cells);
}

static const char *diff_kind(const char *line)
{
    if (text_starts(line, "@@") || text_equal(line, "--- before") ||
        text_equal(line, "+++ after")) {
        return "place";
    }
    return *line == '+' ? "added" : *line == '-' ? "removed" : "kept";
}

/* Gives how many lines were left out. */
static size_t set_diff_lines(struct doc *view, const char *whole)
{
    size_t more = 0;
    char *diff = excerpt_start(whole, DIFF_LINES_SHOWN, &more);
    struct doc *lines = doc_set_list(view, "lines");
    for (char *rest = *diff ? diff : NULL; rest;) {
        const char *text = strsep(&rest, "\n");
        struct doc *line = doc_add_map(lines);
        doc_set_text(line, "text", text);
        doc_set_text(line, "kind", diff_kind(text));
    }
    free(diff);
    return more;
}

static void set_diagnosis(struct doc *view, const struct doc *given)
{
    struct doc *diagnosis = doc_set_map(view, "diagnosis");
    doc_update_only(diagnosis, given, (const char *[]){"before", "after", NULL});
    doc_set_integer(diagnosis, "more", (int64_t)set_diff_lines(diagnosis, doc_text(given, "diff")));
}

static void prepare_why(struct doc *view, const struct doc *given)
{
    DOC_EACH (hunk, doc_get(view, "hunks")) {
        set_diff_lines(hunk, doc_text(hunk, "diff"));
    }
    if (view) {
        doc_set_take(view, "flame", why_flame(given));
    }
}

static void prepare_culprit(struct doc *culprit)
{
    const struct doc *source = doc_get(culprit, "source");
    prepare_table(doc_get(culprit, "table"));
    prepare_why(doc_get(culprit, "why"), doc_get(source, "why"));
    doc_set_take(culprit, "explanation", wording_prose(doc_text(culprit, "explanation")));
    doc_set_take(culprit, "revert", wording_prose(doc_text(culprit, "revert")));
    struct doc *plots = doc_set_list(culprit, "samples");
    DOC_EACH (effect, doc_get(source, "effects")) {
        struct doc *plot = doc_count(plots) < SAMPLE_PLOTS_SHOWN ? plot_samples(effect) : NULL;
        if (plot) {
            doc_add_take(plots, plot);
        }
    }
    if (doc_get(source, "diagnosis")) {
        set_diagnosis(culprit, doc_get(source, "diagnosis"));
    }
}

/* Notes the plot's steps, by their place along the range. */
static bool has_new_step(const struct doc *plot, struct doc *seen)
{
    size_t count = doc_count(seen);
    DOC_EACH (step, doc_get(plot, "steps")) {
        doc_set_flag(seen, format_number(doc_number(step, "x", 0)).text, true);
    }
    return doc_count(seen) > count;
}

/* Every culprit's step is in view; plots that would only repeat one are folded away. */
static void set_levels(struct doc *view, const struct doc *job)
{
    struct doc *open = doc_set_list(view, "levels");
    struct doc *folded = doc_set_list(view, "other_levels");
    struct doc *seen = doc_new_map();
    DOC_EACH (series, doc_get(job, "levels")) {
        struct doc *plot = series_index < LEVEL_PLOTS_SHOWN ? plot_levels(series, job) : NULL;
        if (plot) {
            doc_update_only(plot, view, (const char *[]){"baseline", "compare", NULL});
            doc_add_take(has_new_step(plot, seen) || doc_count(open) == 0 ? open : folded, plot);
        }
    }
    doc_free(seen);
}

static void set_times(struct doc *view, const struct doc *job)
{
    double submitted = doc_number(job, "submitted", NAN);
    doc_set_text(view, "submitted", format_time(submitted).text);
    doc_set_text(view, "took", format_duration(doc_number(job, "ended", NAN) - submitted).text);
    doc_set(view, "fraction", doc_get(doc_get(job, "progress"), "fraction"));
}

/* A failure may quote a whole command or a compiler's message. Only its start is the headline. */
static void set_headline(struct doc *view)
{
    const char *verdict = doc_text_or(view, "verdict", "");
    size_t size = strlen(verdict);
    if (!doc_text_is(view, "status", "failed")) {
        return;
    }
    if (size <= HEADLINE_BYTES) {
        doc_set_take(view, "failure", wording_prose(verdict));
        return;
    }
    size_t clause = 0;
    size_t word = 0;
    for (size_t at = 1; at <= HEADLINE_BYTES && verdict[at - 1] != '`'; at++) {
        word = verdict[at] == ' ' ? at : word;
        clause = word == at && strchr(".:;", verdict[at - 1]) ? at : clause;
    }
    size = clause ? clause : word;
    char *headline = size ? text_copy_part(verdict, size) : text_copy("The job failed.");
    doc_set_take(view, "failure", wording_prose(headline));
    doc_set_take(view, "failure_rest", wording_prose(verdict + size + (size > 0)));
    free(headline);
}

static void set_sentences(struct doc *view, const struct doc *job, const char *key)
{
    struct doc *sentences = doc_set_list(view, key);
    DOC_EACH (sentence, doc_get(job, key)) {
        doc_add_take(sentences, wording_prose(doc_as_text(sentence)));
    }
}

struct doc *html_view(const struct doc *job)
{
    struct doc *view = wording_job(job);
    set_times(view, job);
    set_headline(view);
    doc_update_only(view, job, (const char *[]){"cancelled_by", NULL});
    set_sentences(view, job, "checked");
    set_sentences(view, job, "advice");
    set_levels(view, job);
    prepare_why(doc_get(view, "why"), doc_get(job, "why"));
    shorten_log(doc_get(view, "error"), LOG_LINES_SHOWN);
    DOC_EACH (task, doc_get(view, "activity")) {
        const struct doc *given = doc_at(doc_get(job, "activity"), task_index);
        doc_set_text(task, "silent",
                     format_duration(doc_number(given, "silent_seconds", NAN)).text);
        shorten_log(task, TASK_LINES_SHOWN);
    }
    DOC_EACH (culprit, doc_get(view, "culprits")) {
        prepare_culprit(culprit);
    }
    DOC_EACH (section, doc_get(view, "sections")) {
        prepare_table(doc_get(section, "table"));
    }
    if (doc_get(view, "comparison")) {
        prepare_comparison(doc_get(view, "comparison"));
    }
    return view;
}

struct doc *html_verdict(const struct doc *job)
{
    static const char *const EVIDENCE[] = {"culprits", "benchmarks", "effects", "levels", "why"};
    struct doc *bare = doc_copy_shallow(job);
    for (size_t at = 0; at < COUNT_OF(EVIDENCE); at++) {
        doc_remove(bare, EVIDENCE[at]);
    }
    struct doc *view = html_view(bare);
    doc_free(bare);
    return view;
}

void report_html(const struct doc *jobs, struct buffer *out)
{
    struct doc *page = doc_new_map();
    struct doc *views = doc_set_list(page, "jobs");
    if (doc_kind(jobs) == DOC_MAP) {
        doc_add_take(views, html_view(jobs));
    }
    DOC_EACH (job, jobs) {
        doc_add_take(views, html_view(job));
    }
    doc_set_flag(page, "several", doc_count(views) > 1);
    /* Text in a job cannot hold the jobs' own hash, so it serves as a nonce that repeats. */
    doc_set_text(page, "nonce", hash_doc(jobs).hex);
    template_render("report.html", page, out);
    doc_free(page);
}
