/* The headings and table rows of a Markdown text, in order, as plain text.
 *
 * cmark-gfm reads each line by itself. Its time grows with the square of a hostile paragraph, and
 * this bounds it. It also keeps the rows of a table that was quoted, indented or double-spaced. */
#ifndef COORDINATOR_ALERTS_MARKDOWN_H
#define COORDINATOR_ALERTS_MARKDOWN_H

#include <stddef.h>

#include "common/error.h"

enum {
    MARKDOWN_COLUMNS = 4 /* No alert says anything of use further right. */
};

enum markdown_cells {
    MARKDOWN_PIPES,
    MARKDOWN_TABS /* Copied from a browser: every other line may be a heading. */
};

struct markdown_cell {
    char *text;  /* Trimmed; never NULL. */
    char *label; /* Of the first link; NULL without one. */
    char *url;
};

struct markdown_line {
    size_t number;
    const char *source; /* Not NUL-ended; borrowed from the text. */
    size_t source_bytes;
    bool heading; /* Its text is in the first cell. */
    bool header;  /* The first row of a table. */
    bool refused; /* Too long or too intricate to read; its cells are empty. */
    struct markdown_cell cells[MARKDOWN_COLUMNS];
};

struct markdown {
    const char *text;
    struct markdown_line *lines;
    size_t count;
    size_t capacity;
};

bool markdown_read(struct markdown *markdown, const char *text, enum markdown_cells cells,
                   struct error *error);
void markdown_clear(struct markdown *markdown);

/* Fails for a line that was refused. */
bool markdown_check_line(const struct markdown_line *line, struct error *error);

/* The first line that `wanted` takes, from its first character that is no space; or NULL. Lines in
 * a quotation or in a block of code or HTML are passed over. This reads the text whole, so it is
 * not for a stranger's. */
const char *markdown_find_own_line(const char *text, bool (*wanted)(const char *line));

#endif
