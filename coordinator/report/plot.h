/* Where the marks of the HTML report's plots go. Places are in percent of the plot's width or
 * height, so that a plot stretches with the page while its text and marks keep their size.
 * What is returned is the caller's to free, and is NULL when there is nothing to draw. */
#ifndef COORDINATOR_REPORT_PLOT_H
#define COORDINATOR_REPORT_PLOT_H

#include "common/doc.h"

/* One of a job's `levels`: {benchmark, metric, ticks, points, links, broken, steps,
 * has_step, has_band}. */
struct doc *plot_levels(const struct doc *series, const struct doc *job);

/* An effect's `samples`: {benchmark, metric, low, high, sides}. */
struct doc *plot_samples(const struct doc *effect);

/* Gives each row (rows.h) that has a ratio a `bar`, all on one scale. */
void plot_intervals(const struct doc *rows);

#endif
