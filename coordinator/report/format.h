/* Numbers as people read them. Each gives a small value, to be used in place:
 *
 *     printf("%s\n", format_duration(90).text);
 *
 * NaN, which stands for a number that is absent, gives empty text. */
#ifndef COORDINATOR_REPORT_FORMAT_H
#define COORDINATOR_REPORT_FORMAT_H

#include <stdint.h>

#include "common/doc.h"

enum {
    LABEL_BYTES = 96
};

struct label {
    char text[LABEL_BYTES];
};

/* "33.2 ms", "1.50 MiB", "1,204,311 instructions": times and sizes move to a fitting unit. */
struct label format_value(double value, const char *unit);

/* In the unit that would suit `like`, so that two values can be read side by side. */
struct label format_value_like(double value, double like, const char *unit);

/* A value that has no error: a size is given to the byte. */
struct label format_exact(double value, double like, const char *unit);

#define FORMAT_SHARE_UNIT "of launches" /* A value from 0 to 1, which is shown as a percentage. */

struct label format_number(double number);                   /* "12,345", "0.0123" */
struct label format_count(int64_t count, const char *thing); /* "1 build", "2 launches" */
struct label format_change(double ratio);                    /* "+23.4%", "-0.35%", "12.0×" */
struct label format_interval(double low, double high);       /* Of ratios: "+21.0% to +25.9%" */
struct label format_percent(double fraction);                /* "5%", "2.5%" */
struct label format_duration(double seconds);                /* "0.4 s", "13 min 32 s", "2 d 4 h" */
struct label format_time(double unix_seconds);               /* "2026-01-31 12:00 UTC" */
struct label format_age(double seconds);                     /* "just now", "5 min ago" */

/* Up to FORMAT_SPARK_COLUMNS values as bars of eight heights, with a space for a gap. */
enum {
    FORMAT_SPARK_COLUMNS = 30
};
struct label format_spark(const double *values, size_t count);

/* The short form of a commit id; any other revision stays as it is. */
struct label format_commit(const char *revision);

/* A list of arguments as a line for a POSIX shell; text is a line already. The caller frees it. */
char *format_command(const struct doc *command);

/* A list of texts, with the separator between them. The caller frees it. */
char *format_list(const struct doc *texts, const char *separator);

#endif
