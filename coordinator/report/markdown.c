#include <inttypes.h>
#include <string.h>

#include "common/doc.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/format.h"
#include "coordinator/report/markup.h"
#include "coordinator/report/report.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/wording.h"

/* The tables of rows.h, in Markdown. Each shows at most `limit` rows, and says how many more. */

enum {
    UNFOLDED_ROWS = 20
};

struct column {
    const char *key;
    const char *heading;
    bool right;
    const char *only_if; /* A flag of the table. */
};

static const struct column EFFECT_COLUMNS[] = {
    {"before", "Before", true, NULL},          {"after", "After", true, NULL},
    {"change", "Change", true, NULL},          {"alert", "Alert said", true, "has_alert"},
    {"interval", "95% interval", false, NULL}, {"ruled_out", "Ruled out", true, "has_ruled_out"},
    {"launches", "Runs", true, NULL},          {"word", "Verdict", false, NULL},
};

static const struct column SUMMARY_COLUMNS[] = {
    {"metric", "All rows of", false, NULL}, {"pool", "Pool", false, "several"},
    {"geomean", "Geomean", true, NULL},     {"mean", "Mean", true, NULL},
    {"deviation", "Deviation", true, NULL}, {"quartiles", "Quartiles", false, NULL},
};

struct layout {
    const struct doc *table;
    const struct column *columns;
    size_t column_count;
    bool named;              /* Rows start with a benchmark. */
    const struct doc *pools; /* A column for each. */
};

static bool shown(const struct layout *layout, const struct column *column)
{
    return !column->only_if || doc_flag(layout->table, column->only_if);
}

static void add_heading(const char *heading, bool right, struct buffer *rule, struct buffer *out)
{
    buffer_add_text(out, "| ");
    markup_text(heading, out);
    buffer_add_char(out, ' ');
    buffer_add_text(rule, right ? "|--:" : "|:--");
}

static void write_headings(const struct layout *layout, struct buffer *out)
{
    struct buffer rule = {0};
    if (layout->named) {
        add_heading("Benchmark", false, &rule, out);
    }
    if (layout->named && doc_flag(layout->table, "metrics")) {
        add_heading("Metric", false, &rule, out);
    }
    for (size_t at = 0; at < layout->column_count; at++) {
        if (shown(layout, &layout->columns[at])) {
            add_heading(layout->columns[at].heading, layout->columns[at].right, &rule, out);
        }
    }
    DOC_EACH (pool, layout->pools) {
        add_heading(doc_as_text(pool), false, &rule, out);
    }
    buffer_format(out, "|\n%s|\n", buffer_text(&rule));
    buffer_clear(&rule);
}

static void add_cell_of(const struct doc *row, const char *key, bool strong, struct buffer *out)
{
    const char *text = doc_text_or(row, key, "");
    if (*text) {
        buffer_add_text(out, strong ? "**" : "");
        markup_text(text, out);
        buffer_add_text(out, strong ? "** " : " ");
    }
}

static void add_pool_cell(const struct doc *cell, struct buffer *out)
{
    buffer_add_text(out, "| ");
    add_cell_of(cell, "change", doc_flag(cell, "changed"), out);
    add_cell_of(cell, "spread", false, out);
    add_cell_of(cell, "word", false, out);
    if (*doc_text_or(cell, "before", "") || *doc_text_or(cell, "after", "")) {
        buffer_add_text(out, "<br>");
        add_cell_of(cell, "before", false, out);
        buffer_add_text(out, "→ ");
        add_cell_of(cell, "after", false, out);
    }
}

