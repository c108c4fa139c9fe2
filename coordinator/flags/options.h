/* The `options` of a request for a job. One table gives their types and their flags. */
#ifndef COORDINATOR_FLAGS_OPTIONS_H
#define COORDINATOR_FLAGS_OPTIONS_H

#include "common/doc.h"

enum {
    OPTIONS_MAX_NAMES = 100000, /* Benchmarks, metrics or claims. */
    OPTIONS_MAX_WIDTH = 256,
};

enum option_type {
    OPTION_SWITCH,
    OPTION_TEXT,
    OPTION_NAMES, /* A list of texts. */
    OPTION_ROWS,  /* A list of maps. */
    OPTION_MAP,
    OPTION_INTEGER,
    OPTION_FRACTION, /* Typed as a percentage. */
    OPTION_SECONDS,
};

/* A key of a request, or of its `options`. A table of them ends with {0}. */
struct request_option {
    const char *name;
    enum option_type type;
    const char *flag;    /* NULL if it cannot be typed. */
    const char *command; /* The one command that takes the flag; NULL for bisect and compare. */
};

/* Refuses a value of the wrong type, which would otherwise read as if it were absent. Keys that
 * the table lacks are ignored, as the protocol says. */
bool options_check_types(const struct request_option *table, const struct doc *map,
                         struct error *error);

/* The types and the limits of a job's options. NULL is fine. */
bool options_check(const struct doc *options, struct error *error);

#endif
