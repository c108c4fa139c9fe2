/* Users' text in GitHub's Markdown: it cannot format, link, embed, mention or refer to an issue. */
#ifndef COORDINATOR_REPORT_MARKUP_H
#define COORDINATOR_REPORT_MARKUP_H

#include "common/buffer.h"

/* Prose, on one line. It may start a paragraph or stand in a table. NULL is empty. */
void markup_text(const char *text, struct buffer *out);

/* A name, spelt exactly: in prose, or in a cell of a table. */
void markup_code(const char *text, struct buffer *out);
void markup_name(const char *text, struct buffer *out);

/* A block of printable lines, and an empty line after it. */
void markup_block(const char *language, const char *text, struct buffer *out);

#endif
