#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "common/doc.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/format.h"
#include "coordinator/report/grid.h"
#include "coordinator/report/report.h"
#include "coordinator/report/sketch.h"
#include "coordinator/report/style.h"
#include "coordinator/report/wording.h"

/* The tables of rows.h, for a terminal. */

enum {
    INDENT = 2
};

static enum tint terminal_tint(const struct doc *toned)
{
    if (doc_text_is(toned, "tone", "bad")) {
        return TINT_BAD;
    }
    if (doc_text_is(toned, "tone", "good")) {
        return TINT_GOOD;
    }
    return doc_text_is(toned, "tone", "warning") ? TINT_WARNING : TINT_NONE;
}

static struct grid *new_named_grid(void)
{
    struct grid *grid = grid_new();
    grid_column(grid, "benchmark", GRID_NAME);
    grid_column(grid, "metric", GRID_LEFT);
    return grid;
}

static void add_name(struct grid *grid, const struct doc *table, const struct doc *row)
{
    grid_cell(grid, doc_text(row, "benchmark"));
    grid_cell(grid, doc_flag(table, "metrics") ? doc_text(row, "metric") : NULL);
}

static void add_toned(struct grid *grid, const struct doc *row, const char *key)
{
    grid_cell(grid, doc_text(row, key));
    grid_tint(grid, terminal_tint(row));
}

static void add_effect_columns(struct grid *grid)
{
    grid_column(grid, "before", GRID_RIGHT);
    grid_column(grid, "after", GRID_RIGHT);
    grid_column(grid, "change", GRID_RIGHT);
    grid_column(grid, "", GRID_LEFT);
    grid_column(grid, "95% interval", GRID_LEFT);
    grid_column(grid, "runs", GRID_RIGHT);
    grid_column(grid, "alert", GRID_RIGHT);
    grid_column(grid, "ruled out", GRID_RIGHT);
}

static void add_effect(struct grid *grid, const struct doc *row)
{
    grid_cell(grid, doc_text(row, "before"));
    grid_cell(grid, doc_text(row, "after"));
    add_toned(grid, row, "change");
    add_toned(grid, row, "word");
    grid_cell(grid, doc_text(row, "interval"));
    grid_cell(grid, doc_text(row, "launches"));
    grid_cell(grid, doc_text(row, "alert"));
    grid_cell(grid, doc_text(row, "ruled_out"));
}

/* Gives the number of rows past `limit`, which are left out. */
static size_t terminal_table(const struct doc *table, size_t limit, struct style style,
                             struct buffer *out)
{
    const struct doc *rows = doc_get(table, "rows");
    struct grid *grid = new_named_grid();
    add_effect_columns(grid);
    for (size_t at = 0; at < doc_count(rows) && at < limit; at++) {
        add_name(grid, table, doc_at(rows, at));
        add_effect(grid, doc_at(rows, at));
    }
    grid_write(grid, style, INDENT, out);
    grid_free(grid);
    return doc_count(rows) > limit ? doc_count(rows) - limit : 0;
}

static void add_pool_columns(struct grid *grid, const char *pool)
{
    grid_column(grid, pool, GRID_RIGHT);
    grid_column(grid, "change", GRID_RIGHT);
    grid_column(grid, "95%", GRID_LEFT);
    grid_column(grid, "", GRID_LEFT);
}

static void add_pool_effect(struct grid *grid, const struct doc *row)
{
    const char *before = doc_text_or(row, "before", "");
    const char *after = doc_text_or(row, "after", "");
    if (*before || *after) {
        grid_format(grid, "%s → %s", *before ? before : "none", *after ? after : "none");
    } else {
        grid_cell(grid, NULL);
    }
    add_toned(grid, row, "change");
    grid_cell(grid, doc_text(row, "spread"));
    add_toned(grid, row, "word");
}

static void write_summaries(const struct doc *summaries, struct style style, struct buffer *out)
{
    struct grid *grid = grid_new();
    grid_column(grid, "all rows of", GRID_NAME);
    grid_column(grid, "pool", GRID_LEFT);
    grid_column(grid, "geomean", GRID_RIGHT);
    grid_column(grid, "mean", GRID_RIGHT);
    grid_column(grid, "deviation", GRID_RIGHT);
    grid_column(grid, "quartiles", GRID_LEFT);
    DOC_EACH (summary, summaries) {
        static const char *const KEYS[] = {"metric",    "pool",      "geomean", "mean",
                                           "deviation", "quartiles", NULL};
        for (const char *const *key = KEYS; *key; key++) {
            grid_cell(grid, doc_text(summary, *key));
        }
    }
    buffer_add_text(out, doc_count(summaries) ? "\n" : "");
    grid_write(grid, style, INDENT, out);
    grid_free(grid);
}

