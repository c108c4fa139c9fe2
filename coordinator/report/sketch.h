/* The levels of a benchmark along the range, drawn in characters. */
#ifndef COORDINATOR_REPORT_SKETCH_H
#define COORDINATOR_REPORT_SKETCH_H

#include "common/doc.h"
#include "coordinator/report/style.h"

/* Draws the first of a job's `levels` after an empty line, or nothing if there is little to see. */
void sketch_levels(const struct doc *job, struct style style, struct buffer *out);

#endif
