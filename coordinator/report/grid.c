#include "coordinator/report/grid.h"

#include <assert.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    GAP_COLUMNS = 2,
    SQUEEZED_MIN_COLUMNS = 12,
};

struct cell {
    char *text;
    size_t width;
    enum tint tint;
};

struct column {
    enum grid_fit fit;
    size_t width; /* Of the widest cell under the heading. */
};

/* The headings are the first row of cells. */
struct grid {
    struct column *columns;
    size_t column_count;
    size_t column_capacity;
    struct cell *cells;
    size_t cell_count;
    size_t cell_capacity;
    bool headed;
};

struct grid *grid_new(void)
{
    return memory_new(sizeof(struct grid));
}

void grid_free(struct grid *grid)
{
    if (!grid) {
        return;
    }
    for (size_t at = 0; at < grid->cell_count; at++) {
        free(grid->cells[at].text);
    }
    free(grid->cells);
    free(grid->columns);
    free(grid);
}

static const struct cell *add_cell(struct grid *grid, const char *text, enum tint tint)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text, false);
    struct cell *cell = MEMORY_APPEND(grid->cells, grid->cell_count, grid->cell_capacity);
    cell->text = buffer_release(&printable);
    cell->width = style_width(cell->text);
    cell->tint = tint;
    return cell;
}

void grid_column(struct grid *grid, const char *heading, enum grid_fit fit)
{
    assert(grid->cell_count == grid->column_count);
    MEMORY_APPEND(grid->columns, grid->column_count, grid->column_capacity)->fit = fit;
    grid->headed |= add_cell(grid, heading, TINT_FAINT)->width > 0;
}

void grid_cell(struct grid *grid, const char *text)
{
    assert(grid->column_count > 0);
    struct column *column = &grid->columns[grid->cell_count % grid->column_count];
    size_t width = add_cell(grid, text, TINT_NONE)->width;
    column->width = width > column->width ? width : column->width;
}

void grid_format(struct grid *grid, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    grid_cell(grid, buffer_text(&text));
    buffer_clear(&text);
}

void grid_tint(struct grid *grid, enum tint tint)
{
    assert(grid->cell_count > 0);
    grid->cells[grid->cell_count - 1].tint = tint;
}

/* Takes from the columns that can give, prose before names. Gives what is still too much. */
static size_t squeeze(const struct grid *grid, enum grid_fit fit, size_t excess, size_t *widths)
{
    for (size_t at = 0; at < grid->column_count; at++) {
        if (grid->columns[at].fit == fit && widths[at] > SQUEEZED_MIN_COLUMNS) {
            size_t spare = widths[at] - SQUEEZED_MIN_COLUMNS;
            size_t taken = spare < excess ? spare : excess;
            widths[at] -= taken;
            excess -= taken;
        }
    }
    return excess;
}

static size_t *choose_widths(const struct grid *grid, struct style style, size_t indent)
{
    size_t *widths = memory_array(grid->column_count, sizeof(*widths));
    size_t total = indent;
    for (size_t at = 0; at < grid->column_count; at++) {
        size_t widest = grid->columns[at].width;
        widths[at] = widest && grid->cells[at].width > widest ? grid->cells[at].width : widest;
        total += widths[at] ? widths[at] + GAP_COLUMNS : 0;
    }
    if (style.columns && total > style.columns + GAP_COLUMNS) {
        size_t excess = squeeze(grid, GRID_PROSE, total - GAP_COLUMNS - style.columns, widths);
        squeeze(grid, GRID_NAME, excess, widths);
    }
    return widths;
}

/* Gives the columns that the cell took. */
static size_t write_cell(const struct cell *cell, size_t room, struct style style,
                         struct buffer *out)
{
    if (cell->width <= room) {
        style_add(style, cell->tint, cell->text, out);
        return cell->width;
    }
    char *shortened = text_format("%.*s…", (int)style_fit(cell->text, room - 1), cell->text);
    size_t width = style_width(shortened);
    style_add(style, cell->tint, shortened, out);
    free(shortened);
    return width;
}

static void write_row(const struct grid *grid, size_t first, const size_t *widths,
                      struct style style, size_t indent, struct buffer *out)
{
    size_t cursor = 0;
    size_t start = indent;
    for (size_t at = 0; at < grid->column_count && first + at < grid->cell_count; at++) {
        const struct cell *cell = &grid->cells[first + at];
        enum grid_fit fit = grid->columns[at].fit;
        if (widths[at] && cell->width) {
            if (cursor > 0 && cursor + GAP_COLUMNS > start) {
                buffer_add_char(out, '\n');
                cursor = 0;
            }
            size_t place = fit == GRID_RIGHT ? start + widths[at] - cell->width : start;
            buffer_format(out, "%*s", (int)(place - cursor), "");
            size_t room = fit == GRID_PROSE ? widths[at] : cell->width;
            cursor = place + write_cell(cell, room, style, out);
        }
        start += widths[at] ? widths[at] + GAP_COLUMNS : 0;
    }
    buffer_add_char(out, '\n');
}

void grid_write(const struct grid *grid, struct style style, size_t indent, struct buffer *out)
{
    if (grid->cell_count == grid->column_count) {
        return;
    }
    size_t *widths = choose_widths(grid, style, indent);
    size_t first = grid->headed ? 0 : grid->column_count;
    for (; first < grid->cell_count; first += grid->column_count) {
        write_row(grid, first, widths, style, indent, out);
    }
    free(widths);
}