static void write_row(const struct layout *layout, const struct doc *row, struct buffer *out)
{
    if (layout->named) {
        buffer_add_text(out, "| ");
        markup_name(doc_text(row, "benchmark"), out);
        buffer_add_char(out, ' ');
    }
    if (layout->named && doc_flag(layout->table, "metrics")) {
        buffer_add_text(out, "| ");
        add_cell_of(row, "metric", false, out);
    }
    const struct doc *cells = doc_get(row, "cells");
    const struct doc *values = cells ? doc_at(cells, 0) : row;
    for (size_t at = 0; at < layout->column_count; at++) {
        const struct column *column = &layout->columns[at];
        if (shown(layout, column)) {
            bool strong = doc_flag(values, "changed") && text_equal(column->key, "change");
            buffer_add_text(out, "| ");
            add_cell_of(values, column->key, strong, out);
        }
    }
    DOC_EACH (cell, layout->pools ? cells : NULL) {
        add_pool_cell(cell, out);
    }
    buffer_add_text(out, "|\n");
}

static void write_rows(const struct layout *layout, const struct doc *rows, size_t limit,
                       struct buffer *out)
{
    size_t count = doc_count(rows) < limit ? doc_count(rows) : limit;
    if (count > 0) {
        write_headings(layout, out);
        for (size_t at = 0; at < count; at++) {
            write_row(layout, doc_at(rows, at), out);
        }
        buffer_add_char(out, '\n');
    }
    if (doc_count(rows) > count) {
        buffer_format(out, "_%s left out for length._\n\n",
                      format_count((int64_t)(doc_count(rows) - count), "row").text);
    }
}

/* The first `open` rows stand in view, and the rest behind a fold that calls each a `thing`. */
static void write_folded(const struct layout *layout, const struct doc *rows, size_t open,
                         const char *thing, size_t limit, struct buffer *out)
{
    struct doc *parts[] = {doc_new_list(), doc_new_list()};
    DOC_EACH (row, rows) {
        doc_add(parts[row_index >= open && limit > open], row);
    }
    write_rows(layout, parts[0], limit, out);
    if (doc_count(parts[1])) {
        buffer_format(out, "<details><summary>%s</summary>\n\n",
                      format_count((int64_t)doc_count(parts[1]), thing).text);
        write_rows(layout, parts[1], limit - open, out);
        buffer_add_text(out, "</details>\n\n");
    }
    doc_free(parts[0]);
    doc_free(parts[1]);
}

static void markdown_table(const struct doc *table, size_t limit, struct buffer *out)
{
    struct layout layout = {table, EFFECT_COLUMNS, COUNT_OF(EFFECT_COLUMNS), true, NULL};
    write_folded(&layout, doc_get(table, "rows"), UNFOLDED_ROWS, "more row", limit, out);
}

static void markdown_comparison(const struct doc *comparison, size_t limit, struct buffer *out)
{
    struct layout layout = {comparison, EFFECT_COLUMNS, COUNT_OF(EFFECT_COLUMNS), true, NULL};
    if (doc_flag(comparison, "several")) {
        layout = (struct layout){comparison, NULL, 0, true, doc_get(comparison, "pools")};
    }
    const struct doc *rows = doc_get(comparison, "rows");
    if (doc_count(rows) <= UNFOLDED_ROWS && doc_count(rows) <= limit) {
        write_rows(&layout, rows, limit, out);
    } else {
        size_t changed = 0;
        struct doc *ordered = rows_changed_first(rows, &changed);
        write_folded(&layout, ordered, changed, "other row", limit, out);
        doc_free(ordered);
    }
    layout = (struct layout){comparison, SUMMARY_COLUMNS, COUNT_OF(SUMMARY_COLUMNS), false, NULL};
    write_rows(&layout, doc_get(comparison, "summaries"), limit, out);
}

enum {
    LOG_LINES_SHOWN = 30,
    DIFF_LINES_SHOWN = 200,
    COMMANDS_SHOWN = 10,
    UNFOLDED_COMMAND_BYTES = 500,
    COMMAND_BYTES_PER_ROW = 100,
    /* No row is shorter, which bounds how many could fit. */
    ROW_MIN_BYTES = 8,
};

static const char CUT_NOTICE[] = "_Cut for length: `culprit report JOB` has the rest._\n";

