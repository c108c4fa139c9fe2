#include "coordinator/report/markdown_tables.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/report/markup.h"
#include "coordinator/report/rows.h"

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

static void add_member(const struct doc *row, const char *key, bool strong, struct buffer *out)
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
    add_member(cell, "change", doc_flag(cell, "changed"), out);
    add_member(cell, "spread", false, out);
    add_member(cell, "word", false, out);
    if (*doc_text_or(cell, "before", "") || *doc_text_or(cell, "after", "")) {
        buffer_add_text(out, "<br>");
        add_member(cell, "before", false, out);
        buffer_add_text(out, "→ ");
        add_member(cell, "after", false, out);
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
        add_member(row, "metric", false, out);
    }
    const struct doc *cells = doc_get(row, "cells");
    const struct doc *values = cells ? doc_at(cells, 0) : row;
    for (size_t at = 0; at < layout->column_count; at++) {
        const struct column *column = &layout->columns[at];
        if (shown(layout, column)) {
            bool strong = doc_flag(values, "changed") && text_equal(column->key, "change");
            buffer_add_text(out, "| ");
            add_member(values, column->key, strong, out);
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

void markdown_table(const struct doc *table, size_t limit, struct buffer *out)
{
    struct layout layout = {table, EFFECT_COLUMNS, COUNT_OF(EFFECT_COLUMNS), true, NULL};
    write_folded(&layout, doc_get(table, "rows"), UNFOLDED_ROWS, "more row", limit, out);
}

void markdown_comparison(const struct doc *comparison, size_t limit, struct buffer *out)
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
