/* A job (docs/json.md) as people read it. Each function adds to `out`, touches nothing else, and
 * accepts a job of any kind in any state, with any key missing. Users' text stays text. */
#ifndef COORDINATOR_REPORT_REPORT_H
#define COORDINATOR_REPORT_REPORT_H

#include "common/doc.h"
#include "coordinator/report/style.h"

void report_terminal(const struct doc *job, struct style style, struct buffer *out);

/* In each of the rest, `jobs` is one job or a list of them, and makes one document. */

/* For a pull request, or as the answer to an alert.
 * Adds at most `limit_bytes` (0: no limit), by leaving out detail; the verdicts go last.
 * It mentions nobody. */
void report_markdown(const struct doc *jobs, size_t limit_bytes, struct buffer *out);

/* One row for each effect; safe to open in a spreadsheet. */
void report_csv(const struct doc *jobs, struct buffer *out);

/* One page that needs no other file. */
void report_html(const struct doc *jobs, struct buffer *out);

/* A row for each value of each launch, from the `blocks` of an answer to the request `launches`.
 * An empty `out` gets the headings first. */
void report_launches_csv(const struct doc *blocks, struct buffer *out);

#endif
