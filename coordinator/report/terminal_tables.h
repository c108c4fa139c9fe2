/* The tables of rows.h, for a terminal. */
#ifndef COORDINATOR_REPORT_TERMINAL_TABLES_H
#define COORDINATOR_REPORT_TERMINAL_TABLES_H

#include "common/doc.h"
#include "coordinator/report/style.h"

enum tint terminal_tint(const struct doc *toned);

/* Gives the number of rows past `limit`, which are left out. */
size_t terminal_table(const struct doc *table, size_t limit, struct style style,
                      struct buffer *out);

void terminal_comparison(const struct doc *comparison, struct style style, struct buffer *out);

#endif