/* `detail` is the most rows or lines that any one part may show. */
struct sheet {
    struct buffer *out;
    size_t detail;
};

static size_t at_most(const struct sheet *sheet, size_t count)
{
    return count < sheet->detail ? count : sheet->detail;
}

static void add_member(struct buffer *out, const char *before, const struct doc *map,
                       const char *key, const char *after)
{
    if (*doc_text_or(map, key, "")) {
        buffer_add_text(out, before);
        markup_text(doc_text(map, key), out);
        buffer_add_text(out, after);
    }
}

static void add_prose(struct buffer *out, const char *before, const char *text)
{
    struct doc *parts = wording_prose(text);
    DOC_EACH (part, parts) {
        const char *words = doc_text(part, "text");
        buffer_add_text(out, part_index == 0 ? before : *words == ' ' ? " " : "");
        markup_text(words, out);
        if (doc_text(part, "code")) {
            /* Two spans that touched would read as one with a longer run of backticks. */
            buffer_add_text(out, part_index > 0 && !*words ? " " : "");
            markup_code(doc_text(part, "code"), out);
        }
    }
    buffer_add_text(out, doc_count(parts) ? "\n\n" : "");
    doc_free(parts);
}

static void add_commit(struct buffer *out, const struct doc *commit)
{
    const char *url = doc_text_or(commit, "url", "");
    buffer_add_text(out, *url ? "[" : "");
    markup_code(doc_text(commit, "short"), out);
    if (*url) {
        buffer_format(out, "](%s)", url);
    }
}

static void add_range(struct buffer *out, const struct doc *view)
{
    if (doc_get(view, "baseline") && doc_get(view, "compare")) {
        buffer_add_text(out, " · ");
        add_commit(out, doc_get(view, "baseline"));
        buffer_add_text(out, " to ");
        add_commit(out, doc_get(view, "compare"));
    }
}

static void write_verdict(struct buffer *out, const struct doc *view, bool among_others)
{
    buffer_add_text(out, among_others ? "- **" : "**");
    markup_text(doc_text(view, "label"), out);
    add_member(out, " on ", among_others ? view : NULL, "place", "");
    buffer_add_text(out, ".**");
    add_member(out, " ", view, "verdict", "");
    add_member(out, " Now: ", view, "progress", ".");
    add_member(out, " Waiting: ", view, "waiting", "");
    add_member(out, " **", view, "other_platform", "**");
    if (among_others) {
        buffer_format(out, " (job %" PRId64 ")", doc_integer(view, "job", 0));
    }
    buffer_add_text(out, among_others ? "\n" : "\n\n");
}

static void write_error(const struct sheet *sheet, const struct doc *error)
{
    add_member(sheet->out, "", error, "message", "\n\n");
    char *log = excerpt_log(doc_text(error, "log"), at_most(sheet, LOG_LINES_SHOWN));
    if (*log) {
        markup_block("text", log, sheet->out);
    }
    free(log);
}

static void write_candidates(const struct sheet *sheet, const struct doc *culprit)
{
    struct buffer *out = sheet->out;
    add_member(out, "#### ", culprit, "one_of", "\n\n");
    add_member(out, "", culprit, "explanation", "\n\n");
    const struct doc *candidates = doc_get(culprit, "candidates");
    size_t count = at_most(sheet, doc_count(candidates));
    for (size_t at = 0; at < count; at++) {
        buffer_add_text(out, "- ");
        add_commit(out, doc_at(candidates, at));
        add_member(out, " ", doc_at(candidates, at), "title", "");
        buffer_add_char(out, '\n');
    }
    size_t more =
        doc_count(candidates) - count + (size_t)doc_integer(culprit, "more_candidates", 0);
    if (more > 0) {
        buffer_format(out, "- and %zu more\n", more);
    }
    buffer_add_char(out, '\n');
}

