/* An aligned table for a terminal. Declare the columns, then add cells row by row.
 * Cells are made printable; a column whose cells are all empty is left out. */
#ifndef COORDINATOR_REPORT_GRID_H
#define COORDINATOR_REPORT_GRID_H

#include "coordinator/report/style.h"

enum grid_fit {
    GRID_LEFT,
    GRID_RIGHT,
    GRID_NAME,  /* Left; where the table is too wide, a long cell gets a line of its own. */
    GRID_PROSE, /* Left; where the table is too wide, a long cell ends in an ellipsis. */
};

struct grid;

struct grid *grid_new(void);
void grid_free(struct grid *grid);

/* If no column has a heading, there is no line of headings. */
void grid_column(struct grid *grid, const char *heading, enum grid_fit fit);

void grid_cell(struct grid *grid, const char *text); /* NULL is empty. */
PRINTF_LIKE(2) void grid_format(struct grid *grid, const char *format, ...);
void grid_tint(struct grid *grid, enum tint tint); /* Of the latest cell. */

void grid_write(const struct grid *grid, struct style style, size_t indent, struct buffer *out);

#endif
