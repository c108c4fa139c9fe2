/* Collects what a reader finds in one launch's output. Readers check nothing here: the first
 * refusal, theirs or a limit's, is kept, and whatever is added after it is dropped. */
#ifndef COORDINATOR_RESULTS_READINGS_H
#define COORDINATOR_RESULTS_READINGS_H

#include "common/doc.h"

struct readings;

/* `better` is "lower", "higher" or NULL; it settles BETTER_UNSAID. */
struct readings *readings_new(const char *better);
void readings_free(struct readings *readings);

/* For readers */

/* `suffix` and `variant` may be NULL. Each enters the name only where it tells two results apart:
 * `NAMEsuffix [variant]`. */
struct subject {
    const char *benchmark;
    const char *suffix;
    const char *variant;
};

enum better {
    /* A time is better lower. Else the user decides, else a rate is better higher. */
    BETTER_UNSAID,
    BETTER_LOWER,
    BETTER_HIGHER,
};

/* Names the benchmark that the next calls are about. */
void readings_begin(struct readings *readings, struct subject subject);

/* The same, where a name that comes again in one file is another benchmark: `NAME [2]`. With a
 * `place`, such as the program that it is in, that tells them apart first: `NAME [place]`, and then
 * `NAME [place, 2]`. */
void readings_begin_numbered(struct readings *readings, const char *benchmark, const char *place);

/* A benchmark's first metric is its main one. A metric that comes again gets the median of its
 * values. A value that is not finite is no value. A NULL metric is named after the unit. */
void readings_add(struct readings *readings, const char *metric, const char *unit,
                  enum better better, double value);

/* A JSON value as a number, also if it is in quotes. NaN if it is absent or null; anything else
 * that is no number is refused, under the name `what`. */
double readings_number(struct readings *readings, const struct doc *value, const char *what);
double readings_member(struct readings *readings, const struct doc *map, const char *key);

/* Adds the number under `key` as a metric, if `map` has one there. */
void readings_add_member(struct readings *readings, const char *metric, const char *unit,
                         enum better better, const struct doc *map, const char *key);

/* Voids all of the benchmark's values. If it has no metric yet, it gets `time`, in `unit`. */
void readings_fail(struct readings *readings, const char *unit, const char *reason);

PRINTF_LIKE(2) void readings_refuse(struct readings *readings, const char *format, ...);

/* A map for what a reader must remember between lines or files. It starts with the recipe's
 * `pattern` and the task's `wanted` benchmarks, if there are any. */
struct doc *readings_notes(struct readings *readings);

/* For whoever drives the readers */

/* Borrows the text for as long as it is being read. */
void readings_next_file(struct readings *readings, const char *bytes, size_t size);
size_t readings_added(const struct readings *readings); /* Grows with every value or failure. */

bool readings_name_a_failure(const struct readings *readings);

/* The refusal; NULL if there is none. */
const struct error *readings_refusal(const struct readings *readings);
void readings_forgive(struct readings *readings);

struct reading {
    const char *benchmark;
    const char *metric;
    const char *unit;
    const char *better; /* "lower" or "higher" */
    bool main;
    double value;       /* NaN if there is none. */
    const char *reason; /* Why there is none; may be NULL. */
};

/* Ends the collecting, and gives the number of rows. */
size_t readings_finish(struct readings *readings);
struct reading readings_at(const struct readings *readings, size_t index);

/* Sets all but `value` and `reason` in a map. */
void reading_describe(const struct reading *reading, struct doc *map);

#endif