static void add_pull_request(struct buffer *out, const struct doc *request)
{
    int64_t number = doc_integer(request, "number", 0);
    if (doc_text(request, "url")) {
        buffer_format(out, " · pull request [#%" PRId64 "](%s)", number, doc_text(request, "url"));
    } else if (request) {
        /* A bare #N would link to the repository of the comment, which may be another. */
        buffer_format(out, " · pull request `#%" PRId64 "`", number);
    }
}

static void write_origin(struct buffer *out, const struct doc *culprit)
{
    static const char SEPARATOR[] = " · ";
    struct buffer line = {0};
    add_member(&line, " · By ", culprit, "author", "");
    add_member(&line, SEPARATOR, culprit, "date", "");
    add_pull_request(&line, doc_get(culprit, "pull_request"));
    add_member(&line, " · in submodule ", culprit, "submodule", "");
    add_member(&line, " · in dependency ", culprit, "dependency", "");
    DOC_EACH (merge, doc_get(culprit, "via")) {
        buffer_add_text(&line, merge_index ? " → " : " · via ");
        add_commit(&line, merge);
    }
    if (line.size) {
        buffer_format(out, "%s\n\n", line.bytes + strlen(SEPARATOR));
    }
    buffer_clear(&line);
}

static void write_elsewhere(const struct sheet *sheet, const struct doc *others)
{
    size_t count = at_most(sheet, doc_count(others));
    for (size_t at = 0; at < count; at++) {
        const struct doc *other = doc_at(others, at);
        buffer_format(sheet->out, "%s- job %" PRId64, at ? "" : "It was also blamed in:\n\n",
                      doc_integer(other, "job", 0));
        add_member(sheet->out, " on ", other, "pool", "");
        buffer_add_text(sheet->out, ": ");
        markup_code(doc_text(other, "benchmark"), sheet->out);
        buffer_add_text(sheet->out, doc_text(other, "more"));
        buffer_add_text(sheet->out, at + 1 < count ? "\n" : "\n\n");
    }
}

static void write_diagnosis(const struct sheet *sheet, const struct doc *diagnosis)
{
    size_t more = 0;
    char *diff =
        excerpt_start(doc_text(diagnosis, "diff"), at_most(sheet, DIFF_LINES_SHOWN), &more);
    if (*diff) {
        buffer_format(sheet->out, "<details><summary>Diagnosis%s</summary>\n\n",
                      more ? " (the start of the diff)" : "");
        markup_block("diff", diff, sheet->out);
        buffer_add_text(sheet->out, "</details>\n\n");
    }
    free(diff);
}

static void write_why(const struct sheet *sheet, const struct doc *why)
{
    struct buffer *out = sheet->out;
    add_member(out, "**Why:** ", why, "summary", "\n\n");
    const struct doc *rows = doc_get(why, "functions");
    size_t count = at_most(sheet, doc_count(rows));
    for (size_t at = 0; at < count; at++) {
        const struct doc *row = doc_at(rows, at);
        buffer_add_text(
            out,
            at ? "| " : "| Function | Before | After | Share | Where |\n|:--|--:|--:|--:|:--|\n| ");
        markup_name(doc_text(row, "function"), out);
        buffer_format(out, " | %s | %s | %s | ", doc_text(row, "before"), doc_text(row, "after"),
                      doc_text(row, "share"));
        if (doc_text(row, "place")) {
            markup_name(doc_text(row, "place"), out);
        }
        buffer_add_text(out, at + 1 < count ? " |\n" : " |\n\n");
    }
    add_member(out, "Changed: ", sheet->detail ? why : NULL, "changed", ".\n\n");
    struct buffer diff = {0};
    DOC_EACH (hunk, doc_get(why, "hunks")) {
        buffer_format(&diff, "@@ %s @@\n%s", doc_text(hunk, "place"),
                      doc_text_or(hunk, "diff", ""));
    }
    char *start = excerpt_start(buffer_text(&diff), at_most(sheet, DIFF_LINES_SHOWN), &(size_t){0});
    if (*start) {
        buffer_add_text(out, "<details><summary>The changed lines on that path</summary>\n\n");
        markup_block("diff", start, out);
        buffer_add_text(out, "</details>\n\n");
    }
    free(start);
    buffer_clear(&diff);
}

