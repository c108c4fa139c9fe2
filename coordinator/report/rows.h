/* Effects put into words. The caller frees what is returned.
 *
 * A row is {benchmark, metric, pool, before, after, change, interval, spread, launches, word, tone,
 * changed, alert, ruled_out, source}: text, but for the flag `changed` and the effect `source`. */
#ifndef COORDINATOR_REPORT_ROWS_H
#define COORDINATOR_REPORT_ROWS_H

#include "common/doc.h"

/* {rows, and whether any needs a column for: metrics, has_alert, has_ruled_out}.
 * NULL without effects. */
struct doc *rows_table(const struct doc *effects);

/* NULL if the job has no rows. Otherwise a table whose rows are {benchmark, metric, changed,
 * cells}, with a row as above, or an empty map, in `cells` for each of `pools`; and
 *   several    whether there is more than one pool
 *   summaries  [{metric, pool, geomean, mean, deviation, quartiles}]
 *   commands   what would bisect the regressions, worst first */
struct doc *rows_comparison(const struct doc *job);

/* A comparison's rows, with the *changed ones in front, worst first. */
struct doc *rows_changed_first(const struct doc *rows, size_t *changed);

/* What tells one measured series from another. */
char *rows_key(const struct doc *effect);

#endif
