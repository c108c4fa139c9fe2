/* Text on a terminal: its colour, its width and where it breaks. */
#ifndef COORDINATOR_REPORT_STYLE_H
#define COORDINATOR_REPORT_STYLE_H

#include <stdbool.h>

#include "common/buffer.h"

struct style {
    bool color;
    size_t columns;    /* 0, as for a pipe: no line is broken or shortened. */
    const char *reach; /* The flags, if any, that a suggested command needs: "--lab me.key". */
};

enum tint {
    TINT_NONE,
    TINT_STRONG,
    TINT_FAINT,
    TINT_BAD,
    TINT_GOOD,
    TINT_WARNING,
};

/* Adds text on one line, without anything in it that could steer the terminal. */
void style_add(struct style style, enum tint tint, const char *text, struct buffer *out);

/* Adds whole lines: `lead`, then the text, broken at spaces and lined up after the lead. */
void style_paragraph(struct style style, enum tint tint, const char *lead, const char *text,
                     struct buffer *out);

/* How many columns printable text takes. */
size_t style_width(const char *text);

/* How many of its bytes fit in so many columns. */
size_t style_fit(const char *text, size_t columns);

#endif
