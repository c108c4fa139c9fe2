#include "coordinator/report/terminal_tables.h"

#include "coordinator/report/grid.h"

enum {
    INDENT = 2
};

enum tint terminal_tint(const struct doc *toned)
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

size_t terminal_table(const struct doc *table, size_t limit, struct style style, struct buffer *out)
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

void terminal_comparison(const struct doc *comparison, struct style style, struct buffer *out)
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
