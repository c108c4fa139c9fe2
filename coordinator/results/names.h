/* How a name that a person or an alert gives relates to the names that a format's reader gives.
 * `format` is the recipe's, or NULL. What is returned is the caller's to free. */
#ifndef COORDINATOR_RESULTS_NAMES_H
#define COORDINATOR_RESULTS_NAMES_H

#include "common/doc.h"

/* The keys that select a result: its own name first, then ever barer ones. For example
 * `a.B.c (n = 1) [avgt]`, `a.B.c (n = 1)` and `a.B.c`. */
struct doc *names_of_result(const char *format, const char *name);

/* The keys that a given name asks for: its own first, and then, for a row that sums up
 * repetitions such as `BM_pack_mean`, that of its benchmark. It selects the results that share
 * a key with it. */
struct doc *names_of_request(const char *format, const char *name);

/* Whether a name or glob could mean an alert's row, while the format is not known. */
bool names_may_select(const char *pattern, const char *row);

/* Whether the name is of a row that gives the spread of repetitions, and not their level. */
bool names_is_spread(const char *format, const char *name);

/* Whether a result could be of this variant, such as a Go package. One without any could. */
bool names_fits_variant(const char *format, const char *name, const char *variant);

/* The names under which the harness may know a result or a request. */
struct doc *names_for_harness(const char *format, const char *name);

#endif
