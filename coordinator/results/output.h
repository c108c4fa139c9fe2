/* Reads the files of one launch, and says what is wrong when they hold no results. */
#ifndef COORDINATOR_RESULTS_OUTPUT_H
#define COORDINATOR_RESULTS_OUTPUT_H

#include <stdint.h>

#include "coordinator/results/guess.h"

struct output {
    const struct format *format;
    struct readings *readings;
    bool several_files;  /* Then those that are not the format's are passed over. */
    struct guess likely; /* What a file that gave nothing seemed to be. */
    bool had_text, had_binary;
};

/* To read as `format`, with the `pattern` and `better` of a recipe, which may be NULL. The caller
 * frees its readings. */
struct output output_begin(const struct format *format, const struct doc *recipe);

/* Whether a file of this name is worth loading. The empty name is stdout. */
bool output_wants(const struct output *output, const char *path);

/* Fails past the limit for one file. */
bool output_check_size(const char *path, int64_t size_bytes, struct error *error);

bool output_read(struct output *output, const char *path, const char *bytes, size_t size,
                 struct error *error);

/* Whether the format finds any result in the text. */
bool output_reads_as(const struct format *format, const char *bytes, size_t size);

/* Fails if nothing was found; `likely.format` then says whether the format is to blame. */
bool output_finish(struct output *output, size_t *row_count, struct error *error);

#endif