static void write_likeliest(const struct sheet *sheet, const struct doc *commits)
{
    size_t count = at_most(sheet, doc_count(commits));
    for (size_t at = 0; at < count; at++) {
        buffer_format(sheet->out, "%s%zu. ",
                      at ? "" : "The likeliest, by the profiles and the diffs:\n\n", at + 1);
        add_commit(sheet->out, doc_at(commits, at));
        add_member(sheet->out, " ", doc_at(commits, at), "title", "");
        buffer_format(sheet->out, " (%s)\n%s", doc_text(doc_at(commits, at), "share"),
                      at + 1 < count ? "" : "\n");
    }
}

static void write_culprit(const struct sheet *sheet, const struct doc *culprit)
{
    struct buffer *out = sheet->out;
    if (doc_get(culprit, "commit")) {
        buffer_add_text(out, doc_flag(culprit, "improvement") ? "#### Improvement: " : "#### ");
        add_commit(out, doc_get(culprit, "commit"));
        add_member(out, " ", culprit, "title", "");
        buffer_add_text(out, "\n\n");
    } else {
        write_candidates(sheet, culprit);
    }
    write_origin(out, culprit);
    add_prose(out, "", doc_get(culprit, "commit") ? doc_text(culprit, "explanation") : NULL);
    markdown_table(doc_get(culprit, "table"), sheet->detail, out);
    write_why(sheet, doc_get(culprit, "why"));
    write_likeliest(sheet, doc_get(culprit, "likeliest"));
    add_prose(out, "", doc_text(culprit, "revert"));
    write_elsewhere(sheet, doc_get(culprit, "elsewhere"));
    write_diagnosis(sheet, doc_get(doc_get(culprit, "source"), "diagnosis"));
}

static void write_commands(const struct sheet *sheet, const struct doc *commands)
{
    struct buffer lines = {0};
    for (size_t at = 0; at < doc_count(commands) && at < at_most(sheet, COMMANDS_SHOWN); at++) {
        buffer_add_text(&lines, at ? "\n" : "");
        text_add_printable(&lines, doc_as_text(doc_at(commands, at)), false);
    }
    if (lines.size) {
        buffer_add_text(sheet->out, "To find the commits behind the worst regressions:\n\n");
        markup_block("sh", lines.bytes, sheet->out);
    }
    buffer_clear(&lines);
}

static void write_checks(const struct sheet *sheet, const struct doc *view)
{
    add_member(sheet->out, "Measured on ", view, "measured_on", ".\n\n");
    char *checked = format_list(sheet->detail ? doc_get(view, "checked") : NULL, " ");
    add_prose(sheet->out, "**Checked:** ", checked);
    free(checked);
}

static void write_script(const struct sheet *sheet, const char *title, const char *note,
                         const char *text, bool lines)
{
    struct buffer script = {0};
    text_add_printable(&script, text, lines);
    /* One that names a thousand benchmarks must not crowd out their rows. */
    if (script.size && script.size / COMMAND_BYTES_PER_ROW < sheet->detail) {
        bool folded = script.size > UNFOLDED_COMMAND_BYTES;
        buffer_format(sheet->out, folded ? "<details><summary>%s</summary>\n\n" : "%s:\n\n", title);
        markup_block("sh", script.bytes, sheet->out);
        add_prose(sheet->out, "", note);
        buffer_add_text(sheet->out, folded ? "</details>\n\n" : "");
    }
    buffer_clear(&script);
}

