/* Lines, words and numbers as harnesses print them. */
#ifndef COORDINATOR_RESULTS_TEXT_OUTPUT_H
#define COORDINATOR_RESULTS_TEXT_OUTPUT_H

#include "coordinator/results/format.h"

/* Follows the number in a message. */
#define TEXT_OUTPUT_LOCAL_NUMBER                                                                \
    "has a decimal comma or a thousands separator, which could be misread; print numbers like " \
    "1234.5, for example with --bench-env LC_ALL=C"

#define TEXT_OUTPUT_REPLACEMENT "\xEF\xBF\xBD"

/* Past a byte order mark. Files that were joined have one at the start of each. */
const char *text_output_skip_mark(const char *at, const char *end);

/* Gives the reader each line, and then the number of the last: the one refused, if any. */
size_t text_output_read(line_reader *read_line, const char *bytes, size_t size,
                        struct readings *readings);

/* Adds the same lines to `out`, but with their indents, and each with a newline. */
void text_output_clean(const char *bytes, size_t size, struct buffer *out);

/* Cuts the next word off `*rest`; NULL if none is left. */
char *text_output_word(char **rest);

char *text_output_trim(char *text);

/* How many bytes at the start of `text` are a decimal number, NaN or an infinity; 0 if none. */
size_t text_output_number_size(const char *text);

/* Whether the whole word, which may be NULL, is such a number. */
bool text_output_number(const char *word, double *number);

/* The same for a number that has a decimal comma or thousands separators. `1,234` can be either,
 * so none is ever read: text_output_refuse_number says what to do. */
size_t text_output_local_number_size(const char *text);
void text_output_refuse_number(struct readings *readings, const char *text, size_t size);

/* Reads a word of a harness that puts commas between thousands whatever the locale. A number in
 * any other local style is refused. */
bool text_output_grouped_number(char *word, double *number, struct readings *readings);

/* How many bytes at the start of `text` are a time in several parts, as Go's `1m10.2s`, the shell's
 * `0m1.250s` or `1 min 10 s`; 0 if none. */
size_t text_output_duration_size(const char *text, double *seconds);

/* The unit of a value whose label says more than `unit`, which may be empty: `Requests/sec` alone,
 * `Transfer/sec` in MB, `Latency (ms)` alone. The caller frees it. */
char *text_output_labelled_unit(const char *label, const char *unit);

#endif
