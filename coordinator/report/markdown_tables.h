/* The tables of rows.h, in Markdown. Each shows at most `limit` rows, and says how many more. */
#ifndef COORDINATOR_REPORT_MARKDOWN_TABLES_H
#define COORDINATOR_REPORT_MARKDOWN_TABLES_H

#include "common/doc.h"

void markdown_table(const struct doc *table, size_t limit, struct buffer *out);
void markdown_comparison(const struct doc *comparison, size_t limit, struct buffer *out);

#endif