static void terminal_comparison(const struct doc *comparison, struct style style,
                                struct buffer *out)
{
    bool several = doc_flag(comparison, "several");
    struct grid *grid = new_named_grid();
    DOC_EACH (pool, doc_get(comparison, "pools")) {
        if (several) {
            add_pool_columns(grid, doc_as_text(pool));
        } else {
            add_effect_columns(grid);
        }
    }
    DOC_EACH (row, doc_get(comparison, "rows")) {
        add_name(grid, comparison, row);
        DOC_EACH (cell, doc_get(row, "cells")) {
            (several ? add_pool_effect : add_effect)(grid, cell);
        }
    }
    grid_write(grid, style, INDENT, out);
    grid_free(grid);
    write_summaries(doc_get(comparison, "summaries"), style, out);
}

enum {
    WHOLE_TABLE_ROWS = 20,
    ROWS_SHOWN = 8, /* Of a longer one. */
    SCREEN_LINES = 45,
    COMMANDS_SHOWN = 10,
    LOG_LINES_SHOWN = 20,
    DIFF_LINES_SHOWN = 20,
};

struct screen {
    struct style style;
    struct buffer *out;
    const struct doc *view;
    int64_t job;
};

/* Completes each `culprit VERB JOB`, which alone would mean a job of the default state folder. */
static char *with_reach(const struct screen *screen, const char *text)
{
    static const char PROGRAM[] = "culprit ";
    struct buffer whole = {0};
    for (const char *at; screen->style.reach && (at = strstr(text, PROGRAM)); text = at) {
        at += strlen(PROGRAM);
        at += strspn(at, "abcdefghijklmnopqrstuvwxyz");
        char *end = NULL;
        bool names_job =
            strtoll(at, &end, 10) == screen->job && end > at && !isalpha((unsigned char)*end);
        at = names_job ? end : at;
        buffer_add(&whole, text, (size_t)(at - text));
        if (names_job) {
            buffer_format(&whole, " %s", screen->style.reach);
        }
    }
    buffer_add_text(&whole, text);
    return buffer_release(&whole);
}

PRINTF_LIKE(4)
static void say(struct screen *screen, enum tint tint, const char *lead, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    char *whole = with_reach(screen, buffer_text(&text));
    style_paragraph(screen->style, tint, lead, whole, screen->out);
    free(whole);
    buffer_clear(&text);
}

static void say_member(struct screen *screen, const char *lead, const struct doc *map,
                       const char *key)
{
    style_paragraph(screen->style, TINT_NONE, lead, doc_text(map, key), screen->out);
}

static void skip_line(struct screen *screen)
{
    const struct buffer *out = screen->out;
    if (out->size >= 2 && out->bytes[out->size - 2] != '\n') {
        buffer_add_char(screen->out, '\n');
    }
}

static void say_more(struct screen *screen, size_t count, const char *thing, const char *format)
{
    if (count > 0) {
        say(screen, TINT_FAINT, "  ", "… and %s: culprit report %" PRId64 " --as %s",
            format_count((int64_t)count, thing).text, screen->job, format);
    }
}

static void quote(struct screen *screen, const char *text, bool diff)
{
    while (*text) {
        size_t size = strcspn(text, "\n");
        char *line = text_copy_part(text, size);
        enum tint tint = *line == '+' ? TINT_GOOD : *line == '-' ? TINT_BAD : TINT_NONE;
        style_add(screen->style, TINT_FAINT, "  │ ", screen->out);
        style_add(screen->style, diff ? tint : TINT_NONE, line, screen->out);
        buffer_add_char(screen->out, '\n');
        free(line);
        text += size + (text[size] == '\n');
    }
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++) {
        count += *text == '\n';
    }
    return count;
}

static char *short_ids(const struct doc *commits, const char *separator)
{
    struct buffer ids = {0};
    DOC_EACH (commit, commits) {
        buffer_format(&ids, "%s%s", ids.size ? separator : "", doc_text_or(commit, "short", ""));
    }
    return buffer_release(&ids);
}

