/* A `why` and a `likeliest` (docs/json.md) put into words, once for all forms of a report. */
#ifndef COORDINATOR_REPORT_WHY_H
#define COORDINATOR_REPORT_WHY_H

#include "common/doc.h"

/* {summary, profiler, functions [{function, place, before, after, share}], instructions, changed,
 * hunks [{place, diff}]}, or NULL. The caller frees it. */
struct doc *why_view(const struct doc *why);

/* [{id, short, url, title, share}]. The caller frees it. */
struct doc *why_likeliest(const struct doc *likeliest, const char *commit_url);

/* A differential flame graph, for flame.html: {height, frames [{function, title, costs, x, width,
 * y, tone}]}. Widths are percentages of the costlier side. NULL without calls. The caller frees it.
 */
struct doc *why_flame(const struct doc *why);

#endif
