/* JSON as harnesses print it: among other text, several documents in a row, with NaN for a number,
 * and with more raw samples than are worth holding in memory. */
#ifndef COORDINATOR_RESULTS_JSON_OUTPUT_H
#define COORDINATOR_RESULTS_JSON_OUTPUT_H

#include "coordinator/results/format.h"

/* Gives the format's reader each document that begins a line. */
void json_output_read(const struct format *format, const char *path, const char *bytes, size_t size,
                      struct readings *readings);

#endif
