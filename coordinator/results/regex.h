/* PCRE2's regular expressions, over UTF-8, where `^` and `$` match at each line. */
#ifndef COORDINATOR_RESULTS_REGEX_H
#define COORDINATOR_RESULTS_REGEX_H

#include "common/buffer.h"

/* An expression, and how far it has come in one text. */
struct regex;

/* NULL if the expression is not valid. */
struct regex *regex_new(const char *expression, struct error *error);
void regex_free(struct regex *regex);

/* The number of the group of that name; 0 if there is none. */
size_t regex_group_named(const struct regex *regex, const char *name);
size_t regex_group_count(const struct regex *regex);
bool regex_has_names(const struct regex *regex);

enum regex_outcome {
    REGEX_FOUND,
    REGEX_NO_MORE,
    REGEX_TOO_COSTLY, /* With an error. */
};

/* Finds the next match that is not empty. The text is valid UTF-8, and the same at every call. */
enum regex_outcome regex_next(struct regex *regex, const struct buffer *text, struct error *error);

struct regex_span {
    size_t start, end;
};

/* Where a group of the last match lies; 0 is the whole. Empty if it took no part. */
struct regex_span regex_span(const struct regex *regex, size_t group);

#endif
