/* What secrets and plain settings look like. Only for secrets.c. */
#ifndef COORDINATOR_SECRETS_SHAPES_H
#define COORDINATOR_SECRETS_SHAPES_H

#include <stdbool.h>
#include <stddef.h>

enum shape {
    SHAPE_SECRET,      /* Anywhere in a text: a URL's password, a token, TOKEN=value. */
    SHAPE_KEY,         /* Anywhere in a text: as many hexadecimal digits as a key has. */
    SHAPE_SECRET_NAME, /* Of a variable. */
    SHAPE_PLAIN_NAME,
    SHAPE_SECRET_OFF, /* A value that is no secret under any name: `false`, `0`. */
    SHAPE_PLAIN_VALUE,
    SHAPE_COUNT
};

struct span {
    size_t start;
    size_t end;
};

/* Finds the next match from `span->end` on. Start from {0}. */
bool shape_next(enum shape shape, const char *text, size_t size, struct span *span);

bool shape_matches(enum shape shape, const char *text);

#endif
