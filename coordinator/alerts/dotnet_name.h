/* The .NET bot never prints a benchmark's full name in its row. It is put together from the
 * heading's class, the row's link and the headings of the details. */
#ifndef COORDINATOR_ALERTS_DOTNET_NAME_H
#define COORDINATOR_ALERTS_DOTNET_NAME_H

#include "common/doc.h"
#include "coordinator/alerts/markdown.h"

struct dotnet_row {
    const struct markdown_line *line;
    const char *class; /* NULL without a heading. */

    char *name;
    char *counter; /* NULL if the row names none. */
    bool partial;  /* Nothing gave the parameters, if it has any. */
};

/* Names the rows of one block, whose other headings are the list `details`. The caller frees each
 * name and counter. */
void dotnet_name_rows(struct dotnet_row *rows, size_t count, const struct doc *details);

#endif