static void write_closing(const struct sheet *sheet, const struct doc *view)
{
    struct buffer *out = sheet->out;
    add_member(out, "", view, "estimate", "\n\n");
    write_checks(sheet, view);
    DOC_EACH (advice, sheet->detail ? doc_get(view, "advice") : NULL) {
        add_prose(out, "> ", doc_as_text(advice));
    }
    const struct doc *repeat = doc_get(view, "repeat");
    write_script(sheet, "To repeat it on your own machine", doc_text(repeat, "note"),
                 doc_text(repeat, "script"), true);
    write_script(sheet, repeat ? "To repeat it in the lab" : "To repeat it", NULL,
                 doc_text(view, "command"), false);
    buffer_format(out, "<sub>Job %" PRId64, doc_integer(view, "job", 0));
    add_range(out, view);
    add_member(out, " · ", view, "place", "");
    add_member(out, " · ", view, "cost", "");
    buffer_add_text(out, "</sub>\n\n");
}

static void write_details(const struct sheet *sheet, const struct doc *view)
{
    write_error(sheet, doc_get(view, "error"));
    DOC_EACH (culprit, doc_get(view, "culprits")) {
        write_culprit(sheet, culprit);
    }
    DOC_EACH (section, doc_get(view, "sections")) {
        add_member(sheet->out, "#### ", section, "heading", "\n\n");
        markdown_table(doc_get(section, "table"), sheet->detail, sheet->out);
    }
    const struct doc *comparison = doc_get(view, "comparison");
    markdown_comparison(comparison, sheet->detail, sheet->out);
    write_why(sheet, doc_get(view, "why"));
    write_likeliest(sheet, doc_get(view, "likeliest"));
    write_commands(sheet, doc_get(comparison, "commands"));
    write_closing(sheet, view);
}

static void write_all(const struct doc *views, size_t detail, struct buffer *out)
{
    struct sheet sheet = {out, detail};
    bool several = doc_count(views) > 1;
    buffer_truncate(out, 0);
    DOC_EACH (view, views) {
        write_verdict(out, view, several);
    }
    buffer_add_text(out, several ? "\n" : "");
    DOC_EACH (view, views) {
        if (several) {
            buffer_format(out, "### Job %" PRId64, doc_integer(view, "job", 0));
            add_member(out, " on ", view, "place", "");
            buffer_add_text(out, "\n\n");
        }
        write_details(&sheet, view);
    }
    buffer_truncate(out, out->size ? out->size - 1 : 0);
}

/* Without any detail, each line stands alone: no block or fold is left open by a cut. */
static void cut(struct buffer *text, size_t limit_bytes)
{
    size_t room = limit_bytes > sizeof(CUT_NOTICE) ? limit_bytes - sizeof(CUT_NOTICE) : 0;
    const char *end = memrchr(text->bytes, '\n', room);
    buffer_truncate(text, end ? (size_t)(end - text->bytes) + 1 : 0);
    if (room > 0) {
        buffer_format(text, "\n%s", CUT_NOTICE);
    }
}

static void write_within(const struct doc *views, size_t limit_bytes, struct buffer *text)
{
    size_t fitting = 0;
    size_t too_much = limit_bytes / ROW_MIN_BYTES + 1;
    while (too_much - fitting > 1) {
        size_t detail = fitting + (too_much - fitting) / 2;
        write_all(views, detail, text);
        *(text->size <= limit_bytes ? &fitting : &too_much) = detail;
    }
    write_all(views, fitting, text);
    if (text->size > limit_bytes) {
        cut(text, limit_bytes);
    }
}

void report_markdown(const struct doc *jobs, size_t limit_bytes, struct buffer *out)
{
    struct doc *views = doc_new_list();
    if (doc_kind(jobs) == DOC_MAP) {
        doc_add_take(views, wording_job(jobs));
    }
    DOC_EACH (job, jobs) {
        doc_add_take(views, wording_job(job));
    }
    struct buffer text = {0};
    write_all(views, SIZE_MAX, &text);
    if (limit_bytes && text.size > limit_bytes) {
        write_within(views, limit_bytes, &text);
    }
    buffer_add(out, buffer_text(&text), text.size);
    buffer_clear(&text);
    doc_free(views);
}
