/* A regression (docs/tracking.md) in words. What is returned is the caller's to free. */
#ifndef COORDINATOR_REPORT_REGRESSION_H
#define COORDINATOR_REPORT_REGRESSION_H

#include "common/doc.h"

extern const char *const REGRESSION_STATES[]; /* Ends with NULL. */

/* "parse and 2 more: time +12.0% since 3f2a9c1d0e", on one line and not escaped. */
char *regression_headline(const struct doc *regression);

char *regression_series_path(const char *project, const struct doc *series);

/* Markdown that says how it stands. `url` is the site's, or NULL. */
void regression_markdown(const struct doc *regression, const char *url, struct buffer *out);

#endif
