/* Reads the files of one launch, and says what is wrong when they hold no results. */
#ifndef COORDINATOR_RESULTS_OUTPUT_H
#define COORDINATOR_RESULTS_OUTPUT_H

#include <stdint.h>

#include "coordinator/results/format.h"

/* Start from {.format = ..., .readings = readings_new(...)}. */
struct output {
    const struct format *format;
    struct readings *readings;
    bool several_files;          /* Then those that are not the format's are passed over. */
    const struct format *likely; /* Another format, which a file seemed to be in. */
    bool had_text;
};

/* Whether a file of this name is worth loading. The empty name is stdout. */
bool output_wants(const struct output *output, const char *path);

/* Fails past the limit for one file. */
bool output_check_size(const char *path, int64_t size_bytes, struct error *error);

bool output_read(struct output *output, const char *path, const char *bytes, size_t size,
                 struct error *error);

/* The harness that plainly wrote this, or NULL. It is never `lines`. */
const struct format *output_guess_harness(const char *bytes, size_t size);

/* Fails if nothing was found; `likely` then says whether the format is to blame. */
bool output_finish(struct output *output, size_t *row_count, struct error *error);

#endif
