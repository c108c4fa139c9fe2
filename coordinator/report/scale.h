/* An axis of ratios. It is logarithmic, so that halving and doubling look equally large. */
#ifndef COORDINATOR_REPORT_SCALE_H
#define COORDINATOR_REPORT_SCALE_H

#include <stdbool.h>

#include "common/doc.h"

struct scale {
    double low;
    double high;
};

/* Holds 1 and a percent to each side, so that a flat line does not look like steps. */
struct scale scale_new(void);

/* Widens it to hold a ratio; what is not a positive number is ignored. */
void scale_include(struct scale *scale, double ratio);

/* From 0 (low) to 1 (high), and never outside. */
double scale_place(struct scale scale, double ratio);

/* Whether a point of a job's levels has a ratio that can be drawn. */
bool scale_can_draw(const struct doc *point);

/* Where to draw one of the points along the range, from 0 to 1. A search crowds its commits
 * around the culprit, so part of the width is shared out evenly to keep them apart. */
double scale_position(const struct doc *points, size_t index);

#endif
