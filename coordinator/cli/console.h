/* Results go to stdout; progress, warnings and errors go to stderr. */
#ifndef COORDINATOR_CLI_CONSOLE_H
#define COORDINATOR_CLI_CONSOLE_H

#include <stdio.h>

#include "common/doc.h"
#include "coordinator/report/grid.h"

/* Colour and width for stdout or stderr; neither if it is not a terminal. Heeds NO_COLOR. */
struct style console_style(FILE *stream);

/* Results. */
void console_print(const struct buffer *text);
void console_print_json(const struct doc *doc);
void console_print_grid_take(struct grid *grid);
PRINTF_LIKE(1) void console_print_line(const char *format, ...);

/* Fails if the results could not be written, unless their reader merely left. */
bool console_flush(struct error *error);

/* Whole lines on stderr, above the live status, and safe for a terminal. */
PRINTF_LIKE(1) void console_note(const char *format, ...);
PRINTF_LIKE(1) void console_warn(const char *format, ...);
void console_error(const struct error *error);

/* Replaces the live status: whole lines that fit the terminal. "" removes it. */
void console_status(const char *lines);

#endif