static void write_heading(struct screen *screen)
{
    const struct doc *view = screen->view;
    enum tint tint = terminal_tint(view);
    style_add(screen->style, tint == TINT_NONE ? TINT_STRONG : tint, doc_text(view, "label"),
              screen->out);
    struct buffer details = {0};
    buffer_format(&details, " · job %" PRId64, screen->job);
    if (doc_get(view, "baseline") && doc_get(view, "compare")) {
        buffer_format(&details, " · %s..%s", doc_text(doc_get(view, "baseline"), "short"),
                      doc_text(doc_get(view, "compare"), "short"));
    }
    const char *place = doc_text_or(view, "place", "");
    if (*place && !text_equal(place, "local")) {
        buffer_format(&details, " · %s", place);
    }
    style_add(screen->style, TINT_FAINT, details.bytes, screen->out);
    buffer_add_char(screen->out, '\n');
    buffer_clear(&details);
}

static void write_verdict(struct screen *screen)
{
    style_paragraph(screen->style, TINT_STRONG, "", doc_text(screen->view, "verdict"), screen->out);
}

static void write_progress(struct screen *screen)
{
    say_member(screen, "  now      ", screen->view, "progress");
    say_member(screen, "  waiting  ", screen->view, "waiting");
    DOC_EACH (task, doc_get(screen->view, "activity")) {
        char *commits = short_ids(doc_get(task, "commits"), ", ");
        say(screen, TINT_NONE, "  task     ", "%s %s on %s, %s", doc_text_or(task, "kind", "run"),
            commits, doc_text_or(task, "agent", "an agent"), doc_text_or(task, "time", ""));
        free(commits);
    }
    if (doc_text_is(screen->view, "label", "Paused")) {
        say(screen, TINT_NONE, "  go on    ", "culprit resume %" PRId64, screen->job);
    }
}

static void write_error(struct screen *screen, const struct doc *error)
{
    say_member(screen, "", error, "message");
    char *log = excerpt_log(doc_text(error, "log"), LOG_LINES_SHOWN);
    if (*log) {
        skip_line(screen);
        quote(screen, log, false);
        say(screen, TINT_FAINT, "  ", "More of the log: culprit logs %" PRId64, screen->job);
    }
    free(log);
}

static void write_table(struct screen *screen, const struct doc *table)
{
    bool whole = doc_text_is(screen->view, "kind", "check") ||
                 doc_count(doc_get(table, "rows")) <= WHOLE_TABLE_ROWS;
    size_t more = terminal_table(table, whole ? SIZE_MAX : ROWS_SHOWN, screen->style, screen->out);
    say_more(screen, more, "more row", "csv");
}

static void write_candidates(struct screen *screen, const struct doc *culprit)
{
    say(screen, TINT_WARNING, "  ", "%s:", doc_text(culprit, "one_of"));
    struct grid *grid = grid_new();
    grid_column(grid, "", GRID_LEFT);
    grid_column(grid, "", GRID_PROSE);
    DOC_EACH (candidate, doc_get(culprit, "candidates")) {
        grid_cell(grid, doc_text(candidate, "short"));
        grid_cell(grid, doc_text(candidate, "title"));
    }
    grid_write(grid, screen->style, 4, screen->out);
    grid_free(grid);
    int64_t more = doc_integer(culprit, "more_candidates", 0);
    if (more > 0) {
        say(screen, TINT_FAINT, "    ", "… and %" PRId64 " more: culprit show %" PRId64 " --json",
            more, screen->job);
    }
}

static void write_explanation(struct screen *screen, const struct doc *culprit)
{
    const char *explanation = doc_text_or(culprit, "explanation", "");
    if (!strstr(doc_text_or(screen->view, "verdict", ""), explanation)) {
        say_member(screen, "  note    ", culprit, "explanation");
    }
}

static void write_commit(struct screen *screen, const struct doc *culprit)
{
    const struct doc *commit = doc_get(culprit, "commit");
    say(screen, TINT_STRONG, "  commit  ", "%s%s", doc_text(commit, "id"),
        doc_flag(culprit, "improvement") ? " (an improvement)" : "");
    say_member(screen, "  title   ", culprit, "title");
    const char *date = doc_text_or(culprit, "date", "");
    if (doc_text(culprit, "author")) {
        say(screen, TINT_NONE, "  author  ", "%s%s%s", doc_text(culprit, "author"),
            *date ? ", " : "", date);
    }
}

