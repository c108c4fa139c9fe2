/* Durations, sizes, percents and counts as people type and read them. Parsing never guesses: a
 * bare number where a unit is needed, or a comma, is ERROR_INPUT with the spelling to use. */
#ifndef COMMON_QUANTITY_H
#define COMMON_QUANTITY_H

#include <stdint.h>

#include "common/error.h"

/* `90s`, `20m`, `1.5h`, `1h30m`, `2 days`, `500ms`. Only zero may go without a unit. */
bool quantity_parse_duration(const char *text, double *seconds, struct error *error);

/* `512MB`, `20 GiB`, `1.5T`. KB, MB, ... are powers of 1000; KiB, MiB, ... and K, M, ... of 1024.
 */
bool quantity_parse_size(const char *text, int64_t *bytes, struct error *error);

/* `10%` gives 0.1. */
bool quantity_parse_percent(const char *text, double *fraction, struct error *error);

/* Plain decimal numbers, from `least` to `most`. */
bool quantity_parse_count(const char *text, int64_t least, int64_t most, int64_t *count,
                          struct error *error);
bool quantity_parse_number(const char *text, double least, double most, double *number,
                           struct error *error);

enum {
    QUANTITY_TEXT_BYTES = 32
};

/* Returned by value, for use within one expression: printf("%s", quantity_size(n).text). */
struct quantity {
    char text[QUANTITY_TEXT_BYTES];
};

/* All three are rounded for reading, and can be parsed again. */
struct quantity quantity_duration(double seconds); /* 250ms, 4.2s, 42s, 3m20s, 2h5m, 3d4h */
struct quantity quantity_size(int64_t bytes);      /* 512 B, 1.5 MiB */
struct quantity quantity_percent(double fraction); /* 0.25%, 2.5%, 10%, 250% */

#endif
