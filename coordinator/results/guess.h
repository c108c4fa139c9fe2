/* What wrote an output, to advise a user who has named no format or the wrong one. */
#ifndef COORDINATOR_RESULTS_GUESS_H
#define COORDINATOR_RESULTS_GUESS_H

#include "coordinator/results/format.h"

struct guess {
    const struct format *format; /* That reads it. NULL if there is no guess. */
    const char *name;            /* What the output looks like. */
    const char *recipe;          /* The example in configs/recipes that has its patterns, if any. */
};

/* A load tool that has no format of its own. */
struct guess guess_tool(const char *bytes, size_t size);

/* A harness, else such a tool, else `lines`. */
struct guess guess_format(const char *bytes, size_t size);

/* Text in no known format that still reads like measurements: a rate, the time of one operation, a
 * score, or statistics of a time. */
struct guess guess_measurements(const char *bytes, size_t size);

struct guess_advice {
    char text[400];
};

/* The way on, as a clause: "use --format go, and run ...". */
struct guess_advice guess_advice(struct guess guess);

#endif