static void write_origin(struct screen *screen, const struct doc *culprit)
{
    if (doc_text(culprit, "submodule")) {
        say(screen, TINT_NONE, "  in      ", "submodule %s", doc_text(culprit, "submodule"));
    }
    say_member(screen, "  in      ", culprit, "dependency");
    char *via = short_ids(doc_get(culprit, "via"), " → ");
    style_paragraph(screen->style, TINT_NONE, "  via     ", via, screen->out);
    free(via);
    const struct doc *request = doc_get(culprit, "pull_request");
    if (doc_text(request, "url")) {
        say_member(screen, "  from    ", request, "url");
    } else if (request) {
        say(screen, TINT_NONE, "  from    ", "pull request #%" PRId64,
            doc_integer(request, "number", 0));
    } else {
        say_member(screen, "  page    ", doc_get(culprit, "commit"), "url");
    }
}

static void write_diagnosis(struct screen *screen, const struct doc *diagnosis)
{
    size_t more = 0;
    char *diff = excerpt_start(doc_text(diagnosis, "diff"), DIFF_LINES_SHOWN, &more);
    skip_line(screen);
    say(screen, TINT_FAINT, "  ", "%s",
        *diff ? "What `diagnose` printed, from the parent to this commit:"
              : "`diagnose` printed the same for this commit and its parent.");
    quote(screen, diff, true);
    say_more(screen, more, "more line", "html");
    free(diff);
}

static void write_why(struct screen *screen, const struct doc *why)
{
    static const char *const COLUMNS[][2] = {{"Function", "function"},
                                             {"Before", "before"},
                                             {"After", "after"},
                                             {"Share", "share"},
                                             {"", "place"}};
    if (!why) {
        return;
    }
    skip_line(screen);
    say_member(screen, "  why     ", why, "summary");
    say_member(screen, "  changed ", why, "changed");
    if (doc_count(doc_get(why, "functions")) > 0) {
        struct grid *grid = grid_new();
        for (size_t at = 0; at < COUNT_OF(COLUMNS); at++) {
            grid_column(grid, COLUMNS[at][0],
                        at == 0           ? GRID_NAME
                        : *COLUMNS[at][0] ? GRID_RIGHT
                                          : GRID_PROSE);
        }
        DOC_EACH (row, doc_get(why, "functions")) {
            for (size_t at = 0; at < COUNT_OF(COLUMNS); at++) {
                grid_cell(grid, doc_text(row, COLUMNS[at][1]));
            }
        }
        skip_line(screen);
        grid_write(grid, screen->style, 2, screen->out);
        grid_free(grid);
    }
    size_t room = DIFF_LINES_SHOWN;
    DOC_EACH (hunk, doc_get(why, "hunks")) {
        char *diff = excerpt_start(doc_text(hunk, "diff"), room, &(size_t){0});
        if (room > 0) {
            skip_line(screen);
            say(screen, TINT_FAINT, "  ", "%s", doc_text(hunk, "place"));
            quote(screen, diff, true);
            room -= room < count_lines(diff) + 3 ? room : count_lines(diff) + 3;
        }
        free(diff);
    }
}

static void write_likeliest(struct screen *screen, const struct doc *commits)
{
    if (doc_count(commits) == 0) {
        return;
    }
    skip_line(screen);
    say(screen, TINT_NONE, "  ", "The likeliest, by the profiles and the diffs:");
    struct grid *grid = grid_new();
    grid_column(grid, "", GRID_RIGHT);
    grid_column(grid, "", GRID_LEFT);
    grid_column(grid, "", GRID_PROSE);
    DOC_EACH (commit, commits) {
        grid_cell(grid, doc_text(commit, "share"));
        grid_cell(grid, doc_text(commit, "short"));
        grid_cell(grid, doc_text(commit, "title"));
    }
    grid_write(grid, screen->style, 4, screen->out);
    grid_free(grid);
}

static void write_culprit(struct screen *screen, const struct doc *culprit)
{
    skip_line(screen);
    (doc_get(culprit, "commit") ? write_commit : write_candidates)(screen, culprit);
    if (doc_flag(doc_get(culprit, "source"), "merge")) {
        say(screen, TINT_NONE, "  kind    ", "a merge");
    }
    write_origin(screen, culprit);
    write_explanation(screen, culprit);
    say_member(screen, "  revert  ", culprit, "revert");
    DOC_EACH (other, doc_get(culprit, "elsewhere")) {
        say(screen, TINT_NONE, "  also    ", "job %" PRId64 " on %s: %s%s",
            doc_integer(other, "job", 0), doc_text(other, "pool"), doc_text(other, "benchmark"),
            doc_text(other, "more"));
    }
    skip_line(screen);
    write_table(screen, doc_get(culprit, "table"));
    write_why(screen, doc_get(culprit, "why"));
    write_likeliest(screen, doc_get(culprit, "likeliest"));
    const struct doc *diagnosis = doc_get(doc_get(culprit, "source"), "diagnosis");
    if (diagnosis) {
        write_diagnosis(screen, diagnosis);
    }
}

/* A command is never broken into lines, so that it can be pasted. */
static void write_commands(struct screen *screen, const struct doc *commands)
{
    skip_line(screen);
    say(screen, TINT_NONE, "", "To find the commit behind %s:",
        doc_count(commands) > 1 ? "each regression, worst first" : "the regression");
    for (size_t at = 0; at < doc_count(commands) && at < COMMANDS_SHOWN; at++) {
        style_paragraph((struct style){0}, TINT_NONE, "  ", doc_as_text(doc_at(commands, at)),
                        screen->out);
    }
    size_t more = doc_count(commands) > COMMANDS_SHOWN ? doc_count(commands) - COMMANDS_SHOWN : 0;
    say_more(screen, more, "more command", "csv");
}

/* The verdict follows the table, which may be longer than the screen. */
static void write_comparison(struct screen *screen, const struct doc *comparison)
{
    skip_line(screen);
    terminal_comparison(comparison, screen->style, screen->out);
    skip_line(screen);
    write_verdict(screen);
    if (doc_count(doc_get(comparison, "commands"))) {
        write_commands(screen, doc_get(comparison, "commands"));
    }
}

static void write_closing(struct screen *screen)
{
    const struct doc *view = screen->view;
    skip_line(screen);
    say_member(screen, "", view, "estimate");
    char *checked = format_list(doc_get(view, "checked"), " ");
    style_paragraph(screen->style, TINT_NONE, "Checked: ", checked, screen->out);
    free(checked);
    DOC_EACH (advice, doc_get(view, "advice")) {
        if (doc_as_text(advice)) {
            say(screen, TINT_NONE, "Note: ", "%s", doc_as_text(advice));
        }
    }
    size_t broken = doc_count(doc_get(view, "unbuildable"));
    if (broken > 0 && !doc_get(view, "error")) {
        say(screen, TINT_FAINT, "", "%s did not build or run: culprit logs %" PRId64,
            format_count((int64_t)broken, "commit").text, screen->job);
    }
    if (doc_text(view, "cost")) {
        say(screen, TINT_FAINT, "", "Cost%s: %s.", doc_flag(view, "live") ? " so far" : "",
            doc_text(view, "cost"));
    }
}

void report_terminal(const struct doc *job, struct style style, struct buffer *out)
{
    struct doc *view = wording_job(job);
    struct screen screen = {style, out, view, doc_integer(job, "job", 0)};
    size_t start = out->size;
    write_heading(&screen);
    if (doc_get(view, "comparison")) {
        write_comparison(&screen, doc_get(view, "comparison"));
    } else {
        write_verdict(&screen);
    }
    if (doc_text(view, "other_platform")) {
        say(&screen, TINT_WARNING, "  ", "%s", doc_text(view, "other_platform"));
    }
    write_progress(&screen);
    write_error(&screen, doc_get(view, "error"));
    DOC_EACH (culprit, doc_get(view, "culprits")) {
        write_culprit(&screen, culprit);
    }
    DOC_EACH (section, doc_get(view, "sections")) {
        skip_line(&screen);
        say(&screen, TINT_NONE, "  ", "%s:", doc_text(section, "heading"));
        write_table(&screen, doc_get(section, "table"));
    }
    write_why(&screen, doc_get(view, "why"));
    write_likeliest(&screen, doc_get(view, "likeliest"));
    sketch_levels(job, style, out);
    /* The first one has left the screen. */
    if (!doc_get(view, "comparison") && count_lines(out->bytes + start) > SCREEN_LINES) {
        skip_line(&screen);
        write_verdict(&screen);
    }
    write_closing(&screen);
    doc_free(view);
}
